//! The PTX executor as a plan's queue.

use std::arch::asm;
use std::cell::RefCell;
use std::fmt::Display;
use std::mem::MaybeUninit;

use ptx_executor::{Cause, Launch, LoadError, Memory, Module};
use trtmend_device::Global;
use trtmend_sdk::launch::{Error, Geometry, Queue, Result, Tensor};

pub struct Executor {
    memory: RefCell<Memory>,
    modules: Vec<Module>,
}

impl Executor {
    pub fn load(modules: &[&trtmend_device::Module]) -> Result<Self, LoadError> {
        let mut memory = Memory::default();
        let modules = modules.iter().map(|it| Module::load(it.ptx(), &mut memory));
        Ok(Self { modules: modules.collect::<Result<_, _>>()?, memory: memory.into() })
    }

    pub fn allocate(&self, size: usize) -> Global<u8> {
        Global::new(self.memory.borrow_mut().allocate(size))
    }

    pub fn upload(&self, bytes: &[u8]) -> Global<u8> {
        Global::new(self.memory.borrow_mut().upload(bytes))
    }

    pub fn download(&self, tensor: &Tensor) -> Result<Vec<u8>, Cause> {
        let (address, size) = (tensor.start().address(), tensor.bytes() as usize);
        self.memory.borrow_mut().read(address, size).map(Vec::from)
    }
}

impl Queue for Executor {
    fn launch(
        &self,
        module: usize,
        kernel: &'static str,
        geometry: Geometry,
        parameters: &[MaybeUninit<u8>],
    ) -> Result<()> {
        let Geometry { blocks: [x, y], threads_per_block, shared_bytes } = geometry;
        let launch = Launch {
            grid: [x, y, 1],
            dynamic_shared_bytes: shared_bytes as usize,
            ..Launch::linear(x, threads_per_block)
        };
        let kernel = self.modules[module].kernel(kernel).ok_or(Error::Unlisted(kernel))?;
        let memory = &mut self.memory.borrow_mut();
        kernel.launch(launch, &[&frozen(parameters)], memory).map(drop).map_err(failure)
    }

    fn fill(&self, start: Global<u8>, count: u64, byte: u8) -> Result<()> {
        self.memory.borrow_mut().fill(start.address(), &[byte], count as usize).map_err(failure)
    }
}

fn failure(error: impl Display) -> Error {
    Error::Device(error.to_string())
}

/// The bytes of a struct, with some value in place of its padding.
fn frozen(bytes: &[MaybeUninit<u8>]) -> Vec<u8> {
    let mut copy = bytes.to_vec();
    // SAFETY: to the compiler, the empty assembly may have written any byte, so all are initialized.
    unsafe {
        asm!("/* {} */", in(reg) copy.as_mut_ptr(), options(nostack, preserves_flags));
        copy.assume_init_ref().to_vec()
    }
}
