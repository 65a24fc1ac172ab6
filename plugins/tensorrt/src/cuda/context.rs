//! Tells one CUDA context from another.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use cudarc::driver::sys::{CUcontext, CUdeviceptr, CUpointer_attribute, CUresult};
use cudarc::driver::{DriverError, result, sys};

use crate::error::{Error, Result, lock};

#[derive(Clone, Copy)]
pub struct Context {
    pub handle: CUcontext,
    /// A new context can get a destroyed one's handle, but never its id.
    pub id: u64,
}

type GetId = unsafe extern "C" fn(CUcontext, *mut u64) -> CUresult;

impl Context {
    pub fn current() -> Result<Option<Self>> {
        // SAFETY: this loads the driver, as cudarc's first call would, which panics without one.
        static HAS_DRIVER: LazyLock<bool> = LazyLock::new(|| unsafe { sys::is_culib_present() });
        static GET_ID: LazyLock<Option<GetId>> =
            // SAFETY: cuda.h declares it so, from CUDA 12. cudarc never closes the driver.
            LazyLock::new(|| unsafe { sys::culib().get(c"cuCtxGetId") }.ok().map(|it| *it));

        if !*HAS_DRIVER {
            return Err(Error::NoDriver);
        }
        // The toolkit's stub has every function, and fails them all, even those that name an error.
        let handle = match result::ctx::get_current() {
            Err(DriverError(CUresult::CUDA_ERROR_STUB_LIBRARY)) => return Err(Error::StubDriver),
            current => current?,
        };
        let Some(handle) = handle else { return Ok(None) };
        let mut id = 0;
        match *GET_ID {
            // SAFETY: the driver has just given this context.
            Some(get_id) => unsafe { get_id(handle, &mut id) }.result()?,
            None => id = id_of_marker(handle)?,
        }
        Ok(Some(Self { handle, id }))
    }
}

/// Before CUDA 12 only allocations have ids that never return. So a context gets one byte when it is
/// first seen, which is when its modules are loaded, and the driver frees that with the context.
fn id_of_marker(current: CUcontext) -> Result<u64, DriverError> {
    static MARKERS: LazyLock<Mutex<HashMap<usize, (CUdeviceptr, u64)>>> =
        LazyLock::new(Mutex::default);

    let mut markers = lock(&MARKERS);
    if let Some(&(address, id)) = markers.get(&current.addr())
        && buffer_id(address) == Ok(id)
    {
        return Ok(id);
    }
    // SAFETY: a context is current, and the byte is never read.
    let address = unsafe { result::malloc_sync(1) }?;
    let id = buffer_id(address)?;
    markers.insert(current.addr(), (address, id));
    Ok(id)
}

fn buffer_id(address: CUdeviceptr) -> Result<u64, DriverError> {
    let (mut id, attribute) = (0_u64, CUpointer_attribute::CU_POINTER_ATTRIBUTE_BUFFER_ID);
    // SAFETY: this attribute has 64 bits, and the driver refuses an address that has been freed.
    unsafe { sys::cuPointerGetAttribute((&raw mut id).cast(), attribute, address) }.result()?;
    Ok(id)
}
