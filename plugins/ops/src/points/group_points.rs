//! PointNet++'s gathering and grouping.

use super::{B, C, FEATURES, M, N};
use crate::Extent::{self, Named};
use crate::{Element, Form, Input, Operator, Output, OutputElement};

const K: Extent = Named("K");

pub static OPERATOR: Operator = Operator {
    name: "GroupPoints",
    summary: "The features of chosen points: PointNet++'s `gather_points` and `group_points`.",
    definition: "\
`output[b, c, m]` is `features[b, c, indices[b, m]]`, and `output[b, c, m, k]` is
`features[b, c, indices[b, m, k]]`.

An index outside `0 <= index < N`, such as the -1 that pads a `BallQuery`, reads a feature of 0.",
    attributes: &[],
    inputs: &[
        FEATURES,
        Input { name: "indices", doc: "The points to take.", elements: Element::INDICES },
    ],
    outputs: &[Output {
        name: "output",
        doc: "The features of those points.",
        element: OutputElement::LikeInput(0),
    }],
    forms: &[
        Form { inputs: &[&[B, C, N], &[B, M]], outputs: &[&[B, C, M]] },
        Form { inputs: &[&[B, C, N], &[B, M, K]], outputs: &[&[B, C, M, K]] },
    ],
    conflict: |_, _| None,
};
