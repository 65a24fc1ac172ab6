//! Instructions of the GPU. On the host they compile, so that kernels are checked there, and panic.

/// `core::arch::asm!` for PTX, with the register classes `reg16`, `reg32` and `reg64`.
#[cfg(target_arch = "nvptx64")]
#[macro_export]
macro_rules! ptx {
    ($($all:tt)*) => { ::core::arch::asm!($($all)*) };
}

/// `core::arch::asm!` for PTX, with the register classes `reg16`, `reg32` and `reg64`.
#[cfg(not(target_arch = "nvptx64"))]
#[macro_export]
macro_rules! ptx {
    ($(options $options:tt $(,)?)?) => { $crate::only_on_a_gpu::<()>() };
    (in($class:ident) $value:expr $(, $($rest:tt)*)?) => {{
        let _ = $value;
        $crate::ptx!($($($rest)*)?)
    }};
    (out($class:ident) _ $(, $($rest:tt)*)?) => { $crate::ptx!($($($rest)*)?) };
    (out($class:ident) $place:expr $(, $($rest:tt)*)?) => {{
        $place = $crate::only_on_a_gpu();
        $crate::ptx!($($($rest)*)?)
    }};
    (const $value:expr $(, $($rest:tt)*)?) => { $crate::ptx!($($($rest)*)?) };
    ($name:ident = $($rest:tt)*) => { $crate::ptx!($($rest)*) };
    ($template:expr $(, $($rest:tt)*)?) => { $crate::ptx!($($($rest)*)?) };
}

/// # Safety
/// None is needed. It is unsafe because the assembly that it stands in for is.
pub unsafe fn only_on_a_gpu<T>() -> T {
    panic!("a kernel's code was called on the host")
}

/// Defines functions whose bodies need unstable Rust, which only `trtmend-ptx` turns on.
macro_rules! intrinsics {
    ($($(#[$doc:meta])* $visibility:vis fn $name:ident($($argument:ident: $type:ty),*)
        $(-> $result:ty)? $body:block)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        #[cfg(target_arch = "nvptx64")]
        $visibility fn $name($($argument: $type),*) $(-> $result)? $body

        $(#[$doc])*
        #[inline]
        #[cfg(not(target_arch = "nvptx64"))]
        $visibility fn $name($($argument: $type),*) $(-> $result)? {
            $(let _ = $argument;)*
            // SAFETY: it only panics.
            unsafe { $crate::instruction::only_on_a_gpu() }
        }
    )*};
}

pub(crate) use intrinsics;
