use trtmend_sdk::{Builder, Expr, Operands};

use super::Settings;
use super::kernel::EPSILON;
use crate::common::bilinear::corners;
use crate::scatter_reduce::{Reduction, reduce_into};

pub fn write<'b>(b: &'b Builder, call: &Operands<'b>) -> Vec<Expr<'b>> {
    let [input, flow, metric] = call.inputs();
    let Settings { mode, guard } = call.attributes();
    let [batch, channels, height, width] = [0, 1, 2, 3].map(|axis| input.length(axis));
    let (metric, pixels) = (metric.float(), batch * height * width);
    let ones = b.floats(&[1.0]).expand(metric.shape());
    let weights = b.choose(mode, [ones, ones, metric, metric.unary("Exp")]);
    let rows = b.join(1, &[input.float() * weights, weights]).transpose(&[0, 2, 3, 1]).flatten(3);

    let position = [(0, width.range()), (1, height.range().unsqueeze(&[1]))]
        .map(|(entry, own)| flow.float().gather(1, b.scalar(entry)) + own.float());
    let (corners, first) =
        (corners(position, [width, height]), (batch.range() * height * width).spread(0, 3));
    let targets =
        corners.each_ref().map(|it| b.select(it.is_inside, first + it.pixel, pixels).ravel());
    let shares = corners.map(|it| rows * it.weight.flatten(3));
    let (zeros, add) = (b.floats(&[0.0]).expand(rows.shape()), b.scalar(Reduction::Add as i64));
    let totals = reduce_into(b, zeros, b.concat(&targets), b.concat(&shares), add);

    let (sums, total) = (totals.before(1, channels), totals.gather(1, channels));
    let raised = b.select(total.less(EPSILON), EPSILON, total);
    let means =
        sums / b.choose(guard, [total + EPSILON, b.select(total.equal(0.0), 1.0, total), raised]);
    let output =
        b.choose(mode, [sums, means, means, means]).shaped(&[batch, height, width, channels]);
    vec![output.transpose(&[0, 3, 1, 2]).cast_like(input)]
}
