use std::ops::{Add, Div, Mul, Sub};

use super::Builder;
use crate::graph::{Attribute, Element, Node, Tensor, ValueId};
use crate::infer::{Dim, Fact, Site};

/// A value in a formula. Each method adds a node in the form that the builder's opset has.
#[derive(Clone, Copy)]
pub struct Expr<'b> {
    pub(super) builder: &'b Builder<'b>,
    pub id: ValueId,
}

impl Builder<'_> {
    pub fn site<'n>(&self, node: &'n Node) -> Site<'n> {
        Site::new(node, &self.facts.borrow())
    }
}

/// An [`Expr`], or a literal: `f32` is a float32 scalar and `i64` an int64 one.
pub trait Operand<'b> {
    fn expr(self, builder: &'b Builder) -> Expr<'b>;
}

impl<'b> Operand<'b> for Expr<'b> {
    fn expr(self, _: &'b Builder) -> Self {
        self
    }
}

impl<'b> Operand<'b> for f32 {
    fn expr(self, builder: &'b Builder) -> Expr<'b> {
        builder.constant(Tensor::float32(&[], &[self]))
    }
}

impl<'b> Operand<'b> for i64 {
    fn expr(self, builder: &'b Builder) -> Expr<'b> {
        builder.constant(Tensor::int64(&[], &[self]))
    }
}

macro_rules! arithmetic {
    ($($op:ident::$method:ident),*) => {$(
        impl<'b, T: Operand<'b>> $op<T> for Expr<'b> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(stringify!($op), other)
            }
        }

        impl<'b> $op<Expr<'b>> for f32 {
            type Output = Expr<'b>;

            fn $method(self, other: Self::Output) -> Self::Output {
                self.expr(other.builder).$method(other)
            }
        }
    )*};
}

arithmetic!(Add::add, Sub::sub, Mul::mul, Div::div);

impl<'b> Expr<'b> {
    pub fn fact(self) -> Fact {
        self.builder.fact(self.id)
    }

    pub fn abs(self) -> Self {
        self.unary("Abs", [])
    }

    pub fn floor(self) -> Self {
        self.unary("Floor", [])
    }

    pub fn min(self, other: impl Operand<'b>) -> Self {
        self.binary("Min", other)
    }

    pub fn max(self, other: impl Operand<'b>) -> Self {
        self.binary("Max", other)
    }

    pub fn equal(self, other: impl Operand<'b>) -> Self {
        self.binary("Equal", other)
    }

    pub fn less(self, other: impl Operand<'b>) -> Self {
        self.binary("Less", other)
    }

    pub fn greater(self, other: impl Operand<'b>) -> Self {
        self.binary("Greater", other)
    }

    pub fn and(self, other: Self) -> Self {
        self.binary("And", other)
    }

    pub fn cast(self, to: Element) -> Self {
        if self.fact().element == Some(to) {
            return self;
        }
        self.unary("Cast", [Attribute::new("to", to as i64)])
    }

    pub fn cast_like(self, other: Self) -> Self {
        let Some(element) = other.fact().element else {
            self.builder.require_opset(15);
            return self.binary("CastLike", other);
        };
        self.cast(element)
    }

    pub fn sum(self, axis: i64) -> Self {
        self.along("ReduceSum", &[axis], [Attribute::new("keepdims", 0)])
    }

    pub fn shape(self) -> Self {
        self.unary("Shape", [])
    }

    /// The length of one axis, as a vector of one element.
    pub fn length(self, axis: usize) -> Self {
        let known = self.fact().shape.and_then(|shape| shape.get(axis).and_then(Dim::known));
        known.map_or_else(|| self.shape().element(axis), |length| self.builder.ints(&[length]))
    }

    /// One element of a vector, as a vector.
    pub fn element(self, position: usize) -> Self {
        self.gather(0, self.builder.ints(&[position as i64]))
    }

    pub fn gather(self, axis: i64, indices: Self) -> Self {
        self.builder.op("Gather", &[self, indices], [Attribute::new("axis", axis)])
    }

    /// `start..end` along `axis`, where the bounds are vectors of one element.
    pub fn slice(self, axis: i64, start: Self, end: Self) -> Self {
        self.builder.require_opset(11);
        self.builder.op("Slice", &[self, start, end, self.builder.ints(&[axis])], [])
    }

    /// `0, 1, ..., self - 1`, for a vector of one element.
    pub fn range(self) -> Self {
        self.builder.require_opset(11);
        let [start, step] = [0, 1].map(|value| value.expr(self.builder));
        self.builder.op("Range", &[start, self.along("Squeeze", &[0], []), step], [])
    }

    pub fn unsqueeze(self, axes: &[i64]) -> Self {
        self.along("Unsqueeze", axes, [])
    }

    pub fn transpose(self, permutation: &[i64]) -> Self {
        self.unary("Transpose", [Attribute::new("perm", permutation)])
    }

    /// A matrix whose rows are the axes before `axis`.
    pub fn flatten(self, axis: i64) -> Self {
        self.unary("Flatten", [Attribute::new("axis", axis)])
    }

    /// From opset 14 on, a length of 0 in `shape` is an empty axis. Before, it copies an axis.
    pub fn reshape(self, shape: Self) -> Self {
        let is_never_zero = |dims: Vec<Dim>| dims.iter().all(|it| it.is_at_least(1) || it.is(-1));
        let is_literal =
            self.builder.opset() >= 14 && !shape.fact().integers().is_some_and(is_never_zero);
        self.builder.op(
            "Reshape",
            &[self, shape],
            is_literal.then(|| Attribute::new("allowzero", 1)),
        )
    }

    pub fn expand(self, shape: Self) -> Self {
        self.builder.require_opset(8);
        self.binary("Expand", shape)
    }

    fn unary(self, op: &str, attributes: impl IntoIterator<Item = Attribute>) -> Self {
        self.builder.op(op, &[self], attributes)
    }

    fn binary(self, op: &str, other: impl Operand<'b>) -> Self {
        self.builder.op(op, &[self, other.expr(self.builder)], [])
    }

    /// One of the operators whose `axes` became an input in opset 13.
    fn along(
        self,
        op: &str,
        axes: &[i64],
        attributes: impl IntoIterator<Item = Attribute>,
    ) -> Self {
        if self.builder.opset() >= 13 {
            return self.builder.op(op, &[self, self.builder.ints(axes)], attributes);
        }
        self.unary(op, attributes.into_iter().chain([Attribute::new("axes", axes)]))
    }
}
