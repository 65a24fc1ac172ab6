//! Values in a formula, and what is computed from them element by element.

use std::ops::{Add, Div, Mul, Neg, Not, Sub};

use super::Builder;
use crate::graph::{Attribute, Element, Number, Tensor, ValueId};
use crate::infer::Fact;

/// A value in a formula. Each method adds a node in the form that the builder's opset has.
#[derive(Clone, Copy)]
pub struct Expr<'b> {
    pub builder: &'b Builder<'b>,
    pub id: ValueId,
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

impl Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary("Neg")
    }
}

impl Not for Expr<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary("Not")
    }
}

impl<'b> Expr<'b> {
    pub fn fact(self) -> Fact {
        self.builder.fact(self.id)
    }

    /// Whether this is not known to have another type than `element`.
    pub fn may_be(self, element: Element) -> bool {
        self.fact().element.is_none_or(|found| found == element)
    }

    /// Any operator of one input and no attributes.
    pub fn unary(self, op: &str) -> Self {
        self.builder.op(op, &[self], [])
    }

    /// Any operator of two inputs and no attributes.
    pub fn binary(self, op: &str, other: impl Operand<'b>) -> Self {
        self.builder.op(op, &[self, other.expr(self.builder)], [])
    }

    /// A scalar of this value's type.
    pub fn literal(self, value: f64) -> Self {
        let of_type = |element: Element| {
            let number =
                if element.is_float() { Number::Float(value) } else { Number::Int(value as i64) };
            Tensor::new(element, &[], [number])
        };
        match self.fact().element.and_then(of_type) {
            Some(tensor) => self.builder.constant(tensor),
            None => self.builder.scalar(value as f32).cast_like(self),
        }
    }

    pub fn abs(self) -> Self {
        self.unary("Abs")
    }

    pub fn floor(self) -> Self {
        self.unary("Floor")
    }

    pub fn min(self, other: impl Operand<'b>) -> Self {
        self.extreme("Min", other)
    }

    pub fn max(self, other: impl Operand<'b>) -> Self {
        self.extreme("Max", other)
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

    pub fn or(self, other: Self) -> Self {
        self.binary("Or", other)
    }

    pub fn at_least(self, other: impl Operand<'b>) -> Self {
        !self.less(other)
    }

    pub fn at_most(self, other: impl Operand<'b>) -> Self {
        !self.greater(other)
    }

    /// This, but no less than `least` and no more than `most`.
    pub fn clamp(self, least: impl Operand<'b>, most: impl Operand<'b>) -> Self {
        self.max(least).min(most)
    }

    /// Whether an int64 lies in `0..length`.
    pub fn is_index_within(self, length: Self) -> Self {
        self.greater(-1).and(self.less(length))
    }

    /// An int64 index into an axis of `length`, on which negative ones count from the end.
    pub fn counted_from_front(self, length: Self) -> Self {
        self + self.builder.select(self.less(0), length, 0)
    }

    /// The remainder of an integer, with that integer's sign.
    pub fn remainder(self, divisor: impl Operand<'b>) -> Self {
        let divisor = divisor.expr(self.builder);
        self - self / divisor * divisor
    }

    /// The remainder of any integer, with the divisor's sign.
    pub fn modulo(self, divisor: impl Operand<'b>) -> Self {
        self.binary("Mod", divisor)
    }

    pub fn matmul(self, other: Self) -> Self {
        self.binary("MatMul", other)
    }

    /// This plus `other`, if there is one.
    pub fn plus(self, other: Option<Self>) -> Self {
        other.map_or(self, |other| self + other)
    }

    /// The same numbers in a type that every runtime compares, selects and gathers.
    pub fn widened(self) -> Self {
        use Element::*;
        match self.fact().element {
            Some(Bool | Int8 | Uint8 | Int16 | Uint16) => self.cast(Int32),
            Some(Uint32) => self.cast(Int64),
            Some(Float16 | Bfloat16) => self.cast(Float),
            _ => self,
        }
    }

    pub fn float(self) -> Self {
        self.cast(Element::Float)
    }

    pub fn long(self) -> Self {
        self.cast(Element::Int64)
    }

    pub fn cast(self, to: Element) -> Self {
        if self.fact().element == Some(to) {
            return self;
        }
        self.builder.op("Cast", &[self], [Attribute::new("to", to as i64)])
    }

    pub fn cast_like(self, other: Self) -> Self {
        other.fact().element.map_or_else(|| self.binary("CastLike", other), |it| self.cast(it))
    }

    fn extreme(self, op: &str, other: impl Operand<'b>) -> Self {
        if self.fact().element.is_some_and(Element::is_integer) {
            self.builder.require_opset(12);
        }
        self.binary(op, other)
    }
}
