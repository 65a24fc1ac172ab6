//! One layer of a network: an operator with its attributes. It answers both interfaces.

use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};

use trtmend_device::Global;
use trtmend_sdk::contract::{Attributes, Contract, Element, Known};
use trtmend_sdk::launch::{Call, Plan};
use trtmend_sdk::state::{self, State};

use crate::bridge::ffi::{Descriptor, IExprBuilder};
use crate::cuda::{self, Kernels};
use crate::descriptor::{data_type_of, element_of, tensors};
use crate::dimensions::Expressions;
use crate::error::{Error, Failure, Result, contain};
use crate::nvinfer::{DataType, DimsExprs, PluginField, PluginFieldType};

pub struct Plugin {
    contract: &'static Contract,
    plan: Plan,
    attributes: Attributes,
    /// A bit for each input that may only be float32. An engine has chosen its types, and does not store this.
    pub float32_inputs: i64,
    /// How messages name this plugin.
    subject: String,
    /// How many trailing optional inputs the layer lacks. TensorRT tells `configure`, but not `enqueue`.
    omitted_inputs: AtomicUsize,
    /// The state for each such number.
    states: Vec<Vec<u8>>,
    /// Those of the context in which the plugin was last prepared.
    kernels: Option<Kernels>,
}

impl Plugin {
    /// Touches no GPU, so that a model can be parsed on a machine without one.
    pub fn new(contract: &'static Contract, plan: Plan, state: State, subject: String) -> Self {
        let (attributes, omitted_inputs) = (state.attributes, state.omitted_inputs.into());
        let states = (0..=contract.inputs.len() - contract.required_inputs())
            .map(|omitted| state::encode(contract, &attributes, omitted))
            .collect();
        Self {
            contract,
            plan,
            attributes,
            float32_inputs: 0,
            subject,
            omitted_inputs,
            states,
            kernels: None,
        }
    }

    pub fn duplicate(&self) -> Box<Self> {
        Box::new(Self {
            attributes: self.attributes.clone(),
            subject: self.subject.clone(),
            omitted_inputs: self.omitted_inputs().into(),
            states: self.states.clone(),
            kernels: self.kernels.clone(),
            ..*self
        })
    }

    pub fn state(&self) -> &[u8] {
        &self.states[self.omitted_inputs()]
    }

    /// The state as a V3 field, which lasts as long as this plugin.
    pub fn state_field(&self) -> PluginField {
        PluginField {
            name: state::FIELD_NAME.as_ptr(),
            data: self.state().as_ptr().cast(),
            type_: PluginFieldType::kUNKNOWN,
            length: self.state().len() as i32,
        }
    }

    pub fn input_count(&self) -> i32 {
        (self.contract.inputs.len() - self.omitted_inputs()) as i32
    }

    pub fn output_count(&self) -> i32 {
        self.contract.outputs.len() as i32
    }

    pub fn output_types(
        &self,
        inputs: &[DataType],
        outputs: &mut [DataType],
    ) -> Result<(), Failure> {
        contain(&self.subject, || {
            let inputs = inputs.iter().copied().map(element_of).collect::<Result<Vec<_>>>()?;
            for (output, element) in pair(outputs, self.contract.output_elements(&inputs)?)? {
                *output = data_type_of(element);
            }
            Ok(())
        })
    }

    /// # Safety
    /// The expressions of `inputs` belong to `builder`.
    pub unsafe fn output_shapes(
        &self,
        inputs: &[DimsExprs],
        outputs: &mut [DimsExprs],
        builder: Pin<&mut IExprBuilder>,
    ) -> Result<(), Failure> {
        contain(&self.subject, || {
            // SAFETY: TensorRT fills in `nbDims` expressions of each shape.
            let inputs =
                inputs.iter().map(|it| unsafe { it.read() }).collect::<Result<Vec<_>>>()?;
            let mut expressions = Expressions(builder);
            let shapes =
                self.contract.output_shapes(&self.attributes, &inputs, &mut expressions)?;
            pair(outputs, shapes)?.try_for_each(|(output, shape)| output.write(&shape))
        })
    }

    /// Whether the last of `tensors` may follow the others, which are the inputs and then outputs.
    pub fn supports(&self, tensors: &[Descriptor], input_count: usize) -> Result<bool, Failure> {
        contain(&self.subject, || {
            self.contract.check_input_count(input_count)?;
            let Ok(elements) = elements(tensors) else { return Ok(false) };
            let is_rounded = |(position, &element): (u32, _)| {
                self.float32_inputs >> position & 1 == 1 && element != Element::Float32
            };
            if (0..i32::BITS).zip(&elements).take(input_count).any(is_rounded) {
                return Ok(false);
            }
            Ok(match elements.split_at_checked(input_count) {
                Some((inputs, outputs)) => (self.contract.output_elements(inputs))
                    .is_ok_and(|expected| expected.starts_with(outputs)),
                None => (self.contract.inputs.iter().zip(elements))
                    .all(|(input, element)| input.check_element(element).is_ok()),
            })
        })
    }

    /// Holds the tensors to the contract, as far as their shapes are known.
    pub fn configure(&self, inputs: &[Descriptor], outputs: &[Descriptor]) -> Result<(), Failure> {
        contain(&self.subject, || {
            // Noted even if the rest fails: V2 goes on to `enqueue`, which must not read too far.
            self.contract.check_input_count(inputs.len())?;
            let omitted = self.contract.inputs.len() - inputs.len();
            self.omitted_inputs.store(omitted, Ordering::Relaxed);
            self.check_contract(inputs, outputs)
        })
    }

    /// Enough for any call whose inputs are no larger than these.
    pub fn workspace_bytes(&self, inputs: &[Descriptor]) -> Result<usize, Failure> {
        contain(&self.subject, || {
            Ok(self.plan.workspace_bytes(&self.attributes, &tensors(inputs)?)?)
        })
    }

    /// Loads the kernels into the current CUDA context, so that `enqueue` need not.
    pub fn prepare(&mut self) -> Result<(), Failure> {
        let current = contain(&self.subject, || {
            Kernels::current(self.plan.modules(), self.kernels.as_ref())
        })?;
        self.kernels = current.or(self.kernels.take());
        Ok(())
    }

    /// # Safety
    /// `stream` is a CUDA stream, and the tensors and the workspace are device memory of its
    /// context that is the plugin's to use until the work on that stream is done.
    pub unsafe fn enqueue(
        &self,
        inputs: &[Descriptor],
        outputs: &[Descriptor],
        workspace: u64,
        stream: usize,
    ) -> Result<(), Failure> {
        contain(&self.subject, || {
            self.check_contract(inputs, outputs)?;
            let (inputs, outputs) = (&tensors(inputs)?, &tensors(outputs)?);
            let call = Call {
                attributes: &self.attributes,
                inputs,
                outputs,
                workspace: Global::new(workspace),
            };
            // SAFETY: TensorRT's stream is of the context that it prepared the plugin in.
            let stream = unsafe {
                cuda::Stream::borrow(stream, self.plan.modules(), self.kernels.as_ref())
            }?;
            Ok(self.plan.run(&call, &stream)?)
        })
    }

    fn omitted_inputs(&self) -> usize {
        self.omitted_inputs.load(Ordering::Relaxed)
    }

    fn check_contract(&self, inputs: &[Descriptor], outputs: &[Descriptor]) -> Result<()> {
        if elements(outputs)? != self.contract.output_elements(&elements(inputs)?)? {
            return Err(Error::Misuse("outputs whose types do not follow from the inputs'"));
        }
        let inputs: Vec<_> = inputs.iter().map(Descriptor::known_shape).collect();
        let shapes = self.contract.output_shapes(&self.attributes, &inputs, &mut Known)?;
        for (output, expected) in outputs.iter().zip(shapes) {
            let found = output.known_shape();
            let differ =
                |(a, b): (&Option<i64>, &Option<i64>)| a.zip(*b).is_some_and(|(a, b)| a != b);
            if found.len() != expected.len() || found.iter().zip(&expected).any(differ) {
                return Err(Error::Misuse("outputs whose shapes do not follow from the inputs'"));
            }
        }
        Ok(())
    }
}

fn elements(tensors: &[Descriptor]) -> Result<Vec<Element>> {
    tensors.iter().map(Descriptor::element).collect()
}

/// Pairs each of TensorRT's slots with the answer that belongs in it.
fn pair<S, A>(slots: &mut [S], answers: Vec<A>) -> Result<impl Iterator<Item = (&mut S, A)>> {
    if slots.len() != answers.len() {
        return Err(Error::Misuse("the wrong number of outputs"));
    }
    Ok(slots.iter_mut().zip(answers))
}
