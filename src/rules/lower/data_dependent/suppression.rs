//! Greedy non-maximum suppression, for many independent groups of boxes at once.

use trtmend_ir::builder::{Expr, Trip};

/// Every tensor is (groups, candidates) in float32, or broadcasts to that.
pub struct Candidates<'b> {
    /// The least and the most coordinate, on each of two axes.
    pub spans: [[Expr<'b>; 2]; 2],
    pub scores: Expr<'b>,
    pub is_live: Expr<'b>,
    /// A vector. If it is given, a box suppresses only those with its own label.
    pub labels: Option<Expr<'b>>,
    /// What is added to the sides of a box, and to those of an intersection.
    pub margins: [f32; 2],
}

/// The spans of (..., 4) boxes that are two corners in any order, or a centre and a size.
pub fn spans(boxes: Expr, is_centred: bool) -> [[Expr; 2]; 2] {
    let entry = |position: i64| boxes.float().gather(-1, boxes.builder.scalar(position));
    [0, 1].map(|axis| match (entry(axis), entry(axis + 2)) {
        (centre, size) if is_centred => [centre - size * 0.5, centre + size * 0.5],
        (one, other) => [one.min(other), one.max(other)],
    })
}

impl<'b> Candidates<'b> {
    /// The first `slots` picks of each group, best first, and then -1. `overlaps` judges an
    /// intersection over union. Each pick is one trip of a Loop, which ends with the last box.
    pub fn pick(&self, slots: Expr<'b>, overlaps: impl Fn(Expr<'b>) -> Expr<'b>) -> Expr<'b> {
        let (b, shape) = (slots.builder, self.scores.shape());
        let spans = self.spans.map(|span| span.map(|bound| bound.expand(shape)));
        let area = |spans: [[Expr<'b>; 2]; 2], margin: f32| {
            let [width, height] = spans.map(|[least, most]| most - least);
            if margin == 0.0 {
                return width.max(0.0) * height.max(0.0);
            }
            // NVIDIA's plugin takes boxes that do not meet to share one point.
            b.select(
                width.min(height).less(0.0),
                margin * margin,
                (width + margin) * (height + margin),
            )
        };
        let (areas, scores) = (area(spans, self.margins[0]), self.scores.max(f32::MIN));
        let positions = scores.length(1).range();
        let is_any_left = |is_live: Expr<'b>| is_live.ravel().any(0);

        let no_picks = b.scalar(-1).expand(b.concat(&[scores.length(0), slots]));
        let initial = [self.is_live.expand(shape), no_picks];
        let results = b.iterate(
            Some(slots.item()),
            Some(is_any_left(initial[0])),
            &initial,
            |trip, carried| {
                let (is_live, picks) = (carried[0], carried[1]);
                let best = b.select(is_live, scores, f32::NEG_INFINITY).place_of_largest(1);
                let of_best = |it: Expr<'b>| it.gather_elements(1, best);
                let shared = area(
                    spans.map(|[least, most]| [least.max(of_best(least)), most.min(of_best(most))]),
                    self.margins[1],
                );
                let is_near =
                    shared.greater(0.0).and(overlaps(shared / (areas + of_best(areas) - shared)));
                let is_near =
                    self.labels.map_or(is_near, |it| is_near.and(it.equal(it.gather(0, best))));
                let is_written = slots.range().equal(trip).and(is_live.any(1).unsqueeze(&[1]));
                let is_left = is_live.and(!is_near.or(positions.equal(best)));
                let next = vec![is_left, b.select(is_written, best, picks)];
                Trip { continues: Some(is_any_left(is_left)), next, collected: Vec::new() }
            },
        );
        results[1]
    }
}
