//! The parts of a formula that move elements, and compute nothing from them.

use super::{Builder, Expr};
use crate::graph::Attribute;
use crate::infer::{Dim, FAR, axis_from_front};

impl Builder<'_> {
    /// The product of these vectors of one element.
    pub fn volume<'b>(&'b self, lengths: &[Expr<'b>]) -> Expr<'b> {
        lengths
            .iter()
            .copied()
            .reduce(|product, it| product * it)
            .unwrap_or_else(|| self.ints(&[1]))
    }

    /// Joins tensors of one shape along a new axis.
    pub fn stack<'b>(&'b self, axis: i64, parts: &[Expr<'b>]) -> Expr<'b> {
        self.join(axis, &parts.iter().map(|part| part.unsqueeze(&[axis])).collect::<Vec<_>>())
    }

    /// Joins tensors along their first axis.
    pub fn concat<'b>(&'b self, parts: &[Expr<'b>]) -> Expr<'b> {
        self.join(0, parts)
    }

    pub fn join<'b>(&'b self, axis: i64, parts: &[Expr<'b>]) -> Expr<'b> {
        // TensorRT-RTX may never finish building a Concat with an empty constant.
        let is_empty = |part: &Expr| {
            let length =
                || Some(part.fact().shape?.get(axis_from_front(axis, part.fact().rank()?)?)?.is(0));
            length().unwrap_or(false)
        };
        let filled: Vec<_> = parts.iter().copied().filter(|part| !is_empty(part)).collect();
        self.op(
            "Concat",
            if filled.is_empty() { parts } else { &filled },
            [Attribute::new("axis", axis)],
        )
    }
}

impl<'b> Expr<'b> {
    pub fn shape(self) -> Self {
        self.unary("Shape")
    }

    /// The length of one axis, as a vector of one element.
    pub fn length(self, axis: usize) -> Self {
        let known = self.fact().shape.and_then(|shape| shape.get(axis).and_then(Dim::known));
        known.map_or_else(|| self.shape().element(axis), |length| self.builder.ints(&[length]))
    }

    /// The length of each of the first `rank` axes, each as a vector of one element.
    pub fn lengths(self, rank: usize) -> Vec<Self> {
        (0..rank).map(|axis| self.length(axis)).collect()
    }

    /// Each position on one axis, shaped to broadcast over the first `rank` axes.
    pub fn positions(self, axis: usize, rank: usize) -> Self {
        self.length(axis).range().spread(axis, rank)
    }

    /// This in the place of `axis` of a tensor of `rank` axes, to broadcast over the others.
    pub fn spread(self, axis: usize, rank: usize) -> Self {
        let own = self.fact().rank().unwrap_or(1) as i64;
        self.unsqueeze(&(own..own + rank as i64 - axis as i64 - 1).collect::<Vec<_>>())
    }

    /// One element of a vector, as a vector.
    pub fn element(self, position: usize) -> Self {
        self.gather(0, self.builder.ints(&[position as i64]))
    }

    pub fn gather(self, axis: i64, indices: Self) -> Self {
        self.builder.op("Gather", &[self, indices], [Attribute::new("axis", axis)])
    }

    /// For each of `indices`, the element at that place along `axis` and at its own on the others.
    pub fn gather_elements(self, axis: i64, indices: Self) -> Self {
        self.builder.op("GatherElements", &[self, indices], [Attribute::new("axis", axis)])
    }

    /// This vector, with each of `values` at its place. Of several for one place, any may win.
    ///
    /// TensorRT's ScatterElements would refuse more values than the vector has elements.
    pub fn place(self, places: Self, values: Self) -> Self {
        self.builder.op("ScatterND", &[self, places.unsqueeze(&[-1]), values], [])
    }

    /// `start..end` along `axis`, where the bounds are vectors of one element.
    pub fn slice(self, axis: i64, start: Self, end: Self) -> Self {
        self.builder.require_opset(11);
        self.builder.op("Slice", &[self, start, end, self.builder.ints(&[axis])], [])
    }

    /// Every `step`th of `start..end` along `axis`.
    pub fn strided(self, axis: i64, start: Self, end: Self, step: i64) -> Self {
        let b = self.builder;
        b.require_opset(11);
        b.op("Slice", &[self, start, end, b.ints(&[axis]), b.ints(&[step])], [])
    }

    pub fn reversed(self, axis: i64) -> Self {
        self.strided(axis, self.builder.ints(&[-1]), self.builder.ints(&[-FAR]), -1)
    }

    /// With so many `filler`s before and after `axis`, of `rank`. The counts are vectors of one element.
    pub fn padded(
        self,
        (axis, rank): (usize, usize),
        [before, after]: [Self; 2],
        filler: f64,
    ) -> Self {
        let b = self.builder;
        if [before, after].iter().all(|count| count.fact().int() == Some(0)) {
            return self;
        }
        let mut pads = vec![b.ints(&[0]); 2 * rank];
        (pads[axis], pads[rank + axis]) = (before, after);
        b.require_opset(11);
        b.op("Pad", &[self, b.concat(&pads), self.literal(filler)], [])
    }

    /// With axis `from` of `rank` moved to `to`.
    pub fn moved(self, from: usize, to: usize, rank: usize) -> Self {
        let mut order: Vec<_> = (0..rank as i64).filter(|&axis| axis != from as i64).collect();
        order.insert(to, from as i64);
        if from == to { self } else { self.transpose(&order) }
    }

    /// All elements, as a vector.
    pub fn ravel(self) -> Self {
        match self.fact().rank() {
            Some(1) => self,
            _ => self.reshape(self.builder.ints(&[-1])),
        }
    }

    /// The only element, as a scalar.
    pub fn item(self) -> Self {
        match self.fact().rank() {
            Some(0) => self,
            _ => self.ravel().squeeze(&[0]),
        }
    }

    /// In the shape that these vectors make up.
    pub fn shaped(self, lengths: &[Self]) -> Self {
        self.reshape(self.builder.concat(lengths))
    }

    /// `start..end` along `axis`.
    pub fn part(self, axis: i64, start: i64, end: i64) -> Self {
        self.slice(axis, self.builder.ints(&[start]), self.builder.ints(&[end]))
    }

    /// `..end` along `axis`, where `end` is a vector of one element.
    pub fn before(self, axis: i64, end: Self) -> Self {
        self.slice(axis, self.builder.ints(&[0]), end)
    }

    /// `start..` along `axis`, where `start` is a vector of one element.
    pub fn onwards(self, axis: i64, start: Self) -> Self {
        self.slice(axis, start, self.builder.ints(&[FAR]))
    }

    /// `0, 1, ..., self - 1`, for a vector of one element.
    pub fn range(self) -> Self {
        let [start, step] = [0, 1].map(|value| self.builder.scalar(value));
        self.builder.op("Range", &[start, self.squeeze(&[0]), step], [])
    }

    pub fn squeeze(self, axes: &[i64]) -> Self {
        if axes.is_empty() { self } else { self.along("Squeeze", axes, 13, []) }
    }

    pub fn unsqueeze(self, axes: &[i64]) -> Self {
        if axes.is_empty() { self } else { self.along("Unsqueeze", axes, 13, []) }
    }

    pub fn transpose(self, permutation: &[i64]) -> Self {
        self.builder.op("Transpose", &[self], [Attribute::new("perm", permutation)])
    }

    /// A matrix whose rows are the axes before `axis`.
    pub fn flatten(self, axis: i64) -> Self {
        self.builder.op("Flatten", &[self], [Attribute::new("axis", axis)])
    }

    pub fn expand(self, shape: Self) -> Self {
        self.binary("Expand", shape)
    }

    /// An operator whose `axes` are an attribute before the opset `moved`, and an input from then on.
    pub(super) fn along(
        self,
        op: &str,
        axes: &[i64],
        moved: i64,
        attributes: impl IntoIterator<Item = Attribute>,
    ) -> Self {
        let b = self.builder;
        if axes.iter().any(|&axis| axis < 0) {
            b.require_opset(11);
        }
        if b.opset() >= moved {
            return b.op(op, &[self, b.ints(axes)], attributes);
        }
        b.op(op, &[self], attributes.into_iter().chain([Attribute::new("axes", axes)]))
    }
}
