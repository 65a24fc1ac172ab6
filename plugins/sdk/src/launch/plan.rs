use trtmend_contract::{Attributes, Typed};
use trtmend_device::{Global, Module};

use super::error::{Error, Result};
use super::scratch::Scratch;
use super::stream::{Queue, Stream};
use super::tensor::Tensor;

/// An operator's work on the GPU.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    modules: &'static [&'static Module],
    workspace: WorkspaceRule,
    launch: fn(&Call, &Stream) -> Result<()>,
}

/// Takes the arrays that a launch takes for these inputs, which have no addresses yet.
///
/// TensorRT asks only about the largest inputs, so smaller ones must never take more.
pub type WorkspaceRule = fn(&Attributes, &[Tensor], &mut Scratch) -> Result<()>;

impl Plan {
    /// `launch` puts the work on the stream, with kernels from `modules`. Any tensor may be empty.
    pub const fn new(
        modules: &'static [&'static Module],
        launch: fn(&Call, &Stream) -> Result<()>,
    ) -> Self {
        Self { modules, workspace: |_, _, _| Ok(()), launch }
    }

    /// For a launch that takes arrays from [`Call::scratch`].
    pub const fn workspace(self, workspace: WorkspaceRule) -> Self {
        Self { workspace, ..self }
    }

    /// What must be loaded before [`Self::run`].
    pub const fn modules(&self) -> &'static [&'static Module] {
        self.modules
    }

    /// Enough for any call whose inputs are no larger than these.
    pub fn workspace_bytes(&self, attributes: &Attributes, inputs: &[Tensor]) -> Result<usize> {
        let mut scratch = Scratch::at(Global::NULL);
        (self.workspace)(attributes, inputs, &mut scratch)?;
        Ok(scratch.end().address() as usize)
    }

    /// Puts the call's work on `queue`.
    pub fn run(&self, call: &Call, queue: &dyn Queue) -> Result<()> {
        // A kernel that follows a null pointer ruins the context for the whole process.
        if call.inputs.iter().chain(call.outputs).any(|it| it.start().is_null() && !it.is_empty()) {
            return Err(Error::Misuse("a null tensor"));
        }
        if call.workspace.is_null() && self.workspace_bytes(call.attributes, call.inputs)? > 0 {
            return Err(Error::Misuse("no workspace"));
        }
        (self.launch)(call, &Stream::new(queue, self.modules))
    }
}

/// One execution, whose attributes, types and shapes keep the operator's contract.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// As [`Self::attributes`], before they have their types.
    pub attributes: &'a Attributes,
    /// Optional ones at the end may be missing.
    pub inputs: &'a [Tensor],
    /// Their memory holds anything, so a launch writes every element.
    pub outputs: &'a [Tensor],
    /// Has the size that the plan asked for, and holds anything.
    pub workspace: Global<u8>,
}

impl<'a> Call<'a> {
    /// Every attribute: `let Settings { radius, .. } = call.attributes();`.
    ///
    /// # Panics
    /// If the struct is another operator's.
    pub fn attributes<T: Typed>(&self) -> T {
        self.attributes.read()
    }

    /// The first `N` inputs: `let [points, queries] = call.inputs();`.
    ///
    /// # Panics
    /// If the call has fewer.
    pub fn inputs<const N: usize>(&self) -> &'a [Tensor; N] {
        self.inputs.first_chunk().expect("the launch takes no more inputs than its contract needs")
    }

    /// Every output.
    ///
    /// # Panics
    /// If the contract does not have `N`.
    pub fn outputs<const N: usize>(&self) -> &'a [Tensor; N] {
        self.outputs.try_into().expect("the launch takes as many outputs as its contract has")
    }

    /// The mask that is the input at `position`, or null if it is omitted.
    pub fn mask(&self, position: usize) -> Global<u32> {
        self.inputs.get(position).map_or(Global::NULL, Tensor::elements)
    }

    /// The whole workspace, to take arrays from as the plan's [`WorkspaceRule`] does.
    pub fn scratch(&self) -> Scratch {
        Scratch::at(self.workspace)
    }
}
