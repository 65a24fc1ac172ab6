//! All calls of the CUDA driver. Contexts and streams are TensorRT's, and only borrowed here.

mod context;

use std::collections::HashMap;
use std::ffi::CString;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Mutex;

use cudarc::driver::sys::{CUdevice_attribute, CUfunction_attribute};
use cudarc::driver::{DriverError, result, sys};
use trtmend_device::{Global, Module};
use trtmend_sdk::launch::{self, Geometry, Queue};

use self::context::Context;
use crate::error::{Error, Result, lock};

/// A module as loaded into one context. The driver unloads it with that.
struct Loaded {
    context_id: u64,
    module: &'static Module,
    functions: HashMap<&'static str, sys::CUfunction>,
}

// SAFETY: the driver's handles are valid on every thread.
unsafe impl Sync for Loaded {}

impl Loaded {
    /// Loads the module at the first request in a context, which must be current.
    fn get(context: Context, module: &'static Module) -> Result<&'static Self> {
        static ALL: Mutex<Vec<&Loaded>> = Mutex::new(Vec::new());
        let mut all = lock(&ALL);
        let is_it = |it: &&Self| it.context_id == context.id && ptr::eq(it.module, module);
        if let Some(loaded) = all.iter().copied().find(is_it) {
            return Ok(loaded);
        }
        let loaded = Self { context_id: context.id, module, functions: load(module)? };
        Ok(all.push_mut(Box::leak(Box::new(loaded))))
    }
}

/// Looks up every function at once: a driver that loads lazily would otherwise do so in `enqueue`.
fn load(module: &Module) -> Result<HashMap<&'static str, sys::CUfunction>> {
    let c_string = |text| CString::new(text).expect("PTX has no NUL");
    // SAFETY: the image is PTX, as a C string.
    let handle = unsafe { result::module::load_data(c_string(module.ptx()).as_ptr().cast()) }?;
    let has_dynamic_shared = module.ptx().contains(Module::DYNAMIC_SHARED);
    let function = |name| {
        // SAFETY: the module is never unloaded.
        let function = unsafe { result::module::get_function(handle, c_string(name)) }?;
        if has_dynamic_shared {
            // SAFETY: the driver has just given this function.
            unsafe { allow_all_shared_memory(function) }?;
        }
        Ok((name, function))
    };
    module.kernel_names().map(function).collect()
}

/// A block has 48 KiB, unless its kernel asks for what the GPU has beyond that.
///
/// # Safety
/// `function` is one of the current context's.
unsafe fn allow_all_shared_memory(function: sys::CUfunction) -> Result<(), DriverError> {
    const MOST: CUdevice_attribute =
        CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
    const STATIC: CUfunction_attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES;
    const DYNAMIC: CUfunction_attribute =
        CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    let (mut device, mut most, mut taken) = (0, 0, 0);
    // SAFETY: the device is the context's, and each result goes to a local.
    unsafe {
        sys::cuCtxGetDevice(&mut device).result()?;
        sys::cuDeviceGetAttribute(&mut most, MOST, device).result()?;
        sys::cuFuncGetAttribute(&mut taken, STATIC, function).result()?;
        sys::cuFuncSetAttribute(function, DYNAMIC, most - taken).result()
    }
}

/// The modules of one plan, as loaded into one context.
#[derive(Clone)]
pub struct Kernels {
    context: Context,
    modules: Vec<&'static Loaded>,
}

impl Kernels {
    /// Those of this thread's context, if it has one. If they are the `likely` ones, this does not
    /// wait while another thread loads its own.
    pub fn current(modules: &[&'static Module], likely: Option<&Self>) -> Result<Option<Self>> {
        let Some(context) = Context::current()? else { return Ok(None) };
        if let Some(kernels) = likely.filter(|it| it.context.id == context.id) {
            return Ok(Some(kernels.clone()));
        }
        let modules = modules.iter().map(|module| Loaded::get(context, module));
        Ok(Some(Self { context, modules: modules.collect::<Result<_>>()? }))
    }
}

pub struct Stream {
    handle: sys::CUstream,
    kernels: Kernels,
    pushed_context: bool,
}

impl Stream {
    /// The CUDA runtime gives a thread a context only when it first needs one, so a new worker
    /// thread may have none. It then gets the one in which the plugin was `prepared`, for a while.
    ///
    /// # Safety
    /// `handle` is a stream of the current context or, if there is none, of `prepared`'s.
    pub unsafe fn borrow(
        handle: usize,
        modules: &[&'static Module],
        prepared: Option<&Kernels>,
    ) -> Result<Self> {
        let current = Kernels::current(modules, prepared)?;
        let pushed_context = current.is_none();
        let kernels = current.or_else(|| prepared.cloned()).ok_or(Error::NoContext)?;
        if pushed_context {
            // SAFETY: the context has a stream, so it is alive.
            unsafe { sys::cuCtxPushCurrent_v2(kernels.context.handle) }.result()?;
        }
        Ok(Self { handle: handle as sys::CUstream, kernels, pushed_context })
    }
}

impl Queue for Stream {
    fn launch(
        &self,
        module: usize,
        kernel: &'static str,
        geometry: Geometry,
        parameters: &[MaybeUninit<u8>],
    ) -> launch::Result<()> {
        let function = self.kernels.modules[module].functions[kernel];
        let Geometry { blocks: [x, y], threads_per_block, shared_bytes } = geometry;
        let (blocks, threads) = ((x, y, 1), (threads_per_block, 1, 1));
        let arguments = &mut [parameters.as_ptr().cast_mut().cast()];
        // SAFETY: a kernel has exactly one argument, which the driver copies before it returns.
        unsafe {
            result::launch_kernel(function, blocks, threads, shared_bytes, self.handle, arguments)
        }
        .map_err(failure)
    }

    fn fill(&self, start: Global<u8>, count: u64, byte: u8) -> launch::Result<()> {
        // SAFETY: the driver checks the range, and the memory is lent to the plugin.
        unsafe { result::memset_d8_async(start.address(), byte, count as usize, self.handle) }
            .map_err(failure)
    }
}

fn failure(error: DriverError) -> launch::Error {
    launch::Error::Device(Error::Driver(error).to_string())
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.pushed_context {
            // SAFETY: this undoes the push of `borrow`, on the same thread.
            unsafe { sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
        }
    }
}
