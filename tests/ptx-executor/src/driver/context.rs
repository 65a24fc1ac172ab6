//! Contexts, and each thread's stack of them.

use std::ffi::{c_int, c_void};

use super::device::{DEVICES, device_index};
use super::state::{CONTEXT_STACK, Driver, current_handle};
use super::status::{Outcome, Status};
use super::{Handle, Out, call, put};

/// Each device's primary context has a fixed handle, and the other contexts take the lowest free
/// one after those. So a handle soon comes back for another context, as it may in the real driver.
fn context_handle(slot: usize) -> Handle {
    0xC000_0000_0000 + (slot << 8)
}

fn with_stack<T>(change: impl FnOnce(&mut Vec<Handle>) -> T) -> Outcome<T> {
    CONTEXT_STACK.try_with(|stack| change(&mut stack.borrow_mut())).or(Err(Status::INVALID_CONTEXT))
}

fn check_alive(driver: &Driver, context: Handle) -> Outcome {
    driver.contexts.contains_key(&context).then_some(()).ok_or(Status::INVALID_CONTEXT)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxCreate_v2(context: Out<Handle>, _flags: u32, device: c_int) -> Status {
    call(|driver| {
        device_index(device)?;
        let free =
            (DEVICES..).map(context_handle).find(|handle| !driver.contexts.contains_key(handle));
        let handle = free.ok_or(Status::OUT_OF_MEMORY)?;
        put(context, handle)?;
        driver.create_context(handle, device);
        with_stack(|stack| stack.push(handle))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxCreate_v3(
    context: Out<Handle>,
    _affinities: *const c_void,
    affinity_count: c_int,
    flags: u32,
    device: c_int,
) -> Status {
    if affinity_count == 0 { cuCtxCreate_v2(context, flags, device) } else { Status::NOT_SUPPORTED }
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxCreate_v4(
    context: Out<Handle>,
    options: *const c_void,
    flags: u32,
    device: c_int,
) -> Status {
    if options.is_null() { cuCtxCreate_v2(context, flags, device) } else { Status::NOT_SUPPORTED }
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxDestroy_v2(context: Handle) -> Status {
    call(|driver| {
        if context < context_handle(DEVICES) || driver.contexts.remove(&context).is_none() {
            return Err(Status::INVALID_CONTEXT);
        }
        if current_handle() == Some(context) {
            with_stack(Vec::pop)?;
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(context: Out<Handle>, device: c_int) -> Status {
    call(|driver| {
        let index = device_index(device)?;
        put(context, context_handle(index))?;
        if driver.primary_references[index] == 0 {
            driver.create_context(context_handle(index), device);
        }
        driver.primary_references[index] += 1;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRelease_v2(device: c_int) -> Status {
    call(|driver| {
        let index = device_index(device)?;
        let references = &mut driver.primary_references[index];
        *references = references.checked_sub(1).ok_or(Status::INVALID_CONTEXT)?;
        if *references == 0 {
            driver.contexts.remove(&context_handle(index));
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetCurrent(context: Out<Handle>) -> Status {
    call(|_| put(context, current_handle().unwrap_or(0)))
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetCurrent(context: Handle) -> Status {
    call(|driver| {
        let replacement = (context != 0).then_some(context);
        replacement.map_or(Ok(()), |context| check_alive(driver, context))?;
        with_stack(|stack| {
            stack.pop();
            stack.extend(replacement);
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxPushCurrent_v2(context: Handle) -> Status {
    call(|driver| {
        check_alive(driver, context).and_then(|()| with_stack(|stack| stack.push(context)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxPopCurrent_v2(context: Out<Handle>) -> Status {
    call(|_| {
        let popped = with_stack(Vec::pop)?.ok_or(Status::INVALID_CONTEXT)?;
        if context.is_some() { put(context, popped) } else { Ok(()) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetDevice(device: Out<c_int>) -> Status {
    call(|driver| put(device, driver.current()?.device))
}

/// A null handle stands for the current context.
#[unsafe(no_mangle)]
extern "C" fn cuCtxGetId(context: Handle, id: Out<u64>) -> Status {
    call(|driver| match context {
        0 => put(id, driver.current()?.id),
        _ => put(id, driver.contexts.get(&context).ok_or(Status::CONTEXT_IS_DESTROYED)?.id),
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSynchronize() -> Status {
    call(|driver| {
        driver.counters.synchronizations += 1;
        driver.healthy().map(drop)
    })
}
