//! Launches and fills, which a stream either does at once or captures into a graph.

use std::sync::Arc;

use super::state::Driver;
use super::status::{Outcome, Status};
use super::{Handle, Out, call, put};
use crate::{Kernel, Launch, LaunchError};

#[derive(Clone)]
pub enum Work {
    Launch { kernel: Arc<Kernel>, launch: Launch, arguments: Vec<Vec<u8>> },
    Fill { start: u64, pattern: Vec<u8>, count: usize },
}

pub struct Capture {
    pub stream: Handle,
    /// `None` after a call that a graph cannot hold.
    pub work: Option<Vec<Work>>,
}

impl Driver {
    pub fn submit(&mut self, stream: Handle, work: Work) -> Outcome {
        if let Some(capture) = self.current()?.capture.as_mut().filter(|it| it.stream == stream) {
            capture.work.as_mut().ok_or(Status::STREAM_CAPTURE_INVALIDATED)?.push(work);
            return Ok(());
        }
        let context = self.enqueue(stream)?;
        match work {
            Work::Fill { count: 0, .. } => Ok(()),
            Work::Fill { start, pattern, count } => (context.memory.fill(start, &pattern, count))
                .map_err(|cause| Status::INVALID_VALUE.because(format!("fill: {cause}"))),
            Work::Launch { kernel, launch, arguments } => {
                let arguments: Vec<_> = arguments.iter().map(Vec::as_slice).collect();
                let counts = kernel.launch(launch, &arguments, &mut context.memory);
                let counts = counts.map_err(|error| match error {
                    LaunchError::Invalid(reason) => Status::INVALID_VALUE.because(reason),
                    LaunchError::Fault(fault) => {
                        *context.fault.insert(Status::of_fault(&fault.cause).because(fault))
                    }
                })?;
                self.counters.kernels += counts;
                self.counters.launches += 1;
                Ok(())
            }
        }
    }

    fn add_graph(&mut self, graph: Out<Handle>, work: Vec<Work>) -> Outcome {
        let handle = self.new_handle();
        put(graph, handle)?;
        self.current()?.graphs.insert(handle, work);
        Ok(())
    }

    fn graph(&mut self, graph: Handle) -> Outcome<Vec<Work>> {
        self.healthy()?.graphs.get(&graph).cloned().ok_or(Status::INVALID_HANDLE)
    }
}

/// Every mode is as strict as the strictest.
#[unsafe(no_mangle)]
extern "C" fn cuStreamBeginCapture_v2(stream: Handle, _mode: u32) -> Status {
    call(|driver| {
        let context = driver.healthy()?;
        context.streams.get(&stream).ok_or(Status::INVALID_HANDLE)?;
        context.capture = Some(Capture { stream, work: Some(Vec::new()) });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamEndCapture(stream: Handle, graph: Out<Handle>) -> Status {
    call(|driver| {
        let capture = driver.current()?.capture.take_if(|it| it.stream == stream);
        let work = capture.ok_or(Status::INVALID_VALUE)?.work;
        driver.add_graph(graph, work.ok_or(Status::STREAM_CAPTURE_INVALIDATED)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphInstantiateWithFlags(copy: Out<Handle>, graph: Handle, _flags: u64) -> Status {
    call(|driver| driver.graph(graph).and_then(|work| driver.add_graph(copy, work)))
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphLaunch(graph: Handle, stream: Handle) -> Status {
    call(|driver| driver.graph(graph)?.into_iter().try_for_each(|work| driver.submit(stream, work)))
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphDestroy(graph: Handle) -> Status {
    call(|driver| driver.current()?.graphs.remove(&graph).map(drop).ok_or(Status::INVALID_HANDLE))
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphExecDestroy(graph: Handle) -> Status {
    cuGraphDestroy(graph)
}
