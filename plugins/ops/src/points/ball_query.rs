//! PointNet++'s neighbourhoods.

use super::{B, M, POINTS, POINTS_SHAPE, QUERIES, QUERIES_SHAPE};
use crate::Extent::Derived;
use crate::{Attribute, Element, Form, Kind, Operator, Output, OutputElement, Value};

pub const FIRST_HIT: i64 = 0;
pub const MINUS_ONE: i64 = 1;

pub static SAMPLES: Attribute = Attribute {
    name: "samples",
    doc: "How many hits to keep for each query. The limit is that of TensorRT's TopK.",
    kind: Kind::Int(1..=3840),
    default: None,
};

pub static RADIUS: Attribute = Attribute {
    name: "radius",
    doc: "The ball's radius.",
    kind: Kind::Float(0.0..=f32::MAX),
    default: None,
};

pub static MIN_RADIUS: Attribute = Attribute {
    name: "min_radius",
    doc: "Nearer points are no hits, except those at the query itself, as in mmcv.",
    kind: Kind::Float(0.0..=f32::MAX),
    default: Some(Value::Float(0.0)),
};

pub static PADDING: Attribute = Attribute {
    name: "padding",
    doc: "What follows the last hit: the first one, or 0 if there is none, as in pointnet2_ops, \
          OpenPCDet and mmcv; or -1, as in PyTorch3D.",
    kind: Kind::Choice(&["first_hit", "minus_one"]),
    default: Some(Value::Int(FIRST_HIT)),
};

pub static INCLUSIVE: Attribute = Attribute {
    name: "inclusive",
    doc: "Whether a point at exactly `radius` is a hit.",
    kind: Kind::FLAG,
    default: Some(Value::Int(0)),
};

pub static SQUARED: Attribute = Attribute {
    name: "squared",
    doc: "Whether `radius` and `min_radius` are given already squared.",
    kind: Kind::FLAG,
    default: Some(Value::Int(0)),
};

pub static OPERATOR: Operator = Operator {
    name: "BallQuery",
    summary: "The first points, by index, that lie within a radius of each query.",
    definition: "\
A point's squared distance `d2` to a query is `(dx*dx + dy*dy) + dz*dz`. Each step, and the squares
of the radii, are rounded to float32. The point is a hit if `d2 < radius^2`, or `d2 <= radius^2` with
`inclusive`, and also `d2 >= min_radius^2` or `d2 == 0`. A distance that is NaN is no hit.

The result is the first `samples` hits in the order of their indices, not the nearest ones.",
    attributes: &[&SAMPLES, &RADIUS, &MIN_RADIUS, &PADDING, &INCLUSIVE, &SQUARED],
    inputs: &[POINTS, QUERIES],
    outputs: &[Output {
        name: "indices",
        doc: "Each query's hits, then padding.",
        element: OutputElement::Always(Element::Int32),
    }],
    forms: &[Form {
        inputs: &[POINTS_SHAPE, QUERIES_SHAPE],
        outputs: &[&[B, M, Derived("samples", |attributes| attributes.int(&SAMPLES))]],
    }],
    conflict: |_, _| None,
};
