//! The parts of a formula that work along axes.

use super::Expr;
use crate::graph::{Attribute, Element};

impl<'b> Expr<'b> {
    /// Any of the Reduce operators.
    pub fn reduce(self, op: &str, axes: &[i64], keeps_axes: bool) -> Self {
        let moved = if op == "ReduceSum" { 13 } else { 18 };
        self.along(op, axes, moved, [Attribute::new("keepdims", i64::from(keeps_axes))])
    }

    pub fn sum(self, axis: i64) -> Self {
        self.reduce("ReduceSum", &[axis], false)
    }

    pub fn product(self, axis: i64) -> Self {
        self.reduce("ReduceProd", &[axis], false)
    }

    pub fn largest(self, axis: i64) -> Self {
        self.reduce("ReduceMax", &[axis], false)
    }

    /// Whether any bool along `axis` is true.
    pub fn any(self, axis: i64) -> Self {
        self.cast(Element::Float).sum(axis).greater(0.0)
    }

    pub fn all(self, axis: i64) -> Self {
        !(!self).any(axis)
    }

    /// How many of the bools up to and including each are true, as int32.
    pub fn running_count(self, axis: i64) -> Self {
        self.cast(Element::Int32).binary("CumSum", axis)
    }

    /// The `count` least along `axis` in ascending order, and where they are. Which of several
    /// equal values' places is given is up to the runtime.
    pub fn least(self, axis: i64, count: Self) -> [Self; 2] {
        self.builder.require_opset(11);
        let attributes = [Attribute::new("axis", axis), Attribute::new("largest", 0)];
        self.builder.op_with_outputs("TopK", &[self, count], attributes)
    }
}
