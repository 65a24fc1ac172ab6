//! A cost volume with the activation that flow networks put after it.

use trtmend_sdk::contract::Contract;
use trtmend_sdk::launch::Plan;
use trtmend_sdk::{Builder, Expr, Operands, Operator};

use crate::correlation;

correlation::settings! {
    /// What each result is multiplied by.
    scale: f32 = 1.0, in f32::MIN..=f32::MAX;
    /// What one that is then negative is multiplied by.
    negative_slope: f32 = 0.1, in f32::MIN..=f32::MAX;
}

pub static OPERATOR: Operator = Operator::new(CONTRACT, fallback).plan(PLAN).known_as(KNOWN_AS);

const KNOWN_AS: &str = "`Correlation` and the LeakyReLU after it in PWC-Net and FlowNetC";

const CONTRACT: Contract = Contract {
    name: "LeakyCorrelation",
    summary: "`Correlation`, scaled, and then LeakyRelu.",
    definition: "The output is `LeakyRelu(scale * Correlation(first, second), negative_slope)`. The rule `activated-correlation` writes this operator.",
    attributes: Settings::DECLARED,
    ..correlation::CONTRACT
};

fn fallback<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let ([first, second], Settings { scale, negative_slope, .. }) =
        (call.inputs(), call.attributes());
    let scaled = correlation::fallback::volume(b, [first.float(), second], call) * scale;
    vec![b.select(scaled.less(0.0), scaled * negative_slope, scaled).cast_like(first)]
}

static PLAN: Plan = Plan::new(&[&correlation::kernel::MODULE], |call, stream| {
    let Settings { scale, negative_slope, .. } = call.attributes();
    correlation::launch::correlate(call, [scale, negative_slope], stream)
});
