//! Point operators in plain PyTorch that no rule has recognized.

use trtmend_ir::matching::Term;

use crate::engine::{Check, Context, Finding, Judge};
use crate::rules::idioms::distance_matrix::{is_active, is_matrix};
use crate::rules::idioms::furthest_points::steps_before;

pub static NEAR_MISS: Check = Check {
    name: "near-miss",
    blocks: false,
    doc: "\
An unrolled loop that looks like furthest point sampling, or a sort or TopK that follows from a matrix of
distances, which stays as it is because it differs from our operator. The model is right, but slower or
larger than it could be. This is reported only with `--apply distance-matrix`, as in the Python export.",
    judge: Judge::Node(near_miss),
};

/// A loop is reported at this step alone.
const TELLING_STEP: usize = 8;

/// How many nodes may lie between the distances and their sort.
const FARTHEST: usize = 5;

fn near_miss(cx: &Context) -> Option<Finding> {
    let [input] = cx.terms().filter(|_| is_active(cx))?;
    match cx.standard_op() {
        "ArgMax" if steps_before(input, TELLING_STEP + 1) == TELLING_STEP => Some(Finding::new(
            "it is a step of an unrolled loop that looks like furthest point sampling, but is not ours",
            "Call `trtmend.torch.ops.furthest_point_sample`, or move the loop into a function from a \
             cloud and a count to indices. Its first pick must be point 0 or random.",
        )),
        "TopK" if follows_from_distances(input, FARTHEST) => Some(Finding::new(
            "it searches a matrix of all distances, but not as Knn or BallQuery does",
            "Call `trtmend.torch.ops.knn` or `ball_query`, which need no such matrix.",
        )),
        _ => None,
    }
}

fn follows_from_distances(value: Term, reach: usize) -> bool {
    let inputs = value.producer().filter(|_| reach > 0).into_iter().flat_map(|it| &it.inputs);
    let mut as_large =
        inputs.flatten().map(|&it| value.other(it)).filter(|it| it.shape() == value.shape());
    is_matrix(value) || as_large.any(|it| follows_from_distances(it, reach - 1))
}
