//! PointNet++'s feature propagation.

use super::{B, C, FEATURES, M, N};
use crate::Extent::Fixed;
use crate::{Element, Form, Input, Operator, Output, OutputElement};

pub static OPERATOR: Operator = Operator {
    name: "ThreeInterpolate",
    summary: "A weighted sum of three neighbours' features, as in PointNet++.",
    definition: "\
`output[b, c, m]` is the sum over `j` of `weights[b, m, j] * features[b, c, indices[b, m, j]]`.
The weights are used as they are, not normalized. Sums are taken in float32.

An index outside `0 <= index < N`, a negative one included, reads a feature of 0.",
    attributes: &[],
    inputs: &[
        FEATURES,
        Input { name: "indices", doc: "Each query's three points.", elements: Element::INDICES },
        Input { name: "weights", doc: "The weight of each of those.", elements: Element::FLOATS },
    ],
    outputs: &[Output {
        name: "output",
        doc: "The features of M queries.",
        element: OutputElement::LikeInput(0),
    }],
    forms: &[Form {
        inputs: &[&[B, C, N], &[B, M, Fixed(3)], &[B, M, Fixed(3)]],
        outputs: &[&[B, C, M]],
    }],
    conflict: |_, _| None,
};
