//! The rewriter, as `cpp/include/trtmend.h` declares it.

use std::ffi::{CStr, CString, c_char};
use std::{ptr, slice};

use trtmend::Options;
use trtmend_tensorrt::catch_panic;

#[repr(i32)]
enum Status {
    Builds,
    Blocked,
    BadInput,
}

#[repr(C)]
struct Fixed {
    status: Status,
    model: *const u8,
    model_size: usize,
    text: *const c_char,
    json: *const c_char,
    /// What the pointers lead to. The header stops before this.
    owned: (Vec<u8>, CString, CString),
}

impl Fixed {
    fn new(status: Status, model: Vec<u8>, text: String, json: String) -> Box<Self> {
        let c_string = |text: String| CString::new(text.replace('\0', "\\0")).unwrap_or_default();
        let owned = (model, c_string(text), c_string(json));
        Box::new(Self {
            status,
            model: if owned.0.is_empty() { ptr::null() } else { owned.0.as_ptr() },
            model_size: owned.0.len(),
            text: owned.1.as_ptr(),
            json: owned.2.as_ptr(),
            owned,
        })
    }

    fn bad_input(cause: impl ToString) -> Box<Self> {
        Self::new(Status::BadInput, Vec::new(), cause.to_string(), String::new())
    }
}

/// # Safety
/// Each pointer is null or leads to as many items as its count, and each option is a C string.
#[unsafe(export_name = "trtmendFix")]
unsafe extern "C" fn fix(
    model: *const u8,
    size: usize,
    options: *const *const c_char,
    option_count: usize,
) -> Box<Fixed> {
    // SAFETY: both arrays last until this call returns, and the result borrows from neither.
    let (model, options) = unsafe { (items(model, size), items(options, option_count)) };
    let options = options.iter().map(|&option| match option.is_null() {
        true => String::new(),
        // SAFETY: it is not null, so it is a C string.
        false => unsafe { CStr::from_ptr(option) }.to_string_lossy().into_owned(),
    });
    let attempt = || {
        let mut copy = Vec::new();
        if let Err(error) = copy.try_reserve_exact(model.len()) {
            return Fixed::bad_input(error);
        }
        copy.extend_from_slice(model);
        let fixed = Options::from_arguments(options).and_then(|it| trtmend::fix_bytes(copy, &it));
        fixed.map_or_else(Fixed::bad_input, |(model, report)| {
            let status = if report.builds { Status::Builds } else { Status::Blocked };
            Fixed::new(status, model, report.to_string(), report.to_json())
        })
    };
    catch_panic(attempt)
        .unwrap_or_else(|message| Fixed::bad_input(format!("fixing a model: {message}")))
}

#[unsafe(export_name = "trtmendFree")]
extern "C" fn free(_: Option<Box<Fixed>>) {}

/// # Safety
/// `start` is null, or leads to `count` items that last for `'a`.
unsafe fn items<'a, T>(start: *const T, count: usize) -> &'a [T] {
    // SAFETY: a start that is not null has that many items.
    if start.is_null() { &[] } else { unsafe { slice::from_raw_parts(start, count) } }
}
