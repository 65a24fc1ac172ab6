use trtmend_sdk::ir::graph::Element::Int32;
use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use crate::common::boxes::{Boxes, is_no_more, share};
use crate::common::distances::padded;

/// Each trip keeps the best box that is left, and takes away the scores of those that it drops.
pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [boxes, scores] = call.inputs();
    let Settings { threshold, max_boxes, circle } = call.attributes();
    // One more box, which is no candidate, gives ArgMax an element and the Loop a trip.
    let (one, most) = (b.ints(&[1]), max_boxes.unsqueeze(&[0]));
    let boxes = Boxes::new(b, padded(b, boxes, one)).map(|it| it.unsqueeze(&[1]));
    let spare = b.floats(&[f32::NEG_INFINITY]).expand(b.concat(&[scores.length(0), one]));
    let scores = b.join(1, &[scores.float(), spare]).unsqueeze(&[1]);
    let scores = b.select(scores.greater(f32::NEG_INFINITY), scores, f32::NEG_INFINITY);
    let (positions, trips) = (scores.length(2).range(), scores.length(2).min(most));

    let (_, [picks]) = b.repeat(trips.item(), [scores], |_, [scores]| {
        let place = scores.place_of_largest(2);
        let best = boxes.map(|it| it.gather_elements(2, place));
        let overlap = best.overlap(boxes);
        let iou = share(overlap, best.area() + boxes.area() - overlap);
        let [dx, dy] = [0, 1].map(|axis| best.centre[axis] - boxes.centre[axis]);
        let dropped = [iou.greater(threshold), is_no_more(dx * dx + dy * dy, threshold)];
        let others = b.choose(circle, dropped.map(|it| b.select(it, f32::NEG_INFINITY, scores)));
        let pick = b.select(scores.gather_elements(2, place).greater(f32::NEG_INFINITY), place, -1);
        ([b.select(positions.equal(place), f32::NEG_INFINITY, others)], [pick.squeeze(&[1, 2])])
    });
    let none = b.ints(&[-1]).expand(b.concat(&[scores.length(0), one]));
    let picks = b.join(1, &[picks.transpose(&[1, 0]), none]);
    let count = picks.greater(-1).cast(Int32).sum(1);
    vec![picks.gather(1, most.range().min(trips)).cast(Int32), count]
}
