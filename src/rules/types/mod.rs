//! Element types that TensorRT does not compute with.

use super::Family;

pub static FAMILY: Family = Family { rules: &[], unrepaired: &[] };
