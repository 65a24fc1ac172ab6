//! Entry points, and the PTX that holds them.

use core::marker::PhantomData;

/// The compiled kernels of one `kernel.rs`, for sm_75 and later.
#[derive(Debug)]
pub struct Module {
    ptx: &'static str,
}

impl Module {
    /// What a kernel calls the memory of [`Shared::dynamic`](crate::Shared::dynamic).
    pub const DYNAMIC_SHARED: &str = "dynamic_shared";

    #[cfg(target_arch = "nvptx64")]
    #[doc(hidden)]
    pub const BEING_COMPILED: Self = Self { ptx: "" };

    /// Only for [`module!`](crate::module). Stale PTX could misread its parameters.
    #[doc(hidden)]
    pub const fn new(ptx: &'static str, source: &str) -> Self {
        let (stamp, mut position) = (Self::stamp(source), 0);
        while position < stamp.len() {
            assert!(
                position < ptx.len() && ptx.as_bytes()[position] == stamp[position],
                "kernel.rs has changed since kernel.ptx was compiled: run trtmend-ptx again"
            );
            position += 1;
        }
        Self { ptx }
    }

    /// The comment that PTX starts with: the FNV-1a hash of its source, less comments and spacing.
    pub const fn stamp(source: &str) -> [u8; 11] {
        let (mut rest, mut hash, mut in_comment) = (source.as_bytes(), 0x811c_9dc5_u32, false);
        while let [byte, after @ ..] = rest {
            in_comment = matches!(rest, [b'/', b'/', ..]) || in_comment && *byte != b'\n';
            if !in_comment && !byte.is_ascii_whitespace() {
                hash = (hash ^ *byte as u32).wrapping_mul(0x0100_0193);
            }
            rest = after;
        }
        let (mut stamp, mut digit) = (*b"// 00000000", 0);
        while digit < 8 {
            stamp[10 - digit] = b"0123456789abcdef"[(hash >> (4 * digit)) as usize % 16];
            digit += 1;
        }
        stamp
    }

    pub const fn ptx(&self) -> &'static str {
        self.ptx
    }

    pub fn kernel_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.ptx.lines().filter_map(|line| line.strip_prefix(".visible .entry ")?.split('(').next())
    }
}

/// An entry point whose only argument is a `P`.
#[derive(Debug)]
pub struct Kernel<P> {
    name: &'static str,
    module: &'static Module,
    parameters: PhantomData<fn(P)>,
}

impl<P> Kernel<P> {
    /// Only for [`kernel!`](crate::kernel), which compiles `_body` under this name.
    #[doc(hidden)]
    pub const fn new(module: &'static Module, name: &'static str, _body: unsafe fn(&P)) -> Self {
        Self { name, module, parameters: PhantomData }
    }

    pub const fn name(&self) -> &'static str {
        self.name
    }

    pub const fn module(&self) -> &'static Module {
        self.module
    }
}

/// Defines `MODULE`, the [`Module`] of this file's kernels. A `kernel.rs` that has any calls it once.
#[macro_export]
macro_rules! module {
    () => {
        #[cfg(not(target_arch = "nvptx64"))]
        pub static MODULE: $crate::Module =
            $crate::Module::new(include_str!("kernel.ptx"), include_str!("kernel.rs"));
        #[cfg(target_arch = "nvptx64")]
        // A static would be in the PTX, under a name that depends on where the crate is.
        pub const MODULE: $crate::Module = $crate::Module::BEING_COMPILED;
    };
}

/// `kernel!(name(P) = body)` defines the entry point `name`, and is its [`Kernel`].
///
/// `P` is `#[repr(C)]`. `body` is an `#[inline(always)] unsafe fn(&P)`, which every thread runs.
#[macro_export]
macro_rules! kernel {
    ($name:ident($parameters:ty) = $body:path) => {{
        $crate::entry_point!($name($parameters) = $body);
        $crate::Kernel::<$parameters>::new(&MODULE, stringify!($name), $body)
    }};
}

#[cfg(target_arch = "nvptx64")]
#[doc(hidden)]
#[macro_export]
macro_rules! entry_point {
    ($name:ident($parameters:ty) = $body:path) => {
        #[unsafe(no_mangle)]
        unsafe extern "ptx-kernel" fn $name(parameters: $parameters) {
            // SAFETY: whoever launches a kernel vouches for the memory that its parameters name.
            unsafe { $body(&parameters) }
        }
        // Tells `trtmend-ptx` whose PTX the entry point goes into.
        mod $name {
            ::core::arch::global_asm!(concat!("// entry point ", module_path!()));
        }
    };
}

#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
#[macro_export]
macro_rules! entry_point {
    ($($definition:tt)*) => {};
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_follows_the_code_alone() {
        // The published test vector of FNV-1a.
        assert_eq!(&Module::stamp("foobar"), b"// bf9cf968");
        assert_eq!(Module::stamp("foo // and\n  bar\r\n"), Module::stamp("foobar"));
        assert_ne!(Module::stamp("foo // and\n  baz"), Module::stamp("foobar"));
    }
}
