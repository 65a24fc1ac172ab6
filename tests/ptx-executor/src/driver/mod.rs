//! The CUDA driver API, under its own names.
//!
//! Handles and device pointers are numbers that are looked up, never dereferenced. Work is done
//! before a call returns, so streams only have to be valid, unless they are being captured.

#![allow(non_snake_case)]

mod context;
mod device;
mod graph;
mod memory;
mod module;
mod state;
mod status;
mod stream;

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;
use std::sync::{Mutex, PoisonError};

use self::state::Driver;
use self::status::{Outcome, Status};

type Handle = usize;

/// A result pointer from C: null, or valid for one write.
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

static DRIVER: Mutex<Option<Driver>> = Mutex::new(None);

/// Runs one API call, under the lock.
fn call(body: impl FnOnce(&mut Driver) -> Outcome) -> Status {
    let mut driver = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
    driver.as_mut().ok_or(Status::NOT_INITIALIZED).and_then(body).into()
}

fn put<T>(out: Out<T>, value: T) -> Outcome {
    out.ok_or(Status::INVALID_VALUE)?.write(value);
    Ok(())
}

/// Writes as much of `text` as fits, and a NUL.
///
/// # Safety
/// `buffer` must be null or valid for writing `capacity` bytes.
unsafe fn put_text(buffer: *mut c_char, capacity: usize, text: &str) {
    if !buffer.is_null() && capacity > 0 {
        let length = text.len().min(capacity - 1);
        // SAFETY: `length + 1` bytes are within the capacity.
        unsafe {
            buffer.copy_from_nonoverlapping(text.as_ptr().cast(), length);
            buffer.add(length).write(0);
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuInit(flags: u32) -> Status {
    if flags != 0 {
        return Status::INVALID_VALUE;
    }
    DRIVER.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default();
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(version: Out<c_int>) -> Status {
    put(version, 12_000).into()
}

/// Writes the counters since the process began as one JSON object, and returns its full length, as
/// `snprintf` does.
///
/// # Safety
/// `json` must be null or valid for writing `capacity` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn ptxExecutorCounters(json: *mut c_char, capacity: usize) -> usize {
    let driver = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
    let text = driver.as_ref().map(|driver| driver.counters).unwrap_or_default().to_json();
    // SAFETY: the caller vouches for the buffer.
    unsafe { put_text(json, capacity, &text) };
    text.len()
}
