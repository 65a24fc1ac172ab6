use trtmend_ir::builder::{Expr, Trip};
use trtmend_ir::graph::Element;

use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, NoPatch, Outcome, Patch, Phase, Releases,
    Restriction, Rule, axis_of, malformed, mine_if, rank_of,
};

pub static RULE: Rule = Rule {
    about: About {
        name: "narrow-scan",
        grade: Grade::Exact,
        why: "TensorRT carries no 8-bit or 16-bit integers through a Scan.",
        doc: "The Scan becomes a Loop, whose values `narrow-integer` then widens.",
    },
    phase: Phase::Lower,
    repairs: &[SCAN_OF_NARROW_INTEGERS],
    apply: |cx| apply(cx),
};

const SCAN_OF_NARROW_INTEGERS: Restriction = Restriction {
    name: "scan-of-narrow-integers",
    ops: &["Scan"],
    applies: |cx| {
        use Element::*;
        let mut tensors = cx.operands().chain(cx.results());
        tensors.any(|it| matches!(it.element, Some(Int8 | Uint8 | Int16 | Uint16)))
    },
    harm: Harm::Rejected {
        cause: "TensorRT does not scan this integer type",
        remedy: "Use int32 or int64.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (uint8[2] first, uint8[3, 2] x) => (uint8[2] y) {
    y = Scan(first, x) <num_scan_inputs = 1, body = b (s, row) => (t) { t = Max(s, row) }>
}",
    },
};

fn apply<'b>(cx: &Context<'b>) -> Outcome {
    // At opset 8 a Scan has a batch axis, and lengths.
    mine_if(cx.opset >= 9)?;
    let b = cx.b;
    let inputs: Vec<_> =
        (0..cx.inputs.len()).map(|it| cx.required(it)).collect::<Result<_, _>>()?;
    let states = inputs.len().checked_sub(cx.count("num_scan_inputs")? as usize);
    let fits = cx.graph("body").zip(states).filter(|&(body, states)| {
        body.is_movable() && body.inputs.len() == inputs.len() && body.outputs.len() >= states
    });
    let (body, states) = fits.ok_or_else(|| malformed("its body does not fit it"))?;
    let (initial, scanned) = inputs.split_at(states);
    let entry =
        |name, position| cx.ints(name).and_then(|it| it.get(position).copied()).unwrap_or(0);

    let in_order = |(position, &whole): (usize, &Expr<'b>)| {
        let rank = rank_of(whole)?;
        let rows =
            whole.widened().moved(axis_of(entry("scan_input_axes", position), rank)?, 0, rank);
        Ok(if entry("scan_input_directions", position) == 0 { rows } else { rows.reversed(0) })
    };
    let rows: Vec<_> = scanned.iter().enumerate().map(in_order).collect::<Result<_, NoPatch>>()?;
    let mut results = b.iterate(Some(rows[0].length(0).item()), None, initial, |trip, carried| {
        let slices = rows.iter().zip(scanned).map(|(rows, &it)| rows.gather(0, trip).cast_like(it));
        let mut next = b.inline(body, &carried.iter().copied().chain(slices).collect::<Vec<_>>());
        let collected = next.split_off(states);
        Trip { continues: None, next, collected }
    });
    for (position, stack) in results[states..].iter_mut().enumerate() {
        let rank = rank_of(*stack)?;
        if entry("scan_output_directions", position) != 0 {
            *stack = stack.reversed(0);
        }
        *stack = stack.moved(0, axis_of(entry("scan_output_axes", position), rank)?, rank);
    }
    Ok(Patch::new(results, "became a Loop"))
}
