//! The search of `Knn` and `ThreeNN`.

pub mod kernel;

use trtmend_device::Module;
use trtmend_sdk::Sort;
use trtmend_sdk::launch::{Call, Result, Stream, Tensor};

use self::kernel::{DESCEND, Parameters, SCAN};
use crate::common::search::Searching;
use crate::common::search::kernel::Search;
use crate::common::tree;

pub const MODULES: &[&Module] = &[&kernel::MODULE, &tree::kernel::MODULE, Sort::MODULE];

pub fn searching<'a>(points: &'a Tensor, queries: &'a Tensor, k: u32) -> Searching<'a, Parameters> {
    Searching { points, queries, tree: None, slots: k, scan: SCAN, descend: DESCEND }
}

pub fn launch(
    searching: &Searching<Parameters>,
    is_squared: bool,
    call: &Call,
    stream: &Stream,
) -> Result<()> {
    searching.launch(&mut call.scratch(), stream, |search| parameters(search, is_squared, call))
}

pub fn parameters(search: Search, is_squared: bool, call: &Call) -> Parameters {
    let [distances, indices] = call.outputs();
    Parameters { search, distances: distances.floats(), indices: indices.elements(), is_squared }
}
