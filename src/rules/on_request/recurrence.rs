//! RNN, GRU and LSTM by their definitions.

use trtmend_ir::builder::{Expr, Trip};
use trtmend_ir::graph::Attribute;

use super::spelling;
use crate::engine::NoPatch::NotMine;
use crate::engine::{
    Context, Evidence, Example, Harm, NoPatch, Outcome, Patch, Releases, Restriction, mine_if,
};
use crate::rules::lower::RECURRENT;

spelling! {
    UNROLLED, "short-recurrent-layer", ChangesRounding, |cx| apply(cx, true),
    "The builder fails on this RNN, GRU or LSTM.",
    "Over a static length of at most 32, it becomes the matrix products and gates of each step.",
    repairs: [RECURRENT_OPTIONS, RECURRENT_IN_BRANCH]
}

spelling! {
    AS_LOOP, "recurrent-layer", ChangesRounding, |cx| apply(cx, false),
    "The builder fails on this RNN, GRU or LSTM.",
    "Each direction becomes a Loop of matrix products and gates. Every attribute and input is covered,
and the two directions may differ in their activations.",
    repairs: [RECURRENT_OPTIONS, RECURRENT_IN_BRANCH]
}

const RECURRENT_OPTIONS: Restriction = Restriction {
    name: "recurrent-options",
    ops: RECURRENT,
    applies: |cx| cx.flag("input_forget") || directions_differ(cx),
    harm: Harm::Rejected {
        cause: "TensorRT has no `input_forget`, and one set of activations for both directions",
        remedy: "Export each direction as a node of its own, with separate gates.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2, 1, 1] x) => (float[2, 1, 1, 1] y)
<float[1, 4, 1] w = {1, 2, 3, 4}> {
    y = LSTM <hidden_size = 1, input_forget = 1> (x, w, w)
}",
    },
};

const RECURRENT_IN_BRANCH: Restriction = Restriction {
    name: "recurrent-in-branch",
    ops: RECURRENT,
    applies: |cx| cx.is_in_branch && !cx.needs(0),
    harm: Harm::Rejected {
        cause: "it is inside an If, and only its last state is read",
        remedy: "Run it outside the If.",
    },
    releases: Releases::Rtx,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2, 1, 1] x, bool flag) => (float[1, 1, 1] y)
<float[1, 1, 1] w = {0.5}> {
    y = If(flag) <then_branch = t () => (a) { all, a = RNN <hidden_size = 1> (x, w, w) },
                  else_branch = e () => (b) { b = Identity(w) }>
}",
    },
};

fn directions_differ(cx: &Context) -> bool {
    fn halves_differ<T: PartialEq>(list: &[T]) -> bool {
        let (forward, reverse) = list.split_at(list.len() / 2);
        forward != reverse
    }
    let parameters = ["activation_alpha", "activation_beta"].map(|name| cx.floats(name));
    cx.text("direction") == Some("bidirectional")
        && (cx.texts("activations").is_some_and(|it| halves_differ(&it))
            || parameters.into_iter().flatten().any(halves_differ))
}

const MOST_UNROLLED: i64 = 32;

#[derive(Clone, Copy)]
struct Activation<'a> {
    op: &'a str,
    alpha: f32,
    beta: f32,
}

/// The weights of one direction, ready to multiply rows.
struct Cell<'a, 'b> {
    cx: &'a Context<'b>,
    size: i64,
    recurrent: Expr<'b>,
    recurrent_bias: Option<Expr<'b>>,
    peepholes: Option<Expr<'b>>,
    activations: &'a [Activation<'a>],
}

fn apply(cx: &Context, unrolls: bool) -> Outcome {
    mine_if(RECURRENT.contains(&cx.standard_op()) && !cx.flag("layout") && cx.rank(0) == Some(3))?;
    let (b, input) = (cx.b, cx.required(0)?);
    let is_short = input.length(0).fact().int().is_some_and(|it| (1..=MOST_UNROLLED).contains(&it));
    mine_if(is_short || !unrolls)?;
    let directions = match cx.text("direction").unwrap_or("forward") {
        "forward" => &[false][..],
        "reverse" => &[true],
        "bidirectional" => &[false, true],
        _ => return Err(NotMine),
    };
    let activations = activations(cx, directions.len()).ok_or(NotMine)?;
    let mut results = Vec::new();
    for (direction, own) in activations.chunks(activations.len() / directions.len()).enumerate() {
        results.push(one_way(cx, direction as i64, directions[direction], own, unrolls)?);
    }
    let joined = |position: usize| {
        let parts: Vec<_> = results.iter().map(|it| it[position]).collect();
        b.stack(i64::from(position == 0), &parts).cast_like(input)
    };
    let what = if unrolls { "was unrolled" } else { "became a Loop" };
    Ok(Patch::new((0..results[0].len()).map(joined), what))
}

/// Every step's output, and then the last states.
fn one_way<'b>(
    cx: &Context<'b>,
    direction: i64,
    is_backwards: bool,
    activations: &[Activation],
    unrolls: bool,
) -> Result<Vec<Expr<'b>>, NoPatch> {
    let (b, input) = (cx.b, cx.required(0)?.widened());
    let own = |position| Some(b.input(position)?.gather(0, b.scalar(direction)).widened());
    let (weights, recurrent) = own(1).zip(own(2)).ok_or(NotMine)?;
    let (width, size) = match recurrent.fact().dims().as_deref() {
        Some(&[width, size]) => (width, size),
        _ => return Err(NotMine),
    };
    let cell = Cell {
        cx,
        size,
        recurrent: recurrent.transpose(&[1, 0]),
        recurrent_bias: own(3).map(|it| it.part(0, width, 2 * width)),
        peepholes: own(7),
        activations,
    };
    let zero = input.literal(0.0);
    let start = |position| {
        own(position).unwrap_or_else(|| zero.expand(b.concat(&[input.length(1), b.ints(&[size])])))
    };
    let mut states: Vec<_> = (5..if cx.op == "LSTM" { 7 } else { 6 }).map(start).collect();

    let length = input.length(0);
    let mut projected =
        input.matmul(weights.transpose(&[1, 0])).plus(own(3).map(|it| it.part(0, 0, width)));
    let mut ends = b.input(4).map(|it| it.long().unsqueeze(&[1]));
    // A Loop that collects must run at least once, so it gets a step that no sequence reaches.
    let may_be_empty = !cx.shape(0).is_some_and(|it| it[0].is_at_least(1));
    if may_be_empty {
        projected = projected.padded((0, 3), [b.ints(&[0]), b.ints(&[1])], 0.0);
        ends = ends.or(Some(length));
    }
    let steps = projected.length(0).item();
    let step = |trip: Expr<'b>, states: &[Expr<'b>]| {
        let time = if is_backwards { steps - 1 - trip } else { trip };
        let next = cell.step(projected.gather(0, time), states);
        let within = |new, old| ends.map_or(new, |ends| b.select(time.less(ends), new, old));
        let kept = next.iter().zip(states).map(|(&new, &old)| within(new, old)).collect();
        Trip { continues: None, next: kept, collected: vec![within(next[0], zero)] }
    };
    let mut outputs = match steps.fact().int().filter(|_| unrolls) {
        Some(count) => {
            let mut rows = Vec::new();
            for trip in 0..count {
                let Trip { next, collected, .. } = step(b.scalar(trip), &states);
                states = next;
                rows.extend(collected);
            }
            b.stack(0, &rows)
        }
        None => {
            states = b.iterate(Some(steps), None, &states, step);
            states.pop().ok_or(NotMine)?
        }
    };
    if is_backwards {
        outputs = outputs.gather(0, steps - 1 - length.range());
    } else if may_be_empty {
        outputs = outputs.before(0, length);
    }
    // As in ONNX Runtime, an empty sequence ends in zeros, and not in its first state.
    let last = |state| ends.map_or(state, |ends| b.select(ends.greater(0), state, zero));
    Ok([outputs].into_iter().chain(states.into_iter().map(last)).collect())
}

impl<'b> Cell<'_, 'b> {
    /// `input` is one step's, times the weights and plus their bias.
    fn step(&self, input: Expr<'b>, states: &[Expr<'b>]) -> Vec<Expr<'b>> {
        let hidden = states[0];
        let fed_back = hidden.matmul(self.recurrent).plus(self.recurrent_bias);
        let sum = input + fed_back;
        match &*self.cx.op {
            "RNN" => vec![self.activate(0, sum)],
            "GRU" => {
                let [update, reset] = [0, 1].map(|it| self.activate(0, self.gate(sum, it)));
                let remembered = match self.cx.flag("linear_before_reset") {
                    true => reset * self.gate(fed_back, 2),
                    false => (reset * hidden)
                        .matmul(self.gate(self.recurrent, 2))
                        .plus(self.recurrent_bias.map(|it| self.gate(it, 2))),
                };
                let candidate = self.activate(1, self.gate(input, 2) + remembered);
                vec![(update.literal(1.0) - update) * candidate + update * hidden]
            }
            _ => {
                let opening = |gate, memory: Expr<'b>| {
                    let seen = self.peepholes.map(|it| self.gate(it, gate) * memory);
                    self.activate(0, self.gate(sum, gate).plus(seen))
                };
                let admit = opening(0, states[1]);
                let is_coupled = self.cx.flag("input_forget");
                let keep =
                    if is_coupled { admit.literal(1.0) - admit } else { opening(2, states[1]) };
                let memory = keep * states[1] + admit * self.activate(1, self.gate(sum, 3));
                vec![opening(1, memory) * self.activations[2].of(memory), memory]
            }
        }
    }

    fn gate(&self, all: Expr<'b>, position: i64) -> Expr<'b> {
        all.part(-1, position * self.size, (position + 1) * self.size)
    }

    fn activate(&self, position: usize, x: Expr<'b>) -> Expr<'b> {
        let limit = self.cx.float("clip").map(|it| x.literal(it.into()));
        self.activations[position].of(limit.map_or(x, |limit| x.clamp(-limit, limit)))
    }
}

/// Those of all directions. Each takes the next alpha and beta only if it has such a parameter.
fn activations(cx: &Context, directions: usize) -> Option<Vec<Activation<'static>>> {
    /// Each function, with the default of each parameter that it has, if runtimes agree on one.
    const KNOWN: &[(&str, &[Option<f32>])] = &[
        ("Affine", &[None, None]),
        ("Elu", &[Some(1.0)]),
        ("HardSigmoid", &[Some(0.2), Some(0.5)]),
        ("LeakyRelu", &[Some(0.01)]),
        ("Relu", &[]),
        ("ScaledTanh", &[None, None]),
        ("Sigmoid", &[]),
        ("Softplus", &[]),
        ("Softsign", &[]),
        ("Tanh", &[]),
        ("ThresholdedRelu", &[None]),
    ];
    let usual: &[&str] = match &*cx.op {
        "RNN" => &["Tanh"],
        "GRU" => &["Sigmoid", "Tanh"],
        _ => &["Sigmoid", "Tanh", "Tanh"],
    };
    let names = cx.texts("activations").unwrap_or_else(|| usual.repeat(directions));
    let mut given =
        ["activation_alpha", "activation_beta"].map(|it| cx.floats(it).unwrap_or_default().iter());
    let activation = |name: &&str| {
        let (op, defaults) = KNOWN.iter().find(|(op, _)| op.eq_ignore_ascii_case(name))?;
        let mut parameter = |position: usize| match defaults.get(position) {
            Some(default) => given[position].next().copied().or(*default),
            None => Some(0.0),
        };
        Some(Activation { op, alpha: parameter(0)?, beta: parameter(1)? })
    };
    names.get(..usual.len() * directions)?.iter().map(activation).collect()
}

impl Activation<'_> {
    fn of(self, x: Expr) -> Expr {
        let (b, Self { op, alpha, beta }) = (x.builder, self);
        let like = |it: f32| x.literal(it.into());
        match op {
            "Affine" => x * like(alpha) + like(beta),
            "ScaledTanh" => (x * like(beta)).unary("Tanh") * like(alpha),
            "ThresholdedRelu" => b.select(x.greater(like(alpha)), x, like(0.0)),
            "Elu" | "LeakyRelu" => b.op(op, &[x], [Attribute::new("alpha", alpha)]),
            "HardSigmoid" => {
                b.op(op, &[x], [Attribute::new("alpha", alpha), Attribute::new("beta", beta)])
            }
            _ => x.unary(op),
        }
    }
}
