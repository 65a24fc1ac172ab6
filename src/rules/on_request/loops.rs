use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Graph;

use super::spelling;
use crate::engine::NoPatch::NotMine;
use crate::engine::{Context, NoPatch, Outcome, Patch, axis_of, mine_if, rank_of};
use crate::rules::lower::control_flow::Repetition;

spelling! {
    RULE, "short-loop", Exact, apply,
    "The builder fails on this Loop or Scan, or on what it holds.",
    "It is unrolled, if it always runs the same number of times, at most 256, and that makes at most
100,000 nodes."
}

fn apply(cx: &Context) -> Outcome {
    let body = cx.graph("body").filter(|it| it.is_movable()).ok_or(NotMine)?;
    let outputs = match cx.standard_op() {
        "Loop" => {
            let repetition = Repetition::of(cx, cx.b)?;
            let trips = repetition.fixed_trips().filter(|&it| Repetition::is_short(body, it));
            repetition.unrolled(trips.ok_or(NotMine)?)
        }
        "Scan" if cx.opset >= 9 => scanned(cx, body)?,
        _ => return Err(NotMine),
    };
    Ok(Patch::new(outputs, "was unrolled"))
}

fn scanned<'b>(cx: &Context<'b>, body: &Graph) -> Result<Vec<Expr<'b>>, NoPatch> {
    let b = cx.b;
    let mut carried: Vec<_> =
        (0..cx.inputs.len()).map(|it| cx.required(it)).collect::<Result<_, _>>()?;
    let states = carried.len().checked_sub(cx.count("num_scan_inputs")? as usize).ok_or(NotMine)?;
    mine_if(body.inputs.len() == carried.len() && body.outputs.len() >= states)?;
    let entry =
        |name, position| cx.ints(name).and_then(|it| it.get(position)).copied().unwrap_or(0);
    let mut sequences = Vec::new();
    for (position, whole) in carried.split_off(states).into_iter().enumerate() {
        let axis = axis_of(entry("scan_input_axes", position), rank_of(whole)?)?;
        sequences.push((whole, axis, entry("scan_input_directions", position) != 0));
    }
    let trips = sequences.iter().find_map(|(whole, axis, _)| whole.length(*axis).fact().int());
    let trips = trips.filter(|&it| Repetition::is_short(body, it)).ok_or(NotMine)?;

    let mut rows = Vec::new();
    for trip in 0..trips {
        carried.extend(sequences.iter().map(|&(whole, axis, is_backwards)| {
            whole.gather(axis as i64, b.scalar(if is_backwards { trips - 1 - trip } else { trip }))
        }));
        carried = b.inline(body, &carried);
        rows.push(carried.split_off(states));
    }
    for position in 0..body.outputs.len() - states {
        let mut pieces: Vec<_> = rows.iter().map(|row| row[position]).collect();
        if entry("scan_output_directions", position) != 0 {
            pieces.reverse();
        }
        carried.push(b.stack(entry("scan_output_axes", position), &pieces));
    }
    Ok(carried)
}
