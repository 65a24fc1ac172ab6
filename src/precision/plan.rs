//! Chooses the nodes that become narrow.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use trtmend_contract::OutputElement;
use trtmend_ir::error::{Error, Result};
use trtmend_ir::graph::{Element, Model, Node, Tensor, ValueId, source};
use trtmend_ir::infer::Facts;

use super::flow::{Flow, Need, read_values};
use super::kinds::{Kind, kind_of, size_of, terms_of_product};
use crate::engine::{Narrowing, WideNodes};
use crate::options::Options;

pub const LARGEST_FLOAT16: f32 = 65504.0;
pub const LEAST_NORMAL_FLOAT16: f32 = 1.0 / 16384.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Why {
    Asked,
    Inexact,
    MeasuredRange,
    Needed(Need),
    Constant,
    Quantized,
    Delicate,
    NoGain,
}

impl Why {
    fn clause(self) -> &'static str {
        match self {
            Self::Asked => "--keep-float32 names them",
            Self::Inexact => "the error would pass the tolerance",
            Self::MeasuredRange => "their values leave float16's range on your inputs",
            Self::Needed(Need::Geometry) => "they compute coordinates, distances, grids or boxes",
            Self::Needed(Need::Epsilon) => "they add an epsilon, or compute what one guards",
            Self::Needed(Need::Index) => "their results become indices, masks or shapes",
            Self::Constant => "they use a constant that is out of range",
            Self::Quantized => "they belong to a quantized layer",
            Self::Delicate => "they are long sums, powers, normalizations or the like",
            Self::NoGain => "they lie outside the products, or read float32 anyway",
        }
    }
}

pub struct Plan {
    pub element: Element,
    /// The positions of each narrow node's narrow inputs, by its first output.
    pub narrow: FxHashMap<ValueId, Vec<usize>>,
    /// The labels and the multiply-adds of the narrow products.
    pub products: Vec<(String, f64)>,
    wide: BTreeMap<Why, Vec<String>>,
    narrow_share: f64,
}

impl Plan {
    pub fn new(model: &Model, facts: &Facts, options: &Options, element: Element) -> Result<Self> {
        let flow = Flow::of(model, facts, &options.catalog);
        let is_used = |name: &&String| {
            flow.nodes.iter().any(|it| is_named(it, it.label(&model.values), name))
        };
        if let Some(name) = options.keep_float32.iter().find(|it| !is_used(it)) {
            let cause = format!(
                "--keep-float32 names {name:?}, but the fixed model has no such node or operator"
            );
            return Err(Error::InvalidOption(cause));
        }
        let planner = Planner { model, options, element, flow };
        let (forced, flow) = (planner.forced(), &planner.flow);
        let is_product = |it: &&&Node| terms_of_product(&flow.inferred(it)).is_some();
        let factors = flow.nodes.iter().filter(is_product).flat_map(|it| read_values(it));
        let before_products = flow.sources(factors.map(|it| (it, ())), |_| false);
        let (read_wide, trips) = (planner.read_wide(&forced), planner.trips());

        let mut plan = Self {
            element,
            narrow: FxHashMap::default(),
            products: Vec::new(),
            wide: BTreeMap::new(),
            narrow_share: 0.0,
        };
        let (mut narrowed, mut costs) = (FxHashSet::default(), [0.0; 2]);
        for (&node, first) in flow.nodes.iter().filter_map(|it| Some((it, it.defined().next()?))) {
            let (label, positions) = (node.label(&model.values), planner.narrowable_inputs(node));
            let computed = || {
                positions
                    .iter()
                    .filter_map(|&it| node.input(it))
                    .filter(|&it| facts.get(it).constant().is_none())
            };
            let (any, all) = (
                computed().any(|it| narrowed.contains(&it)),
                computed().all(|it| narrowed.contains(&it)),
            );
            let is_between = node.defined().any(|it| before_products.contains_key(&it));
            let like = planner.typing_input(node);
            let refusal = forced.get(&first).copied().or(match kind_of(&flow.inferred(node)) {
                _ if positions.is_empty() => Some(Why::Delicate),
                Kind::Product => None,
                _ if like.is_some() => {
                    like.is_none_or(|it| !narrowed.contains(&it)).then_some(Why::NoGain)
                }
                Kind::Selection
                    if any && (all || !node.defined().any(|it| read_wide.contains(&it))) =>
                {
                    None
                }
                Kind::Arithmetic if any && all && is_between => None,
                Kind::Delicate if any => Some(Why::Delicate),
                _ => Some(Why::NoGain),
            });

            let results: f64 =
                facts.get(first).shape.as_deref().unwrap_or_default().iter().map(size_of).product();
            let cost = terms_of_product(&flow.inferred(node))
                .map(|it| it * results * trips.get(&first).unwrap_or(&1.0));
            let is_float32 = |it| facts.get(it).element == Some(Element::Float);
            let is_narrow =
                refusal.is_none() || facts.get(first).element.and_then(Element::bits) == Some(16);
            costs[usize::from(is_narrow)] += cost.unwrap_or(0.0);
            match refusal {
                None => {
                    // A plugin's inputs need not agree, so a Cast would only cost time.
                    let is_kept = |at: &usize| {
                        cost.is_some()
                            || like.is_none()
                            || node.input(*at).is_some_and(|it| narrowed.contains(&it))
                    };
                    plan.narrow.insert(first, positions.iter().copied().filter(is_kept).collect());
                    plan.products.extend(cost.map(|it| (label.to_owned(), it)));
                    narrowed.extend(node.defined().filter(|&it| is_float32(it)));
                }
                Some(why) if is_float32(first) && facts.get(first).constant().is_none() => {
                    plan.wide.entry(why).or_default().push(label.to_owned());
                }
                Some(_) => {}
            }
        }
        plan.narrow_share = costs[1] / (costs[0] + costs[1]).max(1.0);
        Ok(plan)
    }

    pub fn summary(self, options: &Options) -> Narrowing {
        Narrowing {
            element: self.element.to_string(),
            narrow_share: self.narrow_share,
            has_changed: !self.narrow.is_empty(),
            wide: self
                .wide
                .into_iter()
                .map(|(why, nodes)| WideNodes { why: why.clause(), nodes })
                .collect(),
            error: options.measured.as_ref().map(|it| it.error),
        }
    }
}

/// The nodes that a rule has made are named after the one that they replace, with a `/` and more.
fn is_named(node: &Node, label: &str, name: &str) -> bool {
    let name = name.trim();
    match name.strip_suffix('*') {
        Some(start) => label.starts_with(start),
        None => {
            node.op.eq_ignore_ascii_case(name)
                || label.strip_prefix(name).is_some_and(|it| it.is_empty() || it.starts_with('/'))
        }
    }
}

struct Planner<'a> {
    model: &'a Model,
    options: &'a Options,
    element: Element,
    flow: Flow<'a>,
}

impl<'a> Planner<'a> {
    /// The nodes that must stay float32 whatever their neighbours do, by their first outputs.
    fn forced(&self) -> FxHashMap<ValueId, Why> {
        let (flow, options) = (&self.flow, self.options);
        let (needs, mut huge, mut forced) =
            (flow.needs(), FxHashSet::default(), FxHashMap::default());
        for &node in &flow.nodes {
            let label = node.label(&self.model.values);
            let peaks: Vec<_> = read_values(node).filter_map(|it| self.peak_of(it)).collect();
            let is_huge = peaks.iter().any(|&it| it > LARGEST_FLOAT16)
                || read_values(node).any(|it| huge.contains(&it))
                || node.op == "ConstantOfShape"
                    && self.element == Element::Float16
                    && peak(&node.filler()) > Some(LARGEST_FLOAT16);
            if is_huge
                && !matches!(
                    node.standard_op(),
                    "Clip" | "Exp" | "Max" | "Min" | "Sigmoid" | "Softmax" | "Tanh"
                )
                && !flow.is_layer(node)
            {
                huge.extend(node.defined().filter(|&it| flow.is_float(it)));
            }
            // A bias or a mean may well be next to nothing.
            let is_tiny = (node.op == "Mul" || node.op == "Div" || flow.is_layer(node))
                && read_values(node)
                    .take(2)
                    .filter_map(|it| self.peak_of(it))
                    .any(|it| it > 0.0 && it < LEAST_NORMAL_FLOAT16);
            let is_quantized = |value| {
                let (_, maker) =
                    source(value, &["Flatten", "Reshape", "Transpose"], |it| flow.producer(it));
                maker.is_some_and(|it| it.op.ends_with("DequantizeLinear"))
            };
            let measured = options.measured.as_ref();
            let need =
                node.defined().find_map(|it| needs.get(&it)).filter(|_| !flow.is_layer(node));
            let reasons = [
                options
                    .keep_float32
                    .iter()
                    .any(|it| is_named(node, label, it))
                    .then_some(Why::Asked),
                measured.filter(|it| it.inexact.contains(label)).map(|_| Why::Inexact),
                measured.filter(|it| it.out_of_range.contains(label)).map(|_| Why::MeasuredRange),
                need.map(|&it| Why::Needed(it)),
                (is_huge || is_tiny).then_some(Why::Constant),
                read_values(node).any(is_quantized).then_some(Why::Quantized),
            ];
            forced.extend(node.defined().next().zip(reasons.into_iter().flatten().next()));
        }
        forced
    }

    /// Of a constant, if its range matters.
    fn peak_of(&self, value: ValueId) -> Option<f32> {
        peak(self.flow.facts.get(value).constant().filter(|_| self.element == Element::Float16)?)
    }

    /// The values that something reads in float32, however they are made.
    fn read_wide(&self, forced: &FxHashMap<ValueId, Why>) -> FxHashSet<ValueId> {
        let mut wide: FxHashSet<_> = self.model.graph.outputs.iter().copied().collect();
        self.flow
            .nodes
            .iter()
            .flat_map(|it| it.subgraphs())
            .for_each(|it| wide.extend(&it.outputs));
        for &node in self.flow.nodes.iter().rev() {
            let is_free = node.defined().all(|it| !forced.contains_key(&it));
            let takes_narrow = match kind_of(&self.flow.inferred(node)) {
                Kind::Product => is_free,
                Kind::Selection => is_free && node.defined().all(|it| !wide.contains(&it)),
                _ => false,
            };
            wide.extend(read_values(node).filter(|_| !takes_narrow));
        }
        wide
    }

    /// How often each node in a Loop runs, by its first output, as far as that is known.
    fn trips(&self) -> FxHashMap<ValueId, f64> {
        let mut trips = FxHashMap::default();
        for node in self.flow.nodes.iter().filter(|it| it.standard_op() == "Loop") {
            let count = node
                .input(0)
                .and_then(|it| self.flow.facts.get(it).integers()?.first().map(size_of));
            node.subgraphs().for_each(|body| {
                body.walk(&mut |inner| {
                    inner
                        .defined()
                        .take(1)
                        .for_each(|it| *trips.entry(it).or_insert(1.0) *= count.unwrap_or(1.0));
                })
            });
        }
        trips
    }

    /// The float32 inputs that would be narrow with the node. There are none if it cannot be.
    fn narrowable_inputs(&self, node: &Node) -> Vec<usize> {
        let element = |at: usize| self.flow.facts.get(node.input(at)?).element;
        let may_narrow = |&at: &usize| match self.options.catalog.operator_of(node) {
            Some(it) => {
                self.element == Element::Float16
                    && it.contract.inputs.get(at).is_some_and(|it| it.may_narrow)
            }
            None => node.domain.is_empty() && (node.op != "Resize" || at == 0),
        };
        let are_known =
            (0..node.inputs.len()).all(|at| node.input(at).is_none() || element(at).is_some());
        let makes_float32 =
            node.defined().any(|it| self.flow.facts.get(it).element == Some(Element::Float));
        let all = (0..node.inputs.len()).filter(|_| are_known && makes_float32);
        all.filter(|&at| element(at) == Some(Element::Float)).filter(may_narrow).collect()
    }

    /// For a plugin, the input whose type its result has.
    fn typing_input(&self, node: &Node) -> Option<ValueId> {
        match self.options.catalog.operator_of(node)?.contract.outputs {
            [only] if let OutputElement::LikeInput(at) = only.element => {
                node.input(at).filter(|_| self.narrowable_inputs(node).contains(&at))
            }
            _ => None,
        }
    }
}

/// The size of the largest finite element.
fn peak(tensor: &Tensor) -> Option<f32> {
    Some(tensor.float32s()?.filter(|it| it.is_finite()).fold(0.0, |most, it| it.abs().max(most)))
}
