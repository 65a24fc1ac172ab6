//! The parts of a formula that work along axes.

use super::Expr;
use crate::graph::{Attribute, Element};
use crate::infer::FAR;

impl<'b> Expr<'b> {
    /// Any of the Reduce operators.
    pub fn reduce(self, op: &str, axes: &[i64], keeps_axes: bool) -> Self {
        let moved = if op == "ReduceSum" { 13 } else { 18 };
        self.along(op, axes, moved, [Attribute::new("keepdims", i64::from(keeps_axes))])
    }

    pub fn sum(self, axis: i64) -> Self {
        self.reduce("ReduceSum", &[axis], false)
    }

    /// The sums along `axis`, with every bit of an int64. ONNX Runtime adds those in float64.
    pub fn exact_sum(self, axis: i64) -> Self {
        const HALF: i64 = 1 << 30;
        match self.fact().element {
            Some(Element::Int64) => (self / HALF).sum(axis) * HALF + self.remainder(HALF).sum(axis),
            _ => self.sum(axis),
        }
    }

    pub fn product(self, axis: i64) -> Self {
        self.reduce("ReduceProd", &[axis], false)
    }

    pub fn largest(self, axis: i64) -> Self {
        self.reduce("ReduceMax", &[axis], false)
    }

    /// The means along `axes`, which stay.
    pub fn mean(self, axes: &[i64]) -> Self {
        self.reduce("ReduceMean", axes, true)
    }

    /// Where the first of the largest along `axis` is. The axis stays.
    pub fn place_of_largest(self, axis: i64) -> Self {
        self.builder.require_opset(11);
        self.builder.op("ArgMax", &[self], [Attribute::new("axis", axis)])
    }

    /// Softmax or LogSoftmax along the last axis, which every opset defines alike.
    pub fn softmax(self, op: &str) -> Self {
        self.builder.require_opset(11);
        self.builder.op(op, &[self], [Attribute::new("axis", -1)])
    }

    /// Each element along `axis`, of `rank`, combined with all before it, in log2(length) steps.
    pub fn running(self, axis: usize, rank: usize, combine: impl Fn(Self, Self) -> Self) -> Self {
        let b = self.builder;
        let (length, positions) = (self.length(axis), self.length(axis).range());
        let step = |totals: Self, reach: Self| {
            let earlier = totals.gather(axis as i64, (positions - reach).max(0));
            b.select(positions.less(reach).spread(axis, rank), totals, combine(earlier, totals))
        };
        if let Some(length) = length.fact().int() {
            let reaches = (0..63).map(|it| 1 << it).take_while(|&reach: &i64| reach < length);
            return reaches.map(|reach| b.scalar(reach)).fold(self, step);
        }
        let trip = |_, [totals, reach]: [Self; 2]| ([step(totals, reach), reach * 2], []);
        b.repeat(length.digits_below(2), [self, b.scalar(1)], trip).0[0]
    }

    /// How many digits the numbers below this one need, as a scalar of at least 1.
    pub fn digits_below(self, radix: i64) -> Self {
        // Lengths fit 32 bits, and older TensorRT has no more.
        let powers =
            (1..).map_while(|exponent| radix.checked_pow(exponent).filter(|&it| it <= FAR));
        self.builder.ints(&powers.collect::<Vec<_>>()).less(self).long().sum(0) + 1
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
