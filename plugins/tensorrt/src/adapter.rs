//! The C++ objects that TensorRT knows as our creators.

use std::ptr;
use std::sync::Mutex;

use trtmend_sdk::Catalog;
use trtmend_sdk::contract::Interface;

use crate::bridge::ffi::{IPluginCreatorInterface, Release};
use crate::callbacks::ffi::new_v3_creator;
use crate::creator::Creator;
use crate::error::{Result, lock};

/// The C++ face of a creator. It is never deleted.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Adapter(*mut IPluginCreatorInterface);

// SAFETY: an adapter has no tie to the thread that made it.
unsafe impl Send for Adapter {}

impl Adapter {
    pub(crate) fn as_ptr(self) -> *mut IPluginCreatorInterface {
        self.0
    }
}

/// What the library offers to one release of TensorRT. Only a known release is offered V2.
pub struct Offer {
    release: Option<&'static Release>,
    pub creators: Vec<&'static Creator>,
    /// One for each creator.
    pub adapters: Vec<Adapter>,
    /// For when the others are registered already: `loadLibrary` fails on an empty list too.
    pub placeholder: Option<Adapter>,
}

// SAFETY: a Release has no data, and TensorRT shares creators among threads.
unsafe impl Sync for Offer {}

impl Offer {
    fn new(catalog: &Catalog, release: Option<&'static Release>) -> Result<Self> {
        let lasting = |creator| &*Box::leak(Box::new(creator));
        let mut offer =
            Self { release, creators: Vec::new(), adapters: Vec::new(), placeholder: None };
        if let (Some(release), Some(first)) = (release, catalog.operators.first()) {
            let placeholder = lasting(Creator::placeholder(first.contract.namespace));
            offer.placeholder = Some(Adapter(release.new_v2_creator(placeholder)?));
        }
        for operator in catalog.operators {
            // One without kernels runs as its fallback.
            let Some(plan) = operator.plan else { continue };
            for interface in [Interface::V2, Interface::V3] {
                let creator = lasting(Creator::new(&operator.contract, plan, interface));
                offer.adapters.push(Adapter(match (interface, release) {
                    (Interface::V2, Some(release)) => release.new_v2_creator(creator)?,
                    (Interface::V2, None) => continue,
                    (Interface::V3, _) if cfg!(before_tensorrt_10) => continue,
                    (Interface::V3, _) => new_v3_creator(creator)?,
                }));
                offer.creators.push(creator);
            }
        }
        Ok(offer)
    }
}

/// The offers of one catalog that have been made so far.
pub struct Offers {
    catalog: &'static Catalog,
    made: Mutex<Vec<&'static Offer>>,
}

impl Offers {
    pub const fn new(catalog: &'static Catalog) -> Self {
        Self { catalog, made: Mutex::new(Vec::new()) }
    }

    /// Always the same for one release: `deregisterLibrary` asks for the creators again, and
    /// looks for those very objects in its registry.
    pub fn to(&self, release: Option<&'static Release>) -> Result<&'static Offer> {
        let mut made = lock(&self.made);
        let address = |release: Option<&Release>| release.map(ptr::from_ref);
        if let Some(offer) = made.iter().find(|it| address(it.release) == address(release)) {
            return Ok(offer);
        }
        Ok(made.push_mut(Box::leak(Box::new(Offer::new(self.catalog, release)?))))
    }
}
