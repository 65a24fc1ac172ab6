//! PointNet++'s choice of centres.

use super::{B, POINTS, POINTS_SHAPE};
use crate::Extent::Derived;
use crate::{Attribute, Element, Form, Kind, LARGEST_INT, Operator, Output, OutputElement, Value};

/// The gap that every point starts with.
pub const FIRST_GAP: f32 = 1e10;

/// A point is near the origin if its squared length is below this. The float32 is just above 0.001.
pub const NEAR_ORIGIN: f32 = 1e-3;

pub static SAMPLES: Attribute = Attribute {
    name: "samples",
    doc: "How many points to pick.",
    kind: Kind::Int(1..=LARGEST_INT),
    default: None,
};

pub static SKIP_NEAR_ORIGIN: Attribute = Attribute {
    name: "skip_near_origin",
    doc: "Whether points with `x*x + y*y + z*z <= 0.001` are passed over, as in pointnet2_ops and \
          torch-points-kernels. mmcv, OpenPCDet and PyTorch3D skip none.",
    kind: Kind::FLAG,
    default: Some(Value::Int(0)),
};

pub static OPERATOR: Operator = Operator {
    name: "FurthestPointSample",
    summary: "Picks points one by one, each the furthest from those before it.",
    definition: "\
The first pick is point 0, skipped or not. Each point has a gap, which starts at 1e10 as in the CUDA
extensions, and becomes its squared distance to a pick whenever that is less. The next pick is the
point with the widest gap. A squared distance is `(dx*dx + dy*dy) + dz*dz`, each step rounded to
float32.

Ties go to the lowest index. The CUDA extensions break them by their reduction tree, so they may
pick another of several equally far points, and differ from there on.

Once every distinct point is picked, the first that is not skipped repeats. With no points, or only
skipped ones, every index is 0. A point with a NaN or infinite coordinate keeps its first gap, so it
is picked again and again.",
    attributes: &[&SAMPLES, &SKIP_NEAR_ORIGIN],
    inputs: &[POINTS],
    outputs: &[Output {
        name: "indices",
        doc: "The picks, in order.",
        element: OutputElement::Always(Element::Int32),
    }],
    forms: &[Form {
        inputs: &[POINTS_SHAPE],
        outputs: &[&[B, Derived("samples", |attributes| attributes.int(&SAMPLES))]],
    }],
    conflict: |_, _| None,
};
