//! The C++ objects that TensorRT knows as our creators.

use std::ptr;
use std::sync::Mutex;

use trtmend_contract::Interface;

use crate::bridge::ffi::{IPluginCreatorInterface, Release, new_v3_creator};
use crate::creator::{CREATORS, Creator, PLACEHOLDER};
use crate::error::{Result, lock};

/// The C++ face of a [`Creator`]. It is never deleted.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Adapter(*mut IPluginCreatorInterface);

// SAFETY: an adapter has no tie to the thread that made it.
unsafe impl Send for Adapter {}

impl Adapter {
    pub fn as_ptr(self) -> *mut IPluginCreatorInterface {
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
    /// Always the same for one release: `deregisterLibrary` asks for the creators again, and
    /// looks for those very objects in its registry.
    pub fn to(release: Option<&'static Release>) -> Result<&'static Self> {
        static MADE: Mutex<Vec<&Offer>> = Mutex::new(Vec::new());
        let mut made = lock(&MADE);
        let address = |release: Option<&Release>| release.map(ptr::from_ref);
        if let Some(offer) = made.iter().find(|it| address(it.release) == address(release)) {
            return Ok(offer);
        }
        Ok(made.push_mut(Box::leak(Box::new(Self::new(release)?))))
    }

    fn new(release: Option<&'static Release>) -> Result<Self> {
        let placeholder =
            release.map(|it| it.new_v2_creator(&PLACEHOLDER)).transpose()?.map(Adapter);
        let mut offer = Self { release, creators: Vec::new(), adapters: Vec::new(), placeholder };
        for creator in CREATORS.iter() {
            offer.adapters.push(Adapter(match (creator.interface, release) {
                (Interface::V2, Some(release)) => release.new_v2_creator(creator)?,
                (Interface::V2, None) => continue,
                (Interface::V3, _) if cfg!(before_tensorrt_10) => continue,
                (Interface::V3, _) => new_v3_creator(creator)?,
            }));
            offer.creators.push(creator);
        }
        Ok(offer)
    }
}
