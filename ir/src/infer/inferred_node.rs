use std::ops::Deref;

use super::{Dim, Fact, Facts};
use crate::graph::{Element, Node, ValueId};

/// A node with what is known about its inputs and outputs.
pub struct InferredNode<'a> {
    pub node: &'a Node,
    operands: Vec<Option<Fact>>,
    results: Vec<Option<Fact>>,
}

impl Deref for InferredNode<'_> {
    type Target = Node;

    fn deref(&self) -> &Node {
        self.node
    }
}

impl<'a> InferredNode<'a> {
    pub fn new(node: &'a Node, facts: &Facts) -> Self {
        Self::looking_up(node, |value| facts.get(value).clone())
    }

    pub fn looking_up(node: &'a Node, fact: impl Fn(ValueId) -> Fact) -> Self {
        let of = |values: &[Option<ValueId>]| values.iter().map(|value| value.map(&fact)).collect();
        Self { node, operands: of(&node.inputs), results: of(&node.outputs) }
    }

    /// A node that is not in the graph yet.
    pub fn with_operands(node: &'a Node, operands: impl Iterator<Item = Fact>) -> Self {
        Self { node, operands: operands.map(Some).collect(), results: Vec::new() }
    }

    /// The input at `position`; `None` if it is omitted.
    pub fn operand(&self, position: usize) -> Option<&Fact> {
        self.operands.get(position)?.as_ref()
    }

    /// The inputs that are not omitted.
    pub fn operands(&self) -> impl Iterator<Item = &Fact> {
        self.operands.iter().flatten()
    }

    pub fn result(&self, position: usize) -> Option<&Fact> {
        self.results.get(position)?.as_ref()
    }

    /// The outputs that are not omitted.
    pub fn results(&self) -> impl Iterator<Item = &Fact> {
        self.results.iter().flatten()
    }

    pub fn element(&self, position: usize) -> Option<Element> {
        self.operand(position)?.element
    }

    pub fn shape(&self, position: usize) -> Option<&[Dim]> {
        self.operand(position)?.shape.as_deref()
    }

    pub fn rank(&self, position: usize) -> Option<usize> {
        self.operand(position)?.rank()
    }

    /// The `axis` attribute, counted from the front of the first input.
    pub fn axis(&self, default: i64) -> Option<usize> {
        axis_from_front(self.node.int("axis").unwrap_or(default), self.rank(0)?)
    }

    /// A list that older opsets give as the attribute `name` and newer ones as an input.
    pub fn list(&self, name: &str, position: usize) -> List {
        match (self.node.ints(name), self.operand(position)) {
            (Some(values), _) => List::Known(values.to_vec()),
            (None, Some(fact)) => fact.ints().map_or(List::Unknown, List::Known),
            (None, None) => List::Omitted,
        }
    }
}

/// An optional list of integers.
#[derive(Debug, PartialEq)]
pub enum List {
    Omitted,
    Known(Vec<i64>),
    Unknown,
}

impl List {
    pub fn known(self) -> Option<Vec<i64>> {
        if let Self::Known(values) = self { Some(values) } else { None }
    }

    /// The values, or `default` if the list is omitted.
    pub fn or(self, default: impl IntoIterator<Item = i64>) -> Option<Vec<i64>> {
        if self == Self::Omitted { Some(default.into_iter().collect()) } else { self.known() }
    }
}

/// `None` if `axis` is not one of `rank` axes.
pub fn axis_from_front(axis: i64, rank: usize) -> Option<usize> {
    let axis = if axis < 0 { axis + rank as i64 } else { axis };
    usize::try_from(axis).ok().filter(|&axis| axis < rank)
}

/// `None` if an axis is out of range or listed twice.
pub fn axes_from_front(axes: &[i64], rank: usize) -> Option<Vec<usize>> {
    let axes: Vec<_> =
        axes.iter().map(|&axis| axis_from_front(axis, rank)).collect::<Option<_>>()?;
    (0..axes.len()).all(|it| !axes[..it].contains(&axes[it])).then_some(axes)
}
