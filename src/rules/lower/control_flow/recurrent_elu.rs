use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Origin, Outcome, Patch, Phase, Releases,
    Restriction, Rule,
};
use crate::rules::lower::RECURRENT;

pub static RULE: Rule = Rule {
    about: About {
        name: "recurrent-elu",
        grade: Grade::ChangesRounding,
        why: "The builder fails on an Elu between two recurrent layers, as EnCodec has.",
        doc: "\
An Elu that follows an RNN, a GRU or an LSTM becomes Exp and Where, whether or not another one follows.",
    },
    phase: Phase::Lower,
    repairs: &[ELU_AFTER_RECURRENCE],
    apply,
};

const ELU_AFTER_RECURRENCE: Restriction = Restriction {
    name: "elu-after-recurrence",
    ops: &["Elu"],
    applies: |cx| cx.input(0).is_some_and(|input| RECURRENCE.reaches(input, cx)),
    harm: Harm::Doubtful,
    releases: Releases::All,
    evidence: Evidence::Run,
    example: EXAMPLE,
};

/// What `check` reports. It goes away with the Elu.
pub const ELU_BETWEEN_RECURRENCES: Restriction = Restriction {
    name: "elu-between-recurrences",
    ops: RECURRENT,
    applies: |cx| cx.input(0).is_some_and(|input| ELU.reaches(input, cx)),
    harm: Harm::Rejected {
        cause: "an Elu lies between it and an earlier recurrent layer",
        remedy: "Write the Elu with Exp and Where.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: EXAMPLE,
};

const EXAMPLE: Example = Example {
    opset: 17,
    graph: r"
g (float[3, 1, 2] x) => (float[3, 1, 1, 2] y)
<int64[1] direction = {1}, float[1, 8, 2] w = {1, 0, 0, 1, 1, 1, 0, 1, 1, 0, 1, 1, 0, 1, -1, 0}> {
    first = LSTM <hidden_size = 2> (x, w, w)
    steps = Squeeze(first, direction)
    between = Elu(steps)
    y = LSTM <hidden_size = 2> (between, w, w)
}",
};

static RECURRENCE: Origin = Origin {
    is: |_, node, _| node.is_some_and(|node| RECURRENT.contains(&node.standard_op())),
    carries: |_, node, _| !matches!(node.standard_op(), "Shape" | "Size"),
};

static ELU: Origin = Origin {
    is: |value, node, cx| {
        node.is_some_and(|node| node.standard_op() == "Elu") && RECURRENCE.reaches(value, cx)
    },
    carries: RECURRENCE.carries,
};

fn apply(cx: &Context) -> Outcome {
    let input = cx.required(0)?;
    let (x, alpha) = (input.widened(), cx.float("alpha").unwrap_or(1.0));
    let below = (x.unary("Exp") - x.literal(1.0)) * x.literal(alpha.into());
    let result = cx.b.select(x.less(x.literal(0.0)), below, x).cast_like(input);
    Ok(Patch::new([result], "became Exp and Where"))
}
