//! A custom node as a call of one of our operators, by one mapping.

use trtmend_contract::{Attribute, Extent, Value};
use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Element, ValueId};
use trtmend_ir::infer::{Fact, InferredNode, results_by_contract};
use trtmend_sdk::Operator;

use super::{call_with_gaps, misfit};
use crate::catalog::Catalog;
use crate::engine::NoPatch::{self, NotMine};
use crate::engine::{Context, Outcome, Patch, declined, is_inert, unknown_attribute};
use crate::mapping::{COORDS, Mapping, Source, has_channels_second, literal};

pub struct Reading<'a> {
    node: &'a InferredNode<'a>,
    mapping: &'a Mapping,
    operator: &'static Operator,
    attributes: Vec<(&'static str, Value)>,
    /// The node's inputs, in the operator's order.
    inputs: Vec<usize>,
    /// The operator's outputs, in the node's order.
    outputs: Vec<usize>,
    /// Whether the mapping has no use for one of the node's inputs.
    pub drops_an_input: bool,
}

impl<'a> Reading<'a> {
    /// Declines unless the mapping accounts for the node's attributes and outputs.
    pub fn new(
        mapping: &'a Mapping,
        node: &'a InferredNode<'a>,
        catalog: &Catalog,
    ) -> Result<Self, NoPatch> {
        let operator = catalog.find(&mapping.operator).ok_or(NotMine)?;
        let contract = &operator.contract;
        let mut understood: Vec<_> = mapping.ignored.iter().map(String::as_str).collect();
        let mut data_inputs: Vec<_> = (0..node.inputs.len()).collect();
        let mut attributes = Vec::new();
        for declared in contract.attributes {
            let given = mapping.attributes.iter().find(|(name, _)| name == declared.name);
            let value = match given.map(|(_, source)| source) {
                None if node.attribute(declared.name).is_none()
                    || understood.contains(&declared.name) =>
                {
                    continue;
                }
                None => from_attribute(node, declared, declared.name, &mut understood)?,
                Some(Source::Literal(text)) => literal(declared, text).map_err(unmapped)?,
                Some(Source::Attribute(name)) => {
                    from_attribute(node, declared, name, &mut understood)?
                }
                Some(Source::Input(position)) => {
                    data_inputs.retain(|it| it != position);
                    from_input(node, *position).ok_or_else(|| {
                        unmapped(format!("its input {position} is not a constant"))
                    })?
                }
            };
            attributes.push((declared.name, value));
        }
        let mut others = node.attributes.iter().filter(|it| !understood.contains(&&*it.name));
        if let Some(other) = others.find(|it| !is_inert(it, node)) {
            return Err(unknown_attribute(&other.name));
        }

        let inputs = mapping.inputs.as_ref().unwrap_or(&data_inputs).clone();
        if let Some(position) = inputs.iter().find(|&&it| it >= node.inputs.len()) {
            return Err(unmapped(format!("it has no input {position}")));
        }
        let outputs =
            mapping.outputs.clone().unwrap_or_else(|| (0..contract.outputs.len()).collect());
        if outputs.len() != node.outputs.len() {
            return Err(unmapped(format!(
                "it has {} outputs, not {}",
                node.outputs.len(),
                outputs.len()
            )));
        }
        if mapping.frames.is_some() {
            return Err(unmapped(
                "`frames` is for a pillar scatter with a `dense_shape`".to_owned(),
            ));
        }
        let drops_an_input = data_inputs.iter().any(|it| !inputs.contains(it));
        Ok(Self { node, mapping, operator, attributes, inputs, outputs, drops_an_input })
    }

    /// Whether both write the same call, as two orders do for one tensor given twice.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let call = |it: &Self| {
            let inputs: Vec<Option<ValueId>> =
                it.inputs.iter().map(|&at| it.node.input(at)).collect();
            (
                it.operator.contract.name,
                inputs,
                it.mapping.has_channels_last,
                it.mapping.has_xyz_coords,
            )
        };
        call(self) == call(other)
            && (&self.attributes, &self.outputs) == (&other.attributes, &other.outputs)
    }

    /// What the node's results would be. Declines if its inputs do not fit.
    pub fn results(&self) -> Result<Vec<Fact>, NoPatch> {
        let contract = &self.operator.contract;
        let moved = |fact: &Fact, order: Option<Order>| {
            let mut shape = fact.shape.as_deref().map(<[_]>::to_vec);
            let after_batch =
                shape.as_mut().and_then(|it| it.get_mut(1..)).filter(|it| !it.is_empty());
            match (after_batch, order) {
                (Some(lengths), Some(Order::ChannelsSecond)) => lengths.rotate_right(1),
                (Some(lengths), Some(Order::ChannelsLast)) => lengths.rotate_left(1),
                _ => {}
            }
            Fact::new(fact.element, shape)
        };
        let input =
            |(at, &position)| Some(moved(self.node.operand(position)?, self.input_order(at)));
        let inputs: Vec<_> = self.inputs.iter().enumerate().map(input).collect();
        let attributes = contract.admit(self.attributes.clone()).map_err(|it| it.to_string());
        let results = attributes.and_then(|it| results_by_contract(contract, &it, &inputs));
        let results = results.map_err(|cause| misfit(self.operator, cause))?;
        Ok(self.outputs.iter().map(|&at| moved(&results[at], self.output_order(at))).collect())
    }

    /// Indices are int64 where the mapping says so, or the file declares them so.
    pub fn write(&self, cx: &Context) -> Outcome {
        cx.ignore(&self.mapping.ignored);
        let mut inputs = Vec::new();
        for (at, &position) in self.inputs.iter().enumerate() {
            inputs.push(
                cx.b.input(position)
                    .map(|it| self.arranged(it, self.input_order(at)))
                    .transpose()?,
            );
        }
        let (results, what) = call_with_gaps(self.operator, &inputs, self.attributes.clone(), cx)?;
        let mut outputs = Vec::new();
        for (&at, old) in self.outputs.iter().zip(&cx.outputs) {
            let mut output = self.arranged(results[at], self.output_order(at))?;
            if self.mapping.has_xyz_coords && self.operator.contract.outputs[at].name == COORDS {
                output = as_xyz(output);
            }
            outputs.push(if self.mapping.widens_indices && is_narrow(&output.fact()) {
                output.long()
            } else {
                as_declared(output, *old, cx)
            });
        }
        Ok(Patch::new(outputs, what))
    }

    fn input_order(&self, position: usize) -> Option<Order> {
        let pattern = self.operator.contract.forms.first()?.inputs.get(position)?;
        self.is_moved(pattern).then_some(Order::ChannelsSecond)
    }

    fn output_order(&self, position: usize) -> Option<Order> {
        let pattern = self.operator.contract.forms.first()?.outputs.get(position)?;
        self.is_moved(pattern).then_some(Order::ChannelsLast)
    }

    fn is_moved(&self, pattern: &[Extent]) -> bool {
        self.mapping.has_channels_last && has_channels_second(pattern)
    }

    fn arranged<'b>(&self, x: Expr<'b>, order: Option<Order>) -> Result<Expr<'b>, NoPatch> {
        let Some(order) = order else { return Ok(x) };
        let form = self.operator.contract.forms.first();
        let rank =
            x.fact().rank().or_else(|| form?.rank(0).filter(|_| order == Order::ChannelsSecond));
        let rank = rank
            .filter(|&rank| rank > 2)
            .ok_or_else(|| unmapped("its channels cannot be found".to_owned()))?;
        Ok(match order {
            Order::ChannelsSecond => x.moved(rank - 1, 1, rank),
            Order::ChannelsLast => x.moved(1, rank - 1, rank),
        })
    }
}

/// Where a tensor's channels are moved to.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    ChannelsSecond,
    ChannelsLast,
}

/// Coordinates that are z, y, x along their last axis, as x, y, z.
pub fn as_xyz(coords: Expr) -> Expr {
    coords.gather(
        coords.fact().rank().map_or(-1, |rank| rank as i64 - 1),
        coords.builder.ints(&[2, 1, 0]),
    )
}

fn is_narrow(fact: &Fact) -> bool {
    fact.element == Some(Element::Int32)
}

/// Whether the file declares an output as int64 that the operator gives as int32.
pub fn is_declared_wider(fact: &Fact, output: Option<ValueId>, cx: &Context) -> bool {
    is_narrow(fact) && output.is_some_and(|it| cx.b.declared(it).element == Some(Element::Int64))
}

pub fn as_declared<'b>(result: Expr<'b>, output: Option<ValueId>, cx: &Context) -> Expr<'b> {
    if is_declared_wider(&result.fact(), output, cx) { result.long() } else { result }
}

fn from_attribute<'a>(
    node: &InferredNode,
    declared: &Attribute,
    name: &'a str,
    understood: &mut Vec<&'a str>,
) -> Result<Value, NoPatch> {
    understood.push(name);
    let attribute =
        node.attribute(name).ok_or_else(|| unmapped(format!("it has no attribute `{name}`")))?;
    let value =
        attribute.to_contract().or_else(|| Some(declared.kind.choice(node.text(name)?)?.into()));
    value.ok_or_else(|| unmapped(format!("its `{name}` is not {}", declared.kind)))
}

fn from_input(node: &InferredNode, position: usize) -> Option<Value> {
    let input = node.operand(position)?;
    let floats = || Some(Value::Floats(input.floats()?.into_iter().map(|it| it as f32).collect()));
    input.ints().map(|values| Value::Ints(values.into())).or_else(floats)
}

fn unmapped(cause: String) -> NoPatch {
    declined(
        cause,
        "Say with --map how it spells the operator: `trtmend fix --help` lists the settings.",
    )
}
