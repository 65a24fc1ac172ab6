//! The devices: alike, and shaped like a small card of compute capability 7.5.

use std::ffi::{c_char, c_int};

use super::status::{Outcome, Status};
use super::{Out, call, put, put_text};
use crate::geometry::limits;
use crate::lanes::WARP_SIZE;

pub const DEVICES: usize = 2;
pub const MEMORY_BYTES: usize = 8 << 30;

pub fn device_index(device: c_int) -> Outcome<usize> {
    usize::try_from(device).ok().filter(|&index| index < DEVICES).ok_or(Status::INVALID_DEVICE)
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(count: Out<c_int>) -> Status {
    call(|_| put(count, DEVICES as c_int))
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGet(device: Out<c_int>, ordinal: c_int) -> Status {
    call(|_| device_index(ordinal).and_then(|_| put(device, ordinal)))
}

/// # Safety
/// `name` must be null or valid for writing `capacity` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetName(name: *mut c_char, capacity: c_int, device: c_int) -> Status {
    call(|_| {
        device_index(device)?;
        if name.is_null() || capacity <= 0 {
            return Err(Status::INVALID_VALUE);
        }
        // SAFETY: the caller vouches for the buffer.
        unsafe { put_text(name, capacity as usize, "PTX executor") };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceTotalMem_v2(bytes: Out<usize>, device: c_int) -> Status {
    call(|_| device_index(device).and_then(|_| put(bytes, MEMORY_BYTES)))
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(value: Out<c_int>, attribute: u32, device: c_int) -> Status {
    call(|_| device_index(device).and_then(|_| put(value, attribute_value(attribute)?)))
}

fn attribute_value(attribute: u32) -> Outcome<c_int> {
    const MAX_THREADS_PER_BLOCK: u32 = 1;
    const MAX_BLOCK_DIM_X: u32 = 2;
    const MAX_GRID_DIM_X: u32 = 5;
    const MAX_SHARED_MEMORY_PER_BLOCK: u32 = 8;
    const WARP_THREADS: u32 = 10;
    const MULTIPROCESSOR_COUNT: u32 = 16;
    const MAX_THREADS_PER_MULTIPROCESSOR: u32 = 39;
    const COMPUTE_CAPABILITY_MAJOR: u32 = 75;
    const COMPUTE_CAPABILITY_MINOR: u32 = 76;
    const MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: u32 = 81;
    const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: u32 = 97;

    Ok(match attribute {
        MAX_THREADS_PER_BLOCK | MAX_THREADS_PER_MULTIPROCESSOR => limits::BLOCK_THREADS as c_int,
        MAX_BLOCK_DIM_X..MAX_GRID_DIM_X => {
            limits::BLOCK[(attribute - MAX_BLOCK_DIM_X) as usize] as c_int
        }
        MAX_GRID_DIM_X..MAX_SHARED_MEMORY_PER_BLOCK => {
            limits::GRID[(attribute - MAX_GRID_DIM_X) as usize] as c_int
        }
        MAX_SHARED_MEMORY_PER_BLOCK => limits::SHARED_BYTES as c_int,
        MAX_SHARED_MEMORY_PER_MULTIPROCESSOR | MAX_SHARED_MEMORY_PER_BLOCK_OPTIN => {
            limits::OPT_IN_SHARED_BYTES as c_int
        }
        WARP_THREADS => WARP_SIZE as c_int,
        MULTIPROCESSOR_COUNT => 40,
        COMPUTE_CAPABILITY_MAJOR => 7,
        COMPUTE_CAPABILITY_MINOR => 5,
        _ => {
            return Err(Status::NOT_SUPPORTED
                .because(format!("device attribute {attribute} is not modelled")));
        }
    })
}
