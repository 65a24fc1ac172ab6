//! The functions by which a library is loaded and registered.

use trtmend_sdk::Catalog;

use crate::adapter::{Adapter, Offers};
use crate::bridge::ffi::{LoggerFinder, Registry};
use crate::error::{Error, Result, contain};
use crate::log;
use crate::registration::Registrations;
use crate::tensorrt::{keep_loaded, release_of};

/// Makes this crate the plugin library of a `static` [`Catalog`].
///
/// It defines the static `LIBRARY`, and the functions that TensorRT's `loadLibrary` calls. The
/// library also registers its creators as it loads, for `dlopen` and `trtexec --staticPlugins`.
///
/// Link the library with `-Wl,--exclude-libs,ALL`, or it exports the runtime of cxx too.
#[macro_export]
macro_rules! library {
    ($catalog:path) => {
        static LIBRARY: $crate::Library = $crate::Library::new(&$catalog);

        const _: () = {
            #[used]
            #[unsafe(link_section = ".init_array")]
            static ON_LOAD: extern "C" fn() = on_load;

            extern "C" fn on_load() {
                LIBRARY.on_load();
            }

            #[unsafe(export_name = "setLoggerFinder")]
            unsafe extern "C" fn set_logger_finder(finder: *mut $crate::LoggerFinder) {
                // SAFETY: TensorRT passes its own finder, which lasts as long as it does.
                unsafe { LIBRARY.set_logger_finder(finder) }
            }

            #[unsafe(export_name = $crate::creators_symbol!())]
            extern "C" fn get_creators(count: &mut i32) -> *const $crate::Adapter {
                let adapters = LIBRARY.creators();
                *count = adapters.len() as i32;
                if adapters.is_empty() { ::std::ptr::null() } else { adapters.as_ptr() }
            }
        };
    };
}

#[cfg(before_tensorrt_10)]
#[doc(hidden)]
#[macro_export]
macro_rules! creators_symbol {
    () => {
        "getPluginCreators"
    };
}

#[cfg(not(before_tensorrt_10))]
#[doc(hidden)]
#[macro_export]
macro_rules! creators_symbol {
    () => {
        "getCreators"
    };
}

/// The creators of a catalog's operators, and where they are registered. See [`library!`].
pub struct Library(Registrations);

impl Library {
    /// Makes no creator before one is asked for.
    pub const fn new(catalog: &'static Catalog) -> Self {
        Self(Registrations::new(Offers::new(catalog)))
    }

    /// Registers with every TensorRT that is in the process.
    pub fn on_load(&'static self) {
        entry_point(|| {
            // Registries keep pointers into the library, whoever closes it.
            keep_loaded(self);
            self.0.on_load()
        });
    }

    /// Adds the creators that `registry` lacks. If it cannot, it logs why and gives false.
    ///
    /// # Safety
    /// `registry` is an `IPluginRegistry` of the TensorRT whose `getInferLibVersion` gives `version`.
    pub unsafe fn register(&self, registry: *mut Registry, version: i32) -> bool {
        entry_point(|| {
            let release = release_of(version).ok_or(Error::OtherTensorRt(version))?;
            if registry.is_null() {
                return Err(Error::Misuse("no registry"));
            }
            // SAFETY: `release` is the code for the registry's version.
            unsafe { self.0.on_request(release, registry) }.map(|()| true)
        })
    }

    /// Sends errors to the finder's logger from now on.
    ///
    /// # Safety
    /// `finder` is null, or an `ILoggerFinder` that lasts as long as the library's plugins.
    pub unsafe fn set_logger_finder(&self, finder: *mut LoggerFinder) {
        entry_point(|| {
            // SAFETY: the log keeps the finder, and only plugins and creators write to the log.
            unsafe { log::set_finder(finder) };
            Ok(())
        });
    }

    /// What `loadLibrary` is to register.
    pub fn creators(&self) -> &'static [Adapter] {
        entry_point(|| self.0.hand_over(log::caller()))
    }
}

/// Runs the body of a function that has no way to report an error but the log.
fn entry_point<T: Default>(body: impl FnOnce() -> Result<T>) -> T {
    contain("loading the plugin library", body).unwrap_or_else(|failure| {
        log::log_error(failure.to_string().as_bytes());
        T::default()
    })
}
