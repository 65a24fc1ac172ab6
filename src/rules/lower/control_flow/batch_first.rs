use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Phase, Releases, Restriction,
    Rule,
};
use crate::rules::lower::RECURRENT;

pub static RULE: Rule = Rule {
    about: About {
        name: "batch-first",
        grade: Grade::Exact,
        why: "TensorRT ignores `layout`, and takes a batch-first sequence as time-first.",
        doc: "An RNN, GRU or LSTM with `layout` 1 gets `layout` 0, and Transposes around it.",
    },
    phase: Phase::Lower,
    repairs: &[RECURRENT_LAYOUT],
    apply,
};

const RECURRENT_LAYOUT: Restriction = Restriction {
    name: "recurrent-layout",
    ops: RECURRENT,
    applies: |cx| cx.flag("layout"),
    harm: Harm::Wrong {
        cause: "TensorRT takes a batch-first sequence as time-first",
        remedy: "Transpose the input and the outputs, and use `layout` 0.",
    },
    releases: Releases::All,
    evidence: Evidence::Read("the parser of TensorRT 10.1"),
    example: Example {
        opset: 17,
        graph: r"
g (float[2, 3, 1] x) => (float[2, 3, 1, 1] y)
<float[1, 1, 1] w = {0.5}> {
    y = RNN <hidden_size = 1, layout = 1> (x, w, w)
}",
    },
};

/// The sequence, and the initial hidden and cell states.
const BATCHED_INPUTS: [usize; 3] = [0, 5, 6];

fn apply(cx: &Context) -> Outcome {
    let b = cx.b;
    let swapped =
        BATCHED_INPUTS.map(|position| Some((position, b.input(position)?.moved(0, 1, 3).id)));
    let outputs = b.edited(|node| {
        node.remove_attribute("layout");
        swapped
            .into_iter()
            .flatten()
            .for_each(|(position, value)| node.inputs[position] = Some(value));
    });
    let restore = |(position, output): (usize, Option<_>)| {
        let output = b.value(output?);
        Some(if position == 0 { output.moved(2, 0, 4) } else { output.moved(1, 0, 3) }.id)
    };
    Ok(Patch::of_values(
        outputs.into_iter().enumerate().map(restore).collect(),
        "now runs time-first, between Transposes",
    ))
}
