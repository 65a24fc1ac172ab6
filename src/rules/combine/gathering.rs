//! The ways in which models take chosen points out of a cloud.

use trtmend_ir::infer::{Dim, RESHAPES};
use trtmend_ir::matching::Term;
use trtmend_operators::group_points;

use super::{Cloud, made_by};
use crate::engine::Context;

/// `source[b, picks[b, m]]`, for each cloud `b` of a batch.
pub struct Gathering<'a> {
    pub source: Cloud,
    pub source_length: Dim,
    /// (B, M), before any reshaping or widening.
    pub picks: Term<'a>,
}

impl<'a> Gathering<'a> {
    /// How `cloud` is made. `any` is any value of the graph.
    pub fn of(cx: &Context, any: Term<'a>, cloud: Cloud) -> Option<Self> {
        let (result, axis) = (any.other(cloud.source), if cloud.is_swapped { 2 } else { 1 });
        let (source, picks) = match made_by(cx, result, &group_points::OPERATOR) {
            Some((_, [source, picks])) => cloud.is_swapped.then_some((source, picks))?,
            None => {
                by_elements(result, axis).or_else(|| by_indexing(result).filter(|_| axis == 1))?
            }
        };
        let (shape, from, picks) = (result.shape()?, source.shape()?, picks.unwrapped());
        let fits = from.len() == 3 && from[0] == shape[0] && from[3 - axis].is(3);
        (fits && *picks.shape()? == [shape[0].clone(), shape[axis].clone()]).then(|| Self {
            source: if cloud.is_swapped { Cloud::of(source).swapped() } else { Cloud::of(source) },
            source_length: from[axis].clone(),
            picks,
        })
    }
}

/// `torch.gather`, with the picks repeated for each coordinate.
fn by_elements(result: Term<'_>, axis: usize) -> Option<(Term<'_>, Term<'_>)> {
    let [source, indices] = result.made_by(&["GatherElements"])?;
    let repeated = Some(indices.unwrapped()).filter(|it| it.shape() == indices.shape())?;
    let [column] = repeated.made_by(&["Expand", "Tile"])?;
    let is_column = column.fact().rank() == Some(3) && column.length(3 - axis)?.is(1);
    (is_column && result.inferred(&["GatherElements"])?.axis(0)? == axis)
        .then_some((source, column))
}

/// `points[batch, picks]`, from either exporter.
fn by_indexing(result: Term<'_>) -> Option<(Term<'_>, Term<'_>)> {
    let (gathered, each) = (result.unwrapped(), result.shape()?.get(..2)?.to_vec());
    let [source, indices] = gathered.made_by(&["Gather", "GatherND"])?;
    let node = gathered.inferred(&["Gather", "GatherND"])?;
    let counts = |rows: Term, step: &Dim| {
        let is_each = rows
            .shape()
            .is_some_and(|it| it.starts_with(&each) && it[2..].iter().all(|it| it.is(1)));
        is_each && (rows.counts_along(0, step) || each[0].is(1) && rows.is_zero())
    };
    if node.op == "GatherND" {
        let ([rows, picks], pairs) =
            (indices.made_by(&["Concat"])?, indices.inferred(&["Concat"])?);
        let is_pairs = pairs.inputs.len() == 2 && pairs.axis(0)? == 2 && pairs.rank(0)? == 3;
        return (is_pairs && !node.flag("batch_dims") && counts(rows, &1.into()))
            .then_some((source, picks));
    }
    let [clouds] = source.made_by(RESHAPES)?;
    let is_flat = node.axis(0)? == 0 && node.rank(0)? == 2 && source.length(1)?.is(3);
    let (is_matrix, step) = (*indices.shape()? == each[..], clouds.length(1)?);
    let is_start = |it: Term| it.fact().rank() == Some(2) && counts(it, &step);
    let [picks, _] = indices.either_way("Add").find(|it| is_start(it[1]))?;
    (is_flat && is_matrix).then_some((clouds, picks))
}
