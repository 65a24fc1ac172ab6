//! Tensors that TensorRT cannot hold.

use super::{Check, Problem, Scope};
use crate::graph::Element;
use crate::infer::Site;
use crate::target::MOST_AXES;

pub static UNSUPPORTED_TENSOR: Check = Check {
    name: "unsupported-tensor",
    blocks: true,
    doc: "\
A node reads or writes a tensor with more than 8 axes, or of a type that TensorRT does not have. It
has uint8 only for a model's inputs and outputs, next to a Cast.",
};

pub fn unsupported(site: &Site, _: &Scope) -> Option<Problem> {
    use Element::*;
    let takes_uint8 =
        matches!(site.standard_op(), "Cast" | "CastLike" | "Constant" | "Identity" | "Shape");
    site.operands().chain(site.results()).find_map(|tensor| {
        if tensor.rank() > Some(MOST_AXES) {
            let cause = format!("{tensor} has more than TensorRT's {MOST_AXES} axes");
            return Some(Problem::new(cause, "Merge axes that move together."));
        }
        match tensor.element? {
            Uint8 if takes_uint8 => None,
            element @ (Uint8 | Int16 | Uint16 | Uint32 | Uint64 | String | Complex64
            | Complex128) => Some(Problem::new(
                format!("TensorRT does not compute with {element}"),
                "Use int32 or float32.",
            )),
            _ => None,
        }
    })
}
