//! The search of `Knn` and `ThreeNN`.

mod kernel;

use trtmend_device::Module;
use trtmend_sdk::Sort;
use trtmend_sdk::launch::{Call, Result, Stream, Tensor};

use self::kernel::{DESCEND, Parameters, SCAN};
use crate::common::search::Searching;
use crate::common::tree;

pub const MODULES: &[&Module] = &[&kernel::MODULE, &tree::kernel::MODULE, Sort::MODULE];

pub fn searching<'a>(points: &'a Tensor, queries: &'a Tensor, k: u32) -> Searching<'a, Parameters> {
    Searching { points, queries, slots: k, scan: SCAN, descend: DESCEND }
}

pub fn launch(
    searching: &Searching<Parameters>,
    is_squared: bool,
    call: &Call,
    stream: &Stream,
) -> Result<()> {
    let [distances, indices] = call.outputs();
    searching.launch(&mut call.scratch(), stream, |search| Parameters {
        search,
        distances: distances.floats(),
        indices: indices.elements(),
        is_squared,
    })
}
