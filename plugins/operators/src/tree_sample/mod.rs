//! Furthest point sampling through a shared tree.

use trtmend_sdk::Operator;
use trtmend_sdk::contract::{Contract, Form};

use crate::common::points::{POINTS, POINTS_SHAPE};
use crate::common::tree;
use crate::furthest_point_sample::{CONTRACT as ALONE, COST, fallback, launch};

pub static OPERATOR: Operator =
    Operator::new(CONTRACT, |b, call| fallback::picks(b, call.inputs::<2>()[0], call))
        .plan(launch::PLAN)
        .cost(COST);

const CONTRACT: Contract = Contract {
    name: "TreeSample",
    summary: "`FurthestPointSample` of a cloud whose tree is already built.",
    definition: "The result is that of `FurthestPointSample`. The rule `shared-tree` writes this operator.",
    inputs: &[POINTS, tree::INPUT],
    forms: &[Form::new(&[POINTS_SHAPE, tree::SHAPE], ALONE.forms[0].outputs)],
    ..ALONE
};
