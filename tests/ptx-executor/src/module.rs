//! A loaded PTX module.

use std::sync::Arc;

use crate::decode::{Globals, decode_kernel};
use crate::error::LoadError;
use crate::kernel::Kernel;
use crate::memory::Memory;
use crate::syntax::{self, Variable};
use crate::types::Space;

pub struct Module {
    kernels: Vec<Arc<Kernel>>,
    variables: Globals,
}

impl Module {
    /// Decodes every kernel, and puts the module's global and constant variables in `memory`.
    pub fn load(ptx: &str, memory: &mut Memory) -> Result<Self, LoadError> {
        let tree = syntax::parse(ptx)?;
        let globals = tree.variables.iter().filter(|variable| variable.space == Space::Global);
        let variables =
            globals.map(|global| (global.name.into(), define(global, memory))).collect();
        let mut module = Self { kernels: Vec::new(), variables };
        for function in tree.functions.iter().filter(|function| function.is_kernel) {
            match decode_kernel(function, &tree, &module.variables) {
                Ok(kernel) => module.kernels.push(Arc::new(kernel)),
                Err(error) => {
                    module.unload(memory);
                    return Err(error);
                }
            }
        }
        Ok(module)
    }

    /// Frees the module's variables.
    pub fn unload(self, memory: &mut Memory) {
        for (address, _) in self.variables.into_values() {
            // The owner of `memory` may have freed it by its address already.
            memory.free(address).ok();
        }
    }

    pub fn kernels(&self) -> &[Arc<Kernel>] {
        &self.kernels
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().map(Arc::as_ref).find(|kernel| kernel.name == name)
    }

    /// The address and size of a global or constant variable.
    pub fn variable(&self, name: &str) -> Option<(u64, usize)> {
        self.variables.get(name).copied()
    }
}

fn define(variable: &Variable, memory: &mut Memory) -> (u64, usize) {
    let mut bytes = variable.initializer.clone();
    bytes.resize(variable.size.unwrap_or_default(), 0);
    (memory.define(&bytes, variable.is_constant), bytes.len())
}
