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

/// Defines two entry points that run a function of `crate::device`, and their [`ByFloat`].
macro_rules! float_kernels {
    ($handle:ident: $parameters:ty = $module:ident::$body:ident as $float32:ident, $float16:ident) => {
        pub const $handle: $crate::ByFloat<$parameters> = $crate::ByFloat {
            float32: $crate::Kernel::new(stringify!($float32)),
            float16: $crate::Kernel::new(stringify!($float16)),
        };
        float_kernels!(@entry $float32($parameters) = $module::$body::<f32>);
        float_kernels!(@entry $float16($parameters) = $module::$body::<$crate::device::Half>);
    };
    (@entry $name:ident($parameters:ty) = $module:ident::$body:ident::<$float:ty>) => {
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(no_mangle)]
        unsafe extern "ptx-kernel" fn $name(parameters: $parameters) {
            // SAFETY: whoever launches a kernel vouches for the memory that its parameters name.
            unsafe { $crate::device::$module::$body::<$float>(&parameters) }
        }
    };
}
pub(crate) use float_kernels;
