//! Streams.

use super::state::{Driver, current_handle, is_default_stream};
use super::status::{Outcome, Status};
use super::{Handle, Out, call, put};

fn owner(driver: &mut Driver, stream: Handle) -> Outcome<Handle> {
    if is_default_stream(stream) {
        driver.current()?;
        return current_handle().ok_or(Status::INVALID_CONTEXT);
    }
    let owner = driver.contexts.iter().find(|(_, context)| context.streams.contains(&stream));
    owner.map(|(&handle, _)| handle).ok_or(Status::INVALID_HANDLE)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(stream: Out<Handle>, flags: u32) -> Status {
    const NON_BLOCKING: u32 = 1;
    call(|driver| {
        let handle = driver.new_handle();
        let context = driver.healthy()?;
        put(stream.filter(|_| flags <= NON_BLOCKING), handle)?;
        context.streams.insert(handle);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Status {
    call(|driver| {
        let removed = driver.contexts.values_mut().any(|context| context.streams.remove(&stream));
        removed.then_some(()).ok_or(Status::INVALID_HANDLE)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: Handle) -> Status {
    call(|driver| {
        let owner = owner(driver, stream)?;
        driver.counters.synchronizations += 1;
        driver.counters.default_stream_uses += u64::from(is_default_stream(stream));
        driver.contexts.get_mut(&owner).ok_or(Status::INVALID_HANDLE)?.check_health()
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamGetCtx(stream: Handle, context: Out<Handle>) -> Status {
    call(|driver| put(context, owner(driver, stream)?))
}
