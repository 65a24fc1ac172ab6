//! Finds the TensorRT that is already in the process. The library links none and loads none.

use std::ffi::c_void;
use std::mem::{self, MaybeUninit};
use std::ptr;

use libloading::os::unix::Library;

use crate::bridge::ffi::{Logger, LoggerFinder, Registry, Release, find_release};

/// The code for the TensorRT whose `getInferLibVersion` gives `version`, if the library has it.
pub fn release_of(version: i32) -> Option<&'static Release> {
    // 8.6.1 is 8601, 10.7.0 is 100700, and TensorRT-RTX 1.7.1 is 10701.
    let major = version / if version < 10_000 { 1000 } else { 10_000 };
    // SAFETY: a Release is static.
    unsafe { find_release(major).as_ref() }
}

/// A loaded TensorRT of a major version that the library was compiled for.
///
/// TensorRT-RTX, whose major version is 1, is never one. That is as well: it cannot run plugins,
/// and its parser aborts when it finds one.
#[derive(Clone, Copy)]
pub struct TensorRt {
    pub release: &'static Release,
    get_registry: extern "C" fn() -> *mut Registry,
    get_logger: extern "C" fn() -> *mut Logger,
}

// SAFETY: a Release has no data, and TensorRT's registry and logger are thread-safe.
unsafe impl Send for TensorRt {}

impl PartialEq for TensorRt {
    fn eq(&self, other: &Self) -> bool {
        ptr::fn_addr_eq(self.get_registry, other.get_registry)
    }
}

impl TensorRt {
    /// Every one in the process.
    pub fn all() -> Vec<Self> {
        // Python loads TensorRT with RTLD_LOCAL, where only its name leads to it.
        let names = env!("TRTMEND_MAJORS").split(',').flat_map(|major| {
            ["libnvinfer", "libnvinfer_lean"].map(|stem| format!("{stem}.so.{major}"))
        });
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD;
        // SAFETY: with RTLD_NOLOAD no library is loaded, so no initializer runs.
        let named = names.filter_map(|name| unsafe { Library::open(Some(name), flags) }.ok());
        let mut found: Vec<_> = named.filter_map(Self::within).collect();
        // One that the program links is in the global scope, as well as or instead of by name.
        found.extend(Self::within(Library::this()).filter(|linked| !found.contains(linked)));
        found
    }

    /// The one that implements `finder`, which is the one that is loading this library.
    ///
    /// # Safety
    /// `finder` is an `ILoggerFinder`.
    pub unsafe fn owning(finder: *mut LoggerFinder) -> Option<Self> {
        // SAFETY: an object with virtual functions starts with the address of their table.
        let image = image_holding(unsafe { *finder.cast::<*const c_void>() })?;
        Self::all().into_iter().find(|it| image_holding(it.get_registry as _) == Some(image))
    }

    fn within(library: Library) -> Option<Self> {
        // SAFETY: NvInferRuntime.h declares these functions so, in every version. The library is
        // never closed, so they stay valid.
        let found = unsafe {
            let version = library.get::<extern "C" fn() -> i32>(c"getInferLibVersion").ok()?();
            Self {
                release: release_of(version)?,
                get_registry: *library.get(c"getPluginRegistry").ok()?,
                get_logger: *library.get(c"getLogger").ok()?,
            }
        };
        mem::forget(library);
        Some(found)
    }

    /// The global registry.
    pub fn registry(self) -> *mut Registry {
        (self.get_registry)()
    }

    /// Logs through the logger of `finder`, or else the global one. Says whether there was one.
    ///
    /// # Safety
    /// `finder` is this TensorRT's.
    pub unsafe fn log_error(self, finder: Option<*mut LoggerFinder>, message: &str) -> bool {
        let logger = match finder {
            // SAFETY: the finder is of the version that `release` is compiled for.
            Some(finder) => unsafe { self.release.find_logger(finder) }.unwrap_or_default(),
            None => (self.get_logger)(),
        };
        if !logger.is_null() {
            cxx::let_cxx_string!(message = message);
            // SAFETY: the logger is this release's.
            unsafe { self.release.log_error(logger, &message) };
        }
        !logger.is_null()
    }
}

/// Keeps the shared library that has this static in memory for good.
pub fn keep_loaded<T>(within: &'static T) {
    if let Some(image) = image_info(ptr::from_ref(within).cast()) {
        // SAFETY: the name is the loader's own C string, and with RTLD_NOLOAD nothing is loaded.
        unsafe {
            libc::dlopen(image.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE)
        };
    }
}

/// The base address of the executable or shared library in which `address` lies.
fn image_holding(address: *const c_void) -> Option<*mut c_void> {
    image_info(address).map(|image| image.dli_fbase)
}

fn image_info(address: *const c_void) -> Option<libc::Dl_info> {
    let mut info = MaybeUninit::uninit();
    // SAFETY: dladdr takes any address, and has filled in `info` when it succeeds.
    unsafe { (libc::dladdr(address, info.as_mut_ptr()) != 0).then(|| info.assume_init()) }
}
