//! The parts of a formula that must take care because an axis may be empty.

use super::Expr;
use crate::graph::{Attribute, Element};
use crate::infer::Dim;

impl Expr<'_> {
    /// In this shape, where a length of 0 is an empty axis. A -1 needs all other lengths positive.
    ///
    /// To ONNX's Reshape, 0 means "as the input has it", unless it has opset 14's `allowzero`.
    pub fn reshape(self, shape: Self) -> Self {
        let b = self.builder;
        let plain = |input, shape| b.op("Reshape", &[input, shape], []);
        let lengths = shape.fact().integers();
        let is_positive = |length: &Dim| length.is_at_least(1);
        let is_plain = |length: &Dim| is_positive(length) || length.is(-1);
        if lengths.as_ref().is_some_and(|lengths| lengths.iter().all(is_plain)) {
            return plain(self, shape);
        }
        let own = self.fact().shape;
        let is_copied =
            |axis, length| own.as_ref().is_some_and(|own| own.get(axis) == Some(length));
        let is_safe = own.as_ref().is_some_and(|own| own.iter().all(is_positive))
            || lengths.as_ref().is_some_and(|lengths| {
                lengths.iter().enumerate().all(|(axis, it)| is_plain(it) || is_copied(axis, it))
            });
        if b.has_allowzero.get() && (b.opset() >= 14 || !is_safe) {
            b.require_opset(14);
            return b.op("Reshape", &[self, shape], [Attribute::new("allowzero", 1)]);
        }
        if is_safe {
            return plain(self, shape);
        }
        if let Some(lengths) =
            lengths.filter(|it| it.iter().filter(|it| !is_positive(it)).count() == 1)
        {
            let spelled = |(axis, length)| {
                if is_positive(length) { shape.element(axis) } else { b.ints(&[-1]) }
            };
            return plain(
                self,
                b.concat(&lengths.iter().enumerate().map(spelled).collect::<Vec<_>>()),
            );
        }
        // The input first gets an empty axis wherever `shape` has one, so that copying is right.
        // TensorRT 7 cannot expand bool.
        let is_bool = self.fact().element == Some(Element::Bool);
        let (input, leading) = (if is_bool { self.widened() } else { self }, shape.part(0, 0, -1));
        let filled = b.concat(&[b.select(leading.equal(0), 1, leading), b.ints(&[-1])]);
        let output = plain(plain(input, filled).expand(b.concat(&[leading, b.ints(&[1])])), shape);
        if is_bool { output.cast(Element::Bool) } else { output }
    }

    /// Whether `axis` is not seen to have an element.
    pub fn may_be_empty(self, axis: usize) -> bool {
        !self.fact().shape.is_some_and(|it| it.get(axis).is_some_and(|it| it.is_at_least(1)))
    }

    /// With one more slice at the end of `axis`, of `rank`, that is filled with `filler`.
    pub fn with_spare(self, (axis, rank): (usize, usize), filler: Self) -> Self {
        let b = self.builder;
        let mut lengths = self.lengths(rank);
        lengths[axis] = b.ints(&[1]);
        b.join(axis as i64, &[self, filler.expand(b.concat(&lengths))])
    }

    /// A zero of this value's type, which may be bool.
    pub fn zero(self) -> Self {
        self.builder.scalar(0.0).cast_like(self)
    }

    /// The slices at `sources` along `axis`, of `rank`, and `filler` for those outside it.
    pub fn gather_or(self, (axis, rank): (usize, usize), sources: Self, filler: Self) -> Self {
        let (b, length) = (self.builder, self.length(axis));
        if self.may_be_empty(axis) {
            let sources = b.select(sources.is_index_within(length), sources, length);
            return self.with_spare((axis, rank), filler).gather(axis as i64, sources);
        }
        let nearest = sources.clamp(0, length - 1);
        let is_inside = nearest.equal(sources).spread(axis, rank);
        b.select(is_inside, self.gather(axis as i64, nearest), filler)
    }

    /// Cut off, or continued with zeros, so that `axis` of `rank` has `length`.
    pub fn fitted(self, (axis, rank): (usize, usize), length: Self) -> Self {
        let own = self.length(axis);
        if (own - length).fact().int() == Some(0) {
            return self;
        }
        self.with_spare((axis, rank), self.zero()).gather(axis as i64, length.range().min(own))
    }
}
