//! The nearest neighbours through a shared tree.

use trtmend_sdk::contract::{Contract, Form};
use trtmend_sdk::launch::{Plan, Tensor};
use trtmend_sdk::{Builder, Expr, Operands, Operator};

use crate::common::nearest::kernel::Parameters;
use crate::common::points::{POINTS, POINTS_SHAPE, QUERIES, QUERIES_SHAPE};
use crate::common::query_chunks::EVERY_PAIR;
use crate::common::search::Searching;
use crate::common::{NAMESPACE, nearest, tree};
use crate::knn::{self, K_EACH, Settings};

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback).plan(PLAN).cost(EVERY_PAIR);

const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "TreeKnn",
    summary: "`Knn` in a cloud whose tree is already built.",
    definition: "The results are those of `Knn`. The rule `shared-tree` writes this operator, also for `ThreeNN`.",
    attributes: Settings::DECLARED,
    conditions: &[],
    inputs: &[POINTS, QUERIES, tree::INPUT],
    outputs: &knn::outputs(1),
    forms: &[Form::new(&[POINTS_SHAPE, QUERIES_SHAPE, tree::SHAPE], &[K_EACH, K_EACH])],
};

fn fallback<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let ([points, queries, _], Settings { k, squared }) = (call.inputs(), call.attributes());
    knn::fallback::nearest(b, [points, queries], true, k.unsqueeze(&[0]), squared)
}

static PLAN: Plan = Plan::new(nearest::MODULES, |call, stream| {
    let settings: Settings = call.attributes();
    nearest::launch(&searching(&settings, call.inputs), settings.squared, call, stream)
})
.workspace(|attributes, inputs, scratch| searching(&attributes.read(), inputs).workspace(scratch));

fn searching<'a>(settings: &Settings, inputs: &'a [Tensor]) -> Searching<'a, Parameters> {
    Searching {
        tree: inputs.get(2),
        ..nearest::searching(&inputs[0], &inputs[1], settings.k as u32)
    }
}
