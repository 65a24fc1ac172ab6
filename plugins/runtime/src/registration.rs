//! Keeps the three ways of registering from undoing each other.
//!
//! A plain `dlopen` calls nothing, so the library registers its creators as it loads.
//! `IPluginRegistry::loadLibrary` opens it in the same way, but then asks for the creators, and
//! fails if any is registered already. So being asked withdraws the first registration. One that
//! the application asked for is never withdrawn: `loadLibrary` then gets only a placeholder.

use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use crate::adapter::{Adapter, Offer};
use crate::bridge::ffi::{Registry, Release};
use crate::error::{Result, lock};
use crate::tensorrt::TensorRt;

/// `loadLibrary` registers what it was given at once, but under no lock that we could wait for.
const TIME_TO_LOAD: Duration = Duration::from_millis(100);

/// What the library has done to the global registry of one TensorRT.
struct Global {
    tensorrt: TensorRt,
    /// What it registered on its own, and may withdraw.
    added: Vec<Adapter>,
    is_explicit: bool,
    /// When `loadLibrary` was last given the creators.
    handed_over: Option<Instant>,
}

struct Globals(Vec<Global>);

impl Globals {
    fn lock() -> MutexGuard<'static, Self> {
        static ALL: Mutex<Globals> = Mutex::new(Globals(Vec::new()));
        lock(&ALL)
    }

    /// The first mention of a TensorRT registers the creators with it.
    fn of(&mut self, tensorrt: TensorRt) -> Result<&mut Global> {
        if let Some(position) = self.0.iter().position(|it| it.tensorrt == tensorrt) {
            return Ok(&mut self.0[position]);
        }
        // SAFETY: the registry is this release's.
        let added = unsafe { add_missing(tensorrt.release, tensorrt.registry()) }?;
        Ok(self.0.push_mut(Global { tensorrt, added, is_explicit: false, handed_over: None }))
    }
}

/// Registers with every TensorRT that is in the process.
pub fn on_load() -> Result<()> {
    TensorRt::all().into_iter().try_for_each(|tensorrt| Globals::lock().of(tensorrt).map(drop))
}

/// # Safety
/// `registry` is one of `release`'s.
pub unsafe fn on_request(release: &'static Release, registry: *mut Registry) -> Result<()> {
    let owner = TensorRt::all().into_iter().find(|it| it.registry() == registry);
    let mut globals = Globals::lock();
    if let Some(tensorrt) = owner {
        let global = globals.of(tensorrt)?;
        global.is_explicit = true;
        if let Some(since) = global.handed_over {
            thread::sleep(TIME_TO_LOAD.saturating_sub(since.elapsed()));
        }
    }
    // SAFETY: the caller's.
    unsafe { add_missing(release, registry) }.map(drop)
}

/// What `loadLibrary` may register, and what `deregisterLibrary` later removes.
pub fn hand_over(caller: Option<TensorRt>) -> Result<&'static [Adapter]> {
    let offer = Offer::to(caller.map(|tensorrt| tensorrt.release))?;
    let Some(tensorrt) = caller else { return Ok(&offer.adapters) };
    let mut globals = Globals::lock();
    let global = globals.of(tensorrt)?;
    // Such as the static library, in an application that loads the shared one too.
    let has_other_copy = !tensorrt.registry().is_null()
        && global.handed_over.is_none()
        && global.added.len() < offer.adapters.len();
    if global.is_explicit || has_other_copy {
        return Ok(offer.placeholder.as_slice());
    }
    for adapter in global.added.drain(..) {
        // SAFETY: the registry is this release's.
        unsafe { tensorrt.release.remove(tensorrt.registry(), adapter.as_ptr()) };
    }
    global.handed_over = Some(Instant::now());
    Ok(&offer.adapters)
}

/// Registers each creator whose twin is not there already, and gives those.
///
/// # Safety
/// `registry` is null or one of `release`'s.
unsafe fn add_missing(release: &'static Release, registry: *mut Registry) -> Result<Vec<Adapter>> {
    let offer = Offer::to(Some(release))?;
    let added = offer.creators.iter().zip(&offer.adapters).filter(|(creator, adapter)| {
        // SAFETY: the caller's, and adapters are never deleted.
        !registry.is_null() && unsafe { release.add(registry, creator, adapter.as_ptr()) }
    });
    Ok(added.map(|(_, adapter)| *adapter).collect())
}
