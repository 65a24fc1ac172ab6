//! What the driver remembers: contexts, what they own, and the counters.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::c_int;
use std::sync::Arc;

use super::Handle;
use super::device::DEVICES;
use super::graph::{Capture, Work};
use super::status::{Outcome, Status};
use crate::{Counts, Kernel, Memory, Module};

thread_local! {
    /// The current context is the last.
    pub static CONTEXT_STACK: RefCell<Vec<Handle>> = const { RefCell::new(Vec::new()) };
}

pub fn current_handle() -> Option<Handle> {
    // Exit handlers call the driver after the thread's stack is gone.
    CONTEXT_STACK.try_with(|stack| stack.borrow().last().copied()).ok().flatten()
}

#[derive(Default)]
pub struct Driver {
    pub contexts: BTreeMap<Handle, Context>,
    pub primary_references: [usize; DEVICES],
    pub counters: Counters,
    last_number: usize,
}

#[derive(Default)]
pub struct Context {
    pub id: u64,
    pub device: c_int,
    pub memory: Memory,
    pub modules: HashMap<Handle, Module>,
    pub functions: HashMap<Handle, Function>,
    pub streams: HashSet<Handle>,
    pub capture: Option<Capture>,
    pub graphs: HashMap<Handle, Vec<Work>>,
    /// After a kernel faults, all work in its context fails the same way.
    pub fault: Option<Status>,
}

impl Context {
    /// For every call that a graph cannot hold. It spoils a capture, as on a GPU.
    pub fn check_health(&mut self) -> Outcome {
        if let Some(capture) = &mut self.capture {
            capture.work = None;
            return Err(Status::STREAM_CAPTURE_UNSUPPORTED);
        }
        self.fault.map_or(Ok(()), Err)
    }
}

pub struct Function {
    pub module: Handle,
    pub kernel: Arc<Kernel>,
    pub max_dynamic_shared_bytes: usize,
}

impl Driver {
    /// Never the same twice, and never one of the default streams' small numbers.
    pub fn new_handle(&mut self) -> Handle {
        self.last_number += 1;
        self.last_number << 12
    }

    pub fn create_context(&mut self, handle: Handle, device: c_int) {
        let id = self.new_handle() as u64;
        self.contexts.insert(handle, Context { id, device, ..Context::default() });
    }

    /// The current context, faulted or not.
    pub fn current(&mut self) -> Outcome<&mut Context> {
        let handle = current_handle().ok_or(Status::INVALID_CONTEXT)?;
        self.contexts.get_mut(&handle).ok_or(Status::CONTEXT_IS_DESTROYED)
    }

    /// The current context, if it can still do work.
    pub fn healthy(&mut self) -> Outcome<&mut Context> {
        let context = self.current()?;
        context.check_health()?;
        Ok(context)
    }

    /// The current context, for work on `stream`.
    pub fn enqueue(&mut self, stream: Handle) -> Outcome<&mut Context> {
        if !self.healthy()?.streams.contains(&stream) {
            if !is_default_stream(stream) {
                return Err(
                    Status::INVALID_HANDLE.because("the stream is not of the current context")
                );
            }
            self.counters.default_stream_uses += 1;
        }
        self.current()
    }
}

/// The null stream, `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD`.
pub fn is_default_stream(stream: Handle) -> bool {
    stream <= 2
}

#[derive(Clone, Copy, Default)]
pub struct Counters {
    pub launches: u64,
    pub module_loads: u64,
    pub allocations: u64,
    pub synchronizations: u64,
    pub default_stream_uses: u64,
    pub kernels: Counts,
}

impl Counters {
    pub fn to_json(self) -> String {
        let fields = [
            ("launches", self.launches),
            ("module_loads", self.module_loads),
            ("allocations", self.allocations),
            ("synchronizations", self.synchronizations),
            ("default_stream_uses", self.default_stream_uses),
            ("blocks", self.kernels.blocks),
            ("warp_instructions", self.kernels.warp_instructions),
            ("longest_block_instructions", self.kernels.longest_block_instructions),
            ("global_load_sectors", self.kernels.global_load_sectors),
            ("global_store_sectors", self.kernels.global_store_sectors),
            ("shared_bank_conflicts", self.kernels.shared_bank_conflicts),
            ("barriers", self.kernels.barriers),
        ];
        format!("{{{}}}", fields.map(|(name, count)| format!("\"{name}\": {count}")).join(", "))
    }
}
