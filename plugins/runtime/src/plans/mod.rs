//! How each operator runs: which kernels, with which parameters, on how many threads.

mod blend;
mod images;
mod points;
mod steps;
mod voxels;

use trtmend_contract::{Attributes, Contract};
use trtmend_kernels::{Address, ByFloat, Kernel};

use crate::cuda::Stream;
use crate::error::{Error, Result};
use crate::tensor::Tensor;

pub fn all() -> impl Iterator<Item = &'static Plan> {
    [points::PLANS, images::PLANS, voxels::PLANS].into_iter().flatten().copied()
}

pub struct Plan {
    pub operator: &'static Contract,
    /// The scratch memory needed for inputs up to these sizes, which have no addresses yet.
    pub workspace_bytes: Option<WorkspaceRule>,
    /// Puts the work on the stream. Any tensor may be empty.
    pub launch: fn(&Call, &Stream) -> Result<()>,
}

pub type WorkspaceRule = fn(&Attributes, &[Tensor]) -> Result<usize>;

/// One execution, whose attributes, types and shapes keep the operator's contract.
pub struct Call<'a> {
    pub attributes: &'a Attributes,
    pub inputs: &'a [Tensor],
    pub outputs: &'a [Tensor],
    pub workspace: Address,
}

impl<'a> Call<'a> {
    /// All the inputs, of an operator that has `N`.
    fn inputs<const N: usize>(&self) -> &'a [Tensor; N] {
        self.inputs.try_into().expect("the contract was checked")
    }

    /// All the outputs, of an operator that has `N`.
    fn outputs<const N: usize>(&self) -> &'a [Tensor; N] {
        self.outputs.try_into().expect("the contract was checked")
    }

    /// The kernels take a null address for a mask that is omitted.
    fn mask(&self, position: usize) -> Address {
        self.inputs.get(position).map_or(0, |mask| mask.address)
    }
}

impl Plan {
    /// A kernel that follows a null pointer ruins the context for the whole process.
    pub fn check_addresses(&self, call: &Call) -> Result<()> {
        if call.inputs.iter().chain(call.outputs).any(|it| it.address == 0 && it.bytes > 0) {
            return Err(Error::Misuse("a null tensor"));
        }
        if let (0, Some(bytes_for)) = (call.workspace, self.workspace_bytes)
            && bytes_for(call.attributes, call.inputs)? > 0
        {
            return Err(Error::Misuse("no workspace"));
        }
        Ok(())
    }
}

/// The kernel for the type of `tensor`.
fn kernel_for<'a, P>(kernels: &'a ByFloat<P>, tensor: &Tensor) -> &'a Kernel<P> {
    if tensor.floats().is_half { &kernels.float16 } else { &kernels.float32 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operator_has_one_plan() {
        let planned: Vec<_> = all().map(|plan| plan.operator.name).collect();
        let declared: Vec<_> =
            trtmend_operators::CATALOG.operators.iter().map(|it| it.contract.name).collect();
        assert_eq!(planned, declared);
    }
}
