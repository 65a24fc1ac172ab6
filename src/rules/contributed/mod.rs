//! Operators of other domains, written in standard ones.

use super::Family;

pub static FAMILY: Family = Family { rules: &[], unrepaired: &[] };
