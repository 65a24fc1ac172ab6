//! The tree that several searches of one cloud share.

use trtmend_sdk::contract::{Contract, Element, Form, Output};
use trtmend_sdk::launch::{Call, Plan, Result, Stream};
use trtmend_sdk::{Operator, Sort};

use crate::common::NAMESPACE;
use crate::common::points::{POINTS, POINTS_SHAPE};
use crate::common::tree::{self, FEWEST_POINTS, Planting};

pub static OPERATOR: Operator =
    Operator::new(CONTRACT, |b, call| vec![tree::zeros(b, call.inputs::<1>()[0])]).plan(PLAN);

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "PointTree",
    summary: "A spatial index that lets several searches of one cloud skip most of its points.",
    definition: "\
The result is only for the `tree` input of operators that get the same `points`. It makes them faster, and never
changes what they give. It is all zeros for clouds of fewer than 4,096 points, and without the plugin.",
    attributes: &[],
    conditions: &[],
    inputs: &[POINTS],
    outputs: &[Output::new("tree", "The index, in a form that may change between releases.", Element::Int32)],
    forms: &[Form::new(&[POINTS_SHAPE], &[tree::SHAPE])],
};

static PLAN: Plan =
    Plan::new(&[&tree::kernel::MODULE, Sort::MODULE], launch).workspace(|_, inputs, scratch| {
        // The points stand in for the result, whose place does not matter here.
        match inputs[0].shape[1] >= FEWEST_POINTS.into() {
            true => Planting::within(&inputs[0], &inputs[0], scratch).map(drop),
            false => Ok(()),
        }
    });

fn launch(call: &Call, stream: &Stream) -> Result<()> {
    let ([points], [tree]) = (call.inputs(), call.outputs());
    if points.is_empty() || !Planting::is_built(points, tree) {
        return stream.clear(tree);
    }
    Planting::within(points, tree, &mut call.scratch())?.run(stream).map(drop)
}
