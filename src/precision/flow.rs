//! Follows floats back from the places that need all their digits.

use rustc_hash::{FxHashMap, FxHashSet};
use trtmend_ir::graph::{Element, Model, Node, ValueId};
use trtmend_ir::infer::{Facts, InferredNode};

use super::kinds::terms_of_product;
use crate::catalog::Catalog;

/// Why a value needs float32. Of several reasons, the first is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Geometry,
    Epsilon,
    Index,
}

/// Below float16's least normal number, and a little more.
const LARGEST_EPSILON: f64 = 1e-4;
/// A product of so few terms turns or projects points.
const MOST_COORDINATES: f64 = 4.0;

pub struct Flow<'a> {
    /// Those of subgraphs too, each after what it reads.
    pub nodes: Vec<&'a Node>,
    pub facts: &'a Facts,
    catalog: &'a Catalog,
    producers: FxHashMap<ValueId, &'a Node>,
    /// What each value stands for that enters or leaves a subgraph.
    links: FxHashMap<ValueId, Vec<ValueId>>,
    /// The constants, what is computed from them alone, and slices of those.
    weights: FxHashSet<ValueId>,
}

impl<'a> Flow<'a> {
    pub fn of(model: &'a Model, facts: &'a Facts, catalog: &'a Catalog) -> Self {
        let (mut nodes, mut links) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        model.graph.walk(&mut |node| nodes.push(node));
        for (node, body) in
            nodes.iter().flat_map(|&node| node.subgraphs().map(move |it| (node, it)))
        {
            // A Loop's body has the condition before its results, and the trip's number before that.
            let skipped = usize::from(node.op == "Loop");
            let results = || body.outputs.iter().skip(skipped).map(|&it| Some(it));
            let inputs = || body.inputs.iter().map(|&it| Some(it));
            let pairs = (node.outputs.iter().copied().zip(results()))
                .chain(
                    node.outputs
                        .iter()
                        .copied()
                        .zip(node.inputs.iter().skip(2).copied())
                        .filter(|_| skipped > 0),
                )
                .chain(inputs().zip(node.inputs.iter().copied()))
                .chain(inputs().skip(2 * skipped).zip(results()));
            for (value, source) in pairs.filter_map(|(value, source)| value.zip(source)) {
                links.entry(value).or_default().push(source);
            }
        }
        let producers =
            nodes.iter().flat_map(|&node| node.defined().map(move |it| (it, node))).collect();
        let mut weights = FxHashSet::default();
        for node in nodes.iter().filter(|it| !it.has_subgraphs()) {
            let is_constant = |it: &ValueId| facts.get(*it).constant().is_some();
            weights.extend(read_values(node).filter(is_constant));
            let count = if node.op == "Gather" { 1 } else { usize::MAX };
            if read_values(node).take(count).all(|it| weights.contains(&it)) {
                weights.extend(node.defined());
            }
        }
        Self { nodes, facts, catalog, producers, links, weights }
    }

    pub fn inferred(&self, node: &'a Node) -> InferredNode<'a> {
        InferredNode::new(node, self.facts)
    }

    pub fn producer(&self, value: ValueId) -> Option<&'a Node> {
        self.producers.get(&value).copied()
    }

    pub fn is_float(&self, value: ValueId) -> bool {
        self.facts.get(value).element.is_none_or(|it| it.is_float() || it == Element::Bfloat16)
    }

    /// All floats that `ends` are computed from, each with the mark of the first that leads to it.
    /// A node for which `stops` holds is not looked behind.
    pub fn sources<T: Copy>(
        &self,
        ends: impl IntoIterator<Item = (ValueId, T)>,
        stops: impl Fn(&'a Node) -> bool,
    ) -> FxHashMap<ValueId, T> {
        let mut marks = FxHashMap::default();
        for (end, mark) in ends {
            let mut left = vec![end];
            while let Some(value) = left.pop() {
                if self.is_float(value) && !marks.contains_key(&value) {
                    marks.insert(value, mark);
                    left.extend(self.links.get(&value).into_iter().flatten());
                    let node = self.producer(value).filter(|it| !it.has_subgraphs() && !stops(it));
                    left.extend(node.into_iter().flat_map(read_values));
                }
            }
        }
        marks
    }

    /// Traced back to the nearest product of features.
    pub fn needs(&self) -> FxHashMap<ValueId, Need> {
        let mut ends: Vec<_> = self.nodes.iter().flat_map(|node| self.own_needs(node)).collect();
        ends.sort_by_key(|it| it.1);
        self.sources(ends, |node| self.is_layer(node))
    }

    /// Whether the node is a product with weights, and not one of points or of distances.
    pub fn is_layer(&self, node: &'a Node) -> bool {
        let has_weights = || read_values(node).any(|it| self.weights.contains(&it));
        terms_of_product(&self.inferred(node)).is_some_and(|terms| {
            !matches!(node.standard_op(), "MatMul" | "Einsum")
                || terms > MOST_COORDINATES && has_weights()
        })
    }

    pub fn own_needs(&self, node: &'a Node) -> Vec<(ValueId, Need)> {
        let at = |positions: &[usize], need| {
            positions.iter().filter_map(|&it| Some((node.input(it)?, need))).collect()
        };
        if let Some(operator) = self.catalog.operator_of(node) {
            let positions =
                operator.contract.inputs.iter().enumerate().filter(|it| it.1.keeps_its_digits());
            return at(&positions.map(|it| it.0).collect::<Vec<_>>(), Need::Geometry);
        }
        match node.standard_op() {
            "GridSample" | "MaxRoiPool" | "RoiAlign" => at(&[1], Need::Geometry),
            "DeformConv" => at(&[2], Need::Geometry),
            "NonMaxSuppression" => at(&[0, 1], Need::Geometry),
            _ if node.op.contains("NMS") => at(&[0, 1], Need::Geometry),
            "Ceil" | "Floor" | "Mod" | "Range" | "Round" => at(&[0, 1, 2], Need::Index),
            "Resize" => at(&[1, 2], Need::Index),
            "Add" | "Clip" | "Max" if self.has_epsilon(node) => {
                node.defined().map(|it| (it, Need::Epsilon)).collect()
            }
            "IsInf" | "IsNaN" | "QuantizeLinear" | "Shape" | "Size" => Vec::new(),
            _ if !node.has_subgraphs() && node.defined().any(|it| !self.is_float(it)) => {
                read_values(node).map(|it| (it, Need::Index)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// In a narrow type, an added 0 is taken for what is left of one.
    fn has_epsilon(&self, node: &Node) -> bool {
        read_values(node).map(|it| self.facts.get(it)).any(|fact| match fact.floats().as_deref() {
            Some(&[0.0]) => node.op == "Add" && fact.element == Some(Element::Float16),
            Some(&[number]) => number.abs() < LARGEST_EPSILON,
            _ => false,
        })
    }
}

/// The inputs whose elements matter.
pub fn read_values(node: &Node) -> impl Iterator<Item = ValueId> + '_ {
    let count = match node.standard_op() {
        "EyeLike" | "RandomNormalLike" | "RandomUniformLike" | "Shape" | "Size" => 0,
        "CastLike" => 1,
        _ => usize::MAX,
    };
    node.inputs.iter().take(count).flatten().copied()
}
