//! Looks back from a value to how it is computed.

use std::rc::Rc;

use crate::builder::{Builder, Expr};
use crate::graph::{Element, Node, Number, ValueId};
use crate::infer::{Dim, Fact, InferredNode, RESHAPES, Scalar};

/// The nodes before the one being rewritten.
pub trait Producers {
    /// The node that computes `value`; `None` for an input or an initializer.
    fn producer(&self, value: ValueId) -> Option<&Node>;
}

/// Exporters wrap a value in a handful of nodes at most.
const DEEPEST_WRAPPING: usize = 16;

/// A value before the node being rewritten.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub id: ValueId,
    b: &'a Builder<'a>,
    earlier: &'a dyn Producers,
}

impl<'a> Term<'a> {
    /// The leading inputs of the node being rewritten.
    pub fn inputs_of<const N: usize>(
        node: &Node,
        b: &'a Builder,
        earlier: &'a dyn Producers,
    ) -> Option<[Self; N]> {
        Self { id: node.input(0)?, b, earlier }.leading(node)
    }

    pub fn other(self, id: ValueId) -> Self {
        Self { id, ..self }
    }

    pub fn expr(self) -> Expr<'a> {
        self.b.value(self.id)
    }

    pub fn fact(self) -> Fact {
        self.b.fact(self.id)
    }

    pub fn shape(self) -> Option<Rc<[Dim]>> {
        self.fact().shape
    }

    pub fn length(self, axis: usize) -> Option<Dim> {
        self.shape()?.get(axis).cloned()
    }

    pub fn producer(self) -> Option<&'a Node> {
        self.earlier.producer(self.id).filter(|node| !node.has_references())
    }

    /// The node that computes this, if it is one of `ops`.
    pub fn inferred(self, ops: &[&str]) -> Option<InferredNode<'a>> {
        Some(self.b.inferred(self.producer().filter(|node| ops.contains(&node.standard_op()))?))
    }

    /// The leading inputs of the node that computes this, if it is one of `ops`.
    pub fn made_by<const N: usize>(self, ops: &[&str]) -> Option<[Self; N]> {
        self.leading(self.producer().filter(|node| ops.contains(&node.standard_op()))?)
    }

    /// The two inputs of a commutative operator, in both orders.
    pub fn either_way(self, op: &str) -> impl Iterator<Item = [Self; 2]> {
        let pair =
            self.made_by(&[op]).filter(|_| self.producer().is_some_and(|it| it.inputs.len() == 2));
        pair.into_iter().flat_map(|[left, right]| [[left, right], [right, left]])
    }

    /// The same elements in the same order, before any reshaping or widening.
    pub fn unwrapped(mut self) -> Self {
        while let Some([source]) = self.made_by(RESHAPES).or_else(|| self.lossless_cast()) {
            self = source;
        }
        self
    }

    /// The mask, if this is the positions of its true elements, one to a row.
    pub fn positions_of(self) -> Option<Self> {
        let is_swap = self.inferred(&["Transpose"])?.ints("perm").is_none_or(|perm| perm == [1, 0]);
        let [columns] = self.made_by(&["Transpose"]).filter(|_| is_swap)?;
        let [mask] = columns.made_by(&["NonZero"])?;
        Some(mask)
    }

    /// The value that every element has.
    pub fn fill(self) -> Option<Scalar> {
        self.fill_within(DEEPEST_WRAPPING)
    }

    /// Whether these are one value, or two copies of one filled tensor, as exporters write them.
    pub fn is_same_as(self, other: Self) -> bool {
        self.id == other.id
            || self.shape() == other.shape()
                && self.fill().is_some_and(|it| Some(it) == other.fill())
    }

    pub fn is_zero(self) -> bool {
        match self.fill() {
            Some(Scalar::Int(value)) => value.is(0),
            Some(Scalar::Float(value)) => value.to_bits() == 0,
            None => false,
        }
    }

    /// Whether each element is its own position along `axis`, times `step`.
    pub fn counts_along(self, axis: usize, step: &Dim) -> bool {
        self.counts_within(axis, step, DEEPEST_WRAPPING).unwrap_or(false)
    }

    fn fill_within(self, depth: usize) -> Option<Scalar> {
        let (fact, depth) = (self.fact(), depth.checked_sub(1)?);
        if let Some(mut numbers) = fact.constant().and_then(|it| it.all_numbers()) {
            let first = numbers.next()?;
            return numbers.all(|it| it.is_identical(first)).then(|| first.into());
        }
        if let Some([only]) = fact.scalars().as_deref() {
            return Some(only.clone());
        }
        if let Some(node) = self.inferred(&["ConstantOfShape"]) {
            return Fact::stored(&node.filler()).scalars()?.pop();
        }
        // `torch.ones(n) * 1e10`
        let is_one = |it: Scalar| it == Scalar::Float(1.0) || it == Scalar::Int(1.into());
        if let Some([_, other]) =
            self.either_way("Mul").find(|[it, _]| it.fill_within(depth / 2).is_some_and(is_one))
        {
            return other.fill_within(depth);
        }
        let [source] = self.made_by(&["Expand", "Tile", "Transpose"]).unwrap_or([self.unwrapped()]);
        (source.id != self.id).then(|| source.fill_within(depth))?
    }

    fn counts_within(self, axis: usize, step: &Dim, depth: usize) -> Option<bool> {
        let (fact, shape, depth) = (self.fact(), self.shape()?, depth.checked_sub(1)?);
        let length = shape.get(axis)?;
        if let Some(numbers) = fact.constant().and_then(|it| it.all_numbers()) {
            let (length, inner) = (length.known()?, Dim::product(&shape[axis + 1..]).known()?);
            let expected =
                |offset: i64| (&Dim::from(offset / inner % length) * step).known().map(Number::Int);
            return Some((0..).zip(numbers).all(|(offset, it)| Some(it) == expected(offset)));
        }
        if let Some([start, _, delta]) = self.made_by(&["Range"]) {
            return Some(start.is_zero() && delta.fill()? == Scalar::Int(step.clone()));
        }
        let source = if let Some([source]) = self.made_by(&["Expand", "Tile"]) {
            source
        } else if let Some([source, _]) =
            self.either_way("Mul").find(|[_, it]| it.fill() == Some(Scalar::Int(step.clone())))
        {
            let is_same_shape = source.shape()? == shape;
            return Some(is_same_shape && source.counts_within(axis, &1.into(), depth)?);
        } else {
            // A reshaping keeps the count if this axis is its only long one.
            let source = Some(self.unwrapped()).filter(|source| source.id != self.id)?;
            let own = source.shape()?.iter().position(|it| it == length)?;
            return Some(
                Dim::product(shape.iter()) == *length && source.counts_within(own, step, depth)?,
            );
        };
        let source_shape = source.shape()?;
        let own = (axis + source_shape.len()).checked_sub(shape.len())?;
        Some(source_shape[own] == *length && source.counts_within(own, step, depth)?)
    }

    fn lossless_cast(self) -> Option<[Self; 1]> {
        let [source] = self.made_by(&["Cast"])?;
        let (from, to) = (source.fact().element?, self.fact().element?);
        (from == to || (from, to) == (Element::Int32, Element::Int64)).then_some([source])
    }

    /// The leading inputs of `node`, which is this value's producer or another before it.
    pub fn leading<const N: usize>(self, node: &Node) -> Option<[Self; N]> {
        let inputs = (0..N).map(|position| Some(self.other(node.input(position)?)));
        inputs.collect::<Option<Vec<_>>>()?.try_into().ok()
    }
}
