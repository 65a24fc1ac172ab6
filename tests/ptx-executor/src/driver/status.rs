//! `CUresult`.

use std::ffi::{CStr, c_char};
use std::fmt::Display;

use super::{Out, put};
use crate::error::Cause;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(u32);

pub type Outcome<T = ()> = Result<T, Status>;

macro_rules! errors {
    ($($name:ident = $code:literal, $description:literal;)*) => {
        impl Status {
            pub const SUCCESS: Self = Self(0);
            $(pub const $name: Self = Self($code);)*

            fn name_and_description(self) -> Option<[&'static CStr; 2]> {
                let (name, description) = match self {
                    Self::SUCCESS => ("CUDA_SUCCESS\0", c"no error"),
                    $(Self::$name => {
                        (concat!("CUDA_ERROR_", stringify!($name), "\0"), $description)
                    })*
                    _ => return None,
                };
                Some([CStr::from_bytes_with_nul(name.as_bytes()).ok()?, description])
            }
        }
    };
}

errors! {
    INVALID_VALUE = 1, c"an argument is not valid";
    OUT_OF_MEMORY = 2, c"the device has too little memory";
    NOT_INITIALIZED = 3, c"cuInit has not been called";
    INVALID_DEVICE = 101, c"there is no such device";
    INVALID_CONTEXT = 201, c"the context is missing or not valid";
    INVALID_PTX = 218, c"the PTX was refused";
    INVALID_HANDLE = 400, c"the handle is not valid in this context";
    NOT_FOUND = 500, c"the module has no such name";
    ILLEGAL_ADDRESS = 700, c"a kernel accessed memory that it may not";
    LAUNCH_TIMEOUT = 702, c"a kernel ran for too long";
    CONTEXT_IS_DESTROYED = 709, c"the context was destroyed";
    ILLEGAL_INSTRUCTION = 715, c"a kernel misused a barrier or a warp instruction";
    MISALIGNED_ADDRESS = 716, c"a kernel made a misaligned access";
    INVALID_PC = 718, c"a kernel branched to nowhere";
    LAUNCH_FAILED = 719, c"a kernel failed";
    NOT_SUPPORTED = 801, c"the PTX executor does not support this";
    STREAM_CAPTURE_UNSUPPORTED = 900, c"the call cannot be made during a capture";
    STREAM_CAPTURE_INVALIDATED = 901, c"an earlier call has spoiled the capture";
}

impl Status {
    /// A status says little, so the reason goes to stderr.
    pub fn because(self, reason: impl Display) -> Self {
        eprintln!("ptx-executor: {reason}");
        self
    }

    pub fn of_fault(cause: &Cause) -> Self {
        match cause {
            Cause::OutOfBounds { .. } | Cause::WildAddress { .. } | Cause::ReadOnly => {
                Self::ILLEGAL_ADDRESS
            }
            Cause::Misaligned { .. } => Self::MISALIGNED_ADDRESS,
            Cause::DivergentBarrier { .. } | Cause::MemberMask { .. } => Self::ILLEGAL_INSTRUCTION,
            Cause::Runaway { .. } => Self::LAUNCH_TIMEOUT,
            Cause::BranchIndex { .. } => Self::INVALID_PC,
            Cause::UninitializedRead { .. }
            | Cause::UndefinedValue { .. }
            | Cause::Race { .. }
            | Cause::Trap => Self::LAUNCH_FAILED,
        }
    }

    fn put_text(self, out: Out<*const c_char>, which: usize) -> Self {
        let text = self.name_and_description().map(|texts| texts[which].as_ptr());
        let written = put(out, text.unwrap_or(std::ptr::null()));
        if text.is_some() { written.into() } else { Self::INVALID_VALUE }
    }
}

impl From<Outcome> for Status {
    fn from(outcome: Outcome) -> Self {
        outcome.err().unwrap_or(Self::SUCCESS)
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(status: Status, name: Out<*const c_char>) -> Status {
    status.put_text(name, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(status: Status, description: Out<*const c_char>) -> Status {
    status.put_text(description, 1)
}
