use core::marker::PhantomData;

/// An entry point of the PTX, whose only argument is a `P`.
#[derive(Debug)]
pub struct Kernel<P> {
    name: &'static str,
    parameters: PhantomData<fn(P)>,
}

impl<P> Kernel<P> {
    /// Only for the macro that also defines the entry point, which is what makes `P` true.
    pub(crate) const fn new(name: &'static str) -> Self {
        Self { name, parameters: PhantomData }
    }

    pub const fn name(&self) -> &'static str {
        self.name
    }
}

/// One kernel, compiled for each type of the tensor that its inner loop reads.
#[derive(Debug)]
pub struct ByFloat<P> {
    pub float32: Kernel<P>,
    pub float16: Kernel<P>,
}

/// Defines an entry point that runs a function of `crate::device`, and is its [`Kernel`].
macro_rules! kernel {
    ($name:ident($parameters:ty) = $body:path) => {{
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(no_mangle)]
        unsafe extern "ptx-kernel" fn $name(parameters: $parameters) {
            use $crate::device::*;
            // SAFETY: whoever launches a kernel vouches for the memory that its parameters name.
            unsafe { $body(&parameters) }
        }
        $crate::Kernel::<$parameters>::new(stringify!($name))
    }};
}

/// Defines an entry point for each float type of a generic function, and their [`ByFloat`].
macro_rules! float_kernels {
    ($handle:ident: $parameters:ty = $($body:ident)::+ as $float32:ident, $float16:ident) => {
        pub const $handle: $crate::ByFloat<$parameters> = $crate::ByFloat {
            float32: $crate::kernel::kernel!($float32($parameters) = $($body)::+::<f32>),
            float16: $crate::kernel::kernel!($float16($parameters) = $($body)::+::<Half>),
        };
    };
}

pub(crate) use {float_kernels, kernel};
