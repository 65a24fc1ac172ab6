//! Allocation, copies and fills.

use std::ffi::c_void;

use super::device::MEMORY_BYTES;
use super::graph::Work;
use super::status::Status;
use super::{Handle, Out, call, put};
use crate::{Cause, Memory};

/// Work on `stream`; without one, work on the default stream that the host waits for.
fn transfer(
    stream: Option<Handle>,
    size: usize,
    work: impl FnOnce(&mut Memory) -> Result<(), Cause>,
) -> Status {
    call(|driver| {
        driver.counters.synchronizations += u64::from(stream.is_none());
        let memory = &mut driver.enqueue(stream.unwrap_or(0))?.memory;
        if size == 0 {
            return Ok(());
        }
        work(memory).map_err(|cause| Status::INVALID_VALUE.because(format!("copy: {cause}")))
    })
}

/// # Safety
/// `source` must be null or valid for reading `size` bytes.
unsafe fn upload(
    destination: u64,
    source: *const c_void,
    size: usize,
    stream: Option<Handle>,
) -> Status {
    if source.is_null() && size > 0 {
        return Status::INVALID_VALUE;
    }
    transfer(stream, size, |memory| {
        // SAFETY: `size` is not zero here, so the pointer is not null; the caller vouches for it.
        memory.write(destination, unsafe { std::slice::from_raw_parts(source.cast(), size) })
    })
}

/// # Safety
/// `destination` must be null or valid for writing `size` bytes.
unsafe fn download(
    destination: *mut c_void,
    source: u64,
    size: usize,
    stream: Option<Handle>,
) -> Status {
    if destination.is_null() && size > 0 {
        return Status::INVALID_VALUE;
    }
    transfer(stream, size, |memory| {
        let bytes = memory.read(source, size)?;
        // SAFETY: the caller vouches for the destination, and has no pointer into `memory`.
        unsafe { destination.copy_from_nonoverlapping(bytes.as_ptr().cast(), size) };
        Ok(())
    })
}

fn fill(destination: u64, pattern: &[u8], count: usize, stream: Option<Handle>) -> Status {
    if !destination.is_multiple_of(pattern.len() as u64) {
        return Status::INVALID_VALUE.because("fill of a misaligned address");
    }
    call(|driver| {
        driver.counters.synchronizations += u64::from(stream.is_none());
        let work = Work::Fill { start: destination, pattern: pattern.to_vec(), count };
        driver.submit(stream.unwrap_or(0), work)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(address: Out<u64>, size: usize) -> Status {
    call(|driver| {
        let memory = &mut driver.healthy()?.memory;
        match (address, size) {
            (None, _) | (_, 0) => return Err(Status::INVALID_VALUE),
            (address, ..=MEMORY_BYTES) => put(address, memory.allocate(size))?,
            _ => return Err(Status::OUT_OF_MEMORY),
        }
        driver.counters.allocations += 1;
        Ok(())
    })
}

/// Knows only `CU_POINTER_ATTRIBUTE_BUFFER_ID`, for the current context's memory.
#[unsafe(no_mangle)]
extern "C" fn cuPointerGetAttribute(id: Out<u64>, attribute: u32, address: u64) -> Status {
    const BUFFER_ID: u32 = 7;
    call(|driver| {
        let context = driver.current()?;
        if attribute != BUFFER_ID {
            return Err(Status::NOT_SUPPORTED);
        }
        context.memory.allocation(address).or(Err(Status::INVALID_VALUE))?;
        put(id, context.id.rotate_right(8) ^ address)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFree_v2(address: u64) -> Status {
    call(|driver| {
        driver.counters.synchronizations += 1;
        let memory = &mut driver.healthy()?.memory;
        if address == 0 {
            return Ok(());
        }
        memory.free(address).map_err(|_| {
            Status::INVALID_VALUE.because(format!("{address:#x} is not an allocation"))
        })
    })
}

/// # Safety
/// As for [`upload`].
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoD_v2(to: u64, from: *const c_void, size: usize) -> Status {
    // SAFETY: the contract is the same.
    unsafe { upload(to, from, size, None) }
}

/// # Safety
/// As for [`upload`].
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoDAsync_v2(
    to: u64,
    from: *const c_void,
    size: usize,
    stream: Handle,
) -> Status {
    // SAFETY: the contract is the same.
    unsafe { upload(to, from, size, Some(stream)) }
}

/// # Safety
/// As for [`download`].
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoH_v2(to: *mut c_void, from: u64, size: usize) -> Status {
    // SAFETY: the contract is the same.
    unsafe { download(to, from, size, None) }
}

/// # Safety
/// As for [`download`].
#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoHAsync_v2(
    to: *mut c_void,
    from: u64,
    size: usize,
    stream: Handle,
) -> Status {
    // SAFETY: the contract is the same.
    unsafe { download(to, from, size, Some(stream)) }
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoD_v2(to: u64, from: u64, size: usize) -> Status {
    transfer(None, size, |memory| memory.copy(to, from, size))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, size: usize, stream: Handle) -> Status {
    transfer(Some(stream), size, |memory| memory.copy(to, from, size))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD8_v2(to: u64, value: u8, count: usize) -> Status {
    fill(to, &[value], count, None)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD8Async(to: u64, value: u8, count: usize, stream: Handle) -> Status {
    fill(to, &[value], count, Some(stream))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD32_v2(to: u64, value: u32, count: usize) -> Status {
    fill(to, &value.to_le_bytes(), count, None)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD32Async(to: u64, value: u32, count: usize, stream: Handle) -> Status {
    fill(to, &value.to_le_bytes(), count, Some(stream))
}
