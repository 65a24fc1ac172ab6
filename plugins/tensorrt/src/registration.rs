//! Keeps the three ways of registering from undoing each other.
//!
//! A plain `dlopen` calls nothing, so the library registers its creators as it loads.
//! `IPluginRegistry::loadLibrary` opens it in the same way, but then asks for the creators, and
//! fails if any is registered already. So being asked withdraws the first registration. One that
//! the application asked for is never withdrawn: `loadLibrary` then gets only a placeholder.

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use crate::adapter::{Adapter, Offers};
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

pub struct Registrations {
    offers: Offers,
    globals: Mutex<Vec<Global>>,
}

impl Registrations {
    pub const fn new(offers: Offers) -> Self {
        Self { offers, globals: Mutex::new(Vec::new()) }
    }

    /// Registers with every TensorRT that is in the process.
    pub fn on_load(&self) -> Result<()> {
        TensorRt::all()
            .into_iter()
            .try_for_each(|tensorrt| self.global(&mut lock(&self.globals), tensorrt).map(drop))
    }

    /// # Safety
    /// `registry` is one of `release`'s.
    pub unsafe fn on_request(
        &self,
        release: &'static Release,
        registry: *mut Registry,
    ) -> Result<()> {
        let owner = TensorRt::all().into_iter().find(|it| it.registry() == registry);
        let mut globals = lock(&self.globals);
        if let Some(tensorrt) = owner {
            let global = self.global(&mut globals, tensorrt)?;
            global.is_explicit = true;
            if let Some(since) = global.handed_over {
                thread::sleep(TIME_TO_LOAD.saturating_sub(since.elapsed()));
            }
        }
        // SAFETY: the registry is this release's.
        unsafe { self.add_missing(release, registry) }.map(drop)
    }

    /// What `loadLibrary` may register, and what `deregisterLibrary` later removes.
    pub fn hand_over(&self, caller: Option<TensorRt>) -> Result<&'static [Adapter]> {
        let offer = self.offers.to(caller.map(|tensorrt| tensorrt.release))?;
        let Some(tensorrt) = caller else { return Ok(&offer.adapters) };
        let mut globals = lock(&self.globals);
        let global = self.global(&mut globals, tensorrt)?;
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

    /// The first mention of a TensorRT registers the creators with it.
    fn global<'a>(
        &self,
        globals: &'a mut Vec<Global>,
        tensorrt: TensorRt,
    ) -> Result<&'a mut Global> {
        if let Some(position) = globals.iter().position(|it| it.tensorrt == tensorrt) {
            return Ok(&mut globals[position]);
        }
        // SAFETY: the registry is this release's.
        let added = unsafe { self.add_missing(tensorrt.release, tensorrt.registry()) }?;
        Ok(globals.push_mut(Global { tensorrt, added, is_explicit: false, handed_over: None }))
    }

    /// Registers each creator whose twin is not there already, and gives those.
    ///
    /// # Safety
    /// `registry` is null or one of `release`'s.
    unsafe fn add_missing(
        &self,
        release: &'static Release,
        registry: *mut Registry,
    ) -> Result<Vec<Adapter>> {
        let offer = self.offers.to(Some(release))?;
        let added = offer.creators.iter().zip(&offer.adapters).filter(|(creator, adapter)| {
            // SAFETY: the registry is this release's, and adapters are never deleted.
            !registry.is_null() && unsafe { release.add(registry, creator, adapter.as_ptr()) }
        });
        Ok(added.map(|(_, adapter)| *adapter).collect())
    }
}
