//! All calls of the CUDA driver. Contexts and streams are TensorRT's, and only borrowed here.

use std::collections::HashMap;
use std::ffi::CString;
use std::ptr;
use std::sync::{LazyLock, Mutex};

use cudarc::driver::{result, sys};
use trtmend_kernels::{Address, Kernel, PTX, entry_names};

use crate::error::{Error, Result, lock};

/// The kernels as loaded into one context. The driver unloads them with it.
pub struct Kernels {
    context: sys::CUcontext,
    /// A new context can get a destroyed one's handle, but never its id.
    context_id: u64,
    functions: HashMap<&'static str, sys::CUfunction>,
}

// SAFETY: the driver's handles are valid on every thread.
unsafe impl Sync for Kernels {}

impl Kernels {
    /// The kernels of this thread's context, if it has one. They are loaded at the first request.
    /// A right guess in `likely` avoids waiting while another thread loads its own.
    pub fn current(likely: Option<&'static Self>) -> Result<Option<&'static Self>> {
        static LOADED: Mutex<Vec<&Kernels>> = Mutex::new(Vec::new());
        // SAFETY: this loads the driver, as cudarc's first call would, which panics without one.
        static HAS_DRIVER: LazyLock<bool> = LazyLock::new(|| unsafe { sys::is_culib_present() });

        if !*HAS_DRIVER {
            return Err(Error::NoDriver);
        }
        let Some(context) = result::ctx::get_current()? else { return Ok(None) };
        let mut context_id = 0;
        // SAFETY: the driver has just given this context.
        unsafe { sys::cuCtxGetId(context, &mut context_id) }.result()?;
        let is_current = |kernels: &&Self| kernels.context_id == context_id;
        if let Some(kernels) = likely.filter(is_current) {
            return Ok(Some(kernels));
        }

        let mut loaded = lock(&LOADED);
        if let Some(kernels) = loaded.iter().copied().find(is_current) {
            return Ok(Some(kernels));
        }
        let kernels = Box::leak(Box::new(Self { context, context_id, functions: load()? }));
        Ok(Some(loaded.push_mut(kernels)))
    }
}

/// Looks up every function at once: a driver that loads lazily would otherwise do so in `enqueue`.
fn load() -> Result<HashMap<&'static str, sys::CUfunction>> {
    let c_string = |text| CString::new(text).expect("PTX has no NUL");
    // SAFETY: the image is PTX, as a C string.
    let module = unsafe { result::module::load_data(c_string(PTX).as_ptr().cast()) }?;
    // SAFETY: the module is never unloaded.
    let function = |name| unsafe { result::module::get_function(module, c_string(name)) };
    entry_names().map(|name| Ok((name, function(name)?))).collect()
}

/// How many threads a kernel is launched with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub blocks: [u32; 3],
    pub threads_per_block: u32,
}

/// All that a launch plan can do. Nothing here allocates or waits, so a CUDA graph can capture it.
pub struct Stream {
    handle: sys::CUstream,
    kernels: &'static Kernels,
    pushed_context: bool,
}

impl Stream {
    /// The CUDA runtime gives a thread a context only when it first needs one, so a new worker
    /// thread may have none. It then gets the one in which the plugin was `prepared`, for a while.
    ///
    /// # Safety
    /// `handle` is a stream of the current context or, if there is none, of `prepared`'s.
    pub unsafe fn borrow(handle: usize, prepared: Option<&'static Kernels>) -> Result<Self> {
        let current = Kernels::current(prepared)?;
        let kernels = current.or(prepared).ok_or(Error::NoContext)?;
        if current.is_none() {
            // SAFETY: the context has a stream, so it is alive.
            unsafe { sys::cuCtxPushCurrent_v2(kernels.context) }.result()?;
        }
        Ok(Self { handle: handle as sys::CUstream, kernels, pushed_context: current.is_none() })
    }

    pub fn launch<P>(
        &self,
        kernel: &Kernel<P>,
        geometry: Geometry,
        mut parameters: P,
    ) -> Result<()> {
        let function = self.kernels.functions[kernel.name()];
        let (blocks, threads) = (geometry.blocks.into(), (geometry.threads_per_block, 1, 1));
        let arguments = &mut [ptr::from_mut(&mut parameters).cast()];
        // SAFETY: a `Kernel<P>` takes exactly one `P`, which the driver copies before it returns.
        Ok(unsafe { result::launch_kernel(function, blocks, threads, 0, self.handle, arguments) }?)
    }

    /// Sets each of `count` bytes, within a tensor or the workspace, to `byte`.
    pub fn fill(&self, start: Address, count: u64, byte: u8) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        // SAFETY: the driver checks the range, and the memory is lent to the plugin.
        Ok(unsafe { result::memset_d8_async(start, byte, count as usize, self.handle) }?)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.pushed_context {
            // SAFETY: this undoes the push of `borrow`, on the same thread.
            unsafe { sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
        }
    }
}
