//! Pooling that TensorRT's layer cannot do.

use trtmend_ir::builder::Expr;
use trtmend_ir::infer::{Dim, FAR, InferredNode};
use trtmend_ir::target::Feature;

use super::POOLS;
use super::window::Window;
use crate::engine::{
    Context, Evidence, Example, Harm, NoPatch, Origin, Outcome, Patch, Releases, Restriction,
    declined,
};
use crate::rules::formulas::formulas;

formulas! {
    name: "pooling",
    grade: ChangesRounding,
    why: "TensorRT's pooling has no dilation, no indices and no inverse.",
    doc: "\
One axis after another, the taps are gathered and reduced, so the work grows with the kernel's sides
and not with its area. MaxPool's indices are simply dropped if nothing reads them.",
    also: [BEYOND_LAYER, INDICES, HIGH_NORM, LARGE_BATCH, LARGE_WINDOW, NORM_CEIL_MODE],
    "AveragePool" => average, "a sum, over the number of taps that count";
    "LpPool" => norm, "the root of a sum of powers";
    "MaxPool" => largest, "a maximum, and the least index that has it";
    "MaxUnpool" => unpool, "ScatterND into zeros";
}

const LARGE_BATCH: Restriction = Restriction {
    name: "average-pool-batch",
    ops: &["AveragePool"],
    applies: |cx| {
        let most = cx.shape(0).and_then(<[Dim]>::first).map(|batch| batch.stated_range().1);
        most.is_some_and(|most| (1 << 16..i64::MAX).contains(&most))
    },
    harm: Harm::Rejected {
        cause: "its batch reaches 65,536",
        remedy: "Use Reshape and ReduceMean instead.",
    },
    releases: Releases::Without(Feature::LargePoolBatch),
    evidence: Evidence::Reported("NVIDIA/TensorRT#4821 for 10.13 and 11.1"),
    example: Example {
        opset: 17,
        graph: r"
g (float[65536, 1, 2] x) => (float[65536, 1, 1] y) {
    y = AveragePool <kernel_shape = [2]> (x)
}",
    },
};

const LARGE_WINDOW: Restriction = Restriction {
    name: "pooling-window",
    ops: &["AveragePool", "MaxPool"],
    applies: |cx| {
        let sides = cx.ints("kernel_shape").unwrap_or_default();
        let taps = sides.iter().fold(1, |taps, &side| side.saturating_mul(taps));
        taps >= if sides.len() > 2 { 100_000_000 } else { 100_000 }
    },
    harm: Harm::Rejected {
        cause: "TensorRT's windows have fewer than 100,000 taps, or 100 million in 3-D",
        remedy: "Pool one axis after the other.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 1, 250, 400] x) => (float[1, 1, 1, 1] y) {
    y = MaxPool <kernel_shape = [250, 400]> (x)
}",
    },
};

const NORM_CEIL_MODE: Restriction = Restriction {
    name: "lp-pool-ceil-mode",
    ops: &["LpPool"],
    applies: |cx| cx.flag("ceil_mode"),
    harm: Harm::Wrong {
        cause: "the target ignores its `ceil_mode`",
        remedy: "Pad the input yourself.",
    },
    releases: Releases::Without(Feature::Opset18Forms),
    evidence: Evidence::Read("the parser of TensorRT 8.6"),
    example: Example {
        opset: 18,
        graph: r"
g (float[1, 1, 3] x) => (float[1, 1, 2] y) {
    y = LpPool <kernel_shape = [2], strides = [2], ceil_mode = 1> (x)
}",
    },
};

const BEYOND_LAYER: Restriction = Restriction {
    name: "pooling-form",
    ops: POOLS,
    applies: |cx| is_beyond_layer(cx),
    harm: Harm::Rejected {
        cause: "TensorRT pools up to three axes, without dilation",
        remedy: "Pool strided slices of the input instead.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 1, 3] x) => (float[1, 1, 1] y) {
    y = MaxPool <kernel_shape = [2], dilations = [2]> (x)
}",
    },
};

const INDICES: Restriction = Restriction {
    name: "max-pool-indices",
    ops: &["MaxPool"],
    applies: |cx| cx.outputs.len() > 1,
    harm: Harm::Rejected {
        cause: "TensorRT gives only this operator's first output",
        remedy: "Export it without the other outputs.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 1, 2] x) => (float[1, 1, 1] y, int64[1, 1, 1] at) {
    y, at = MaxPool <kernel_shape = [2]> (x)
}",
    },
};

const HIGH_NORM: Restriction = Restriction {
    name: "lp-pool-norm",
    ops: &["LpPool"],
    applies: |cx| cx.int("p") > Some(2),
    harm: Harm::Rejected {
        cause: "TensorRT's LpPool has only `p` 1 and 2",
        remedy: "Average the powers instead.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 1, 2] x) => (float[1, 1, 1] y) {
    y = LpPool <kernel_shape = [2], p = 3> (x)
}",
    },
};

fn is_beyond_layer(node: &InferredNode) -> bool {
    node.ints("dilations").is_some_and(|it| it.iter().any(|&it| it != 1))
        || node.ints("kernel_shape").is_some_and(|it| it.len() > 3)
}

pub fn windows<'b>(node: &InferredNode, input: Expr<'b>) -> Result<Vec<Window<'b>>, NoPatch> {
    let taps: Vec<_> = node
        .ints("kernel_shape")
        .unwrap_or_default()
        .iter()
        .map(|&it| input.builder.ints(&[it]))
        .collect();
    Window::all(node, &input.lengths(taps.len() + 2)[2..], &taps)
}

fn summed<'b>(x: Expr<'b>, windows: &[Window<'b>]) -> Expr<'b> {
    let step = |x, (axis, window): (usize, &Window<'b>)| {
        window.read(x, (axis, windows.len() + 2), 0.0).sum(axis as i64 + 1)
    };
    (2..).zip(windows).fold(x, step)
}

fn average(cx: &Context) -> Outcome {
    let windows = windows(cx, cx.required(0)?)?;
    cx.maps(|x| {
        (2..).zip(&windows).fold(summed(x, &windows), |x, (axis, window)| {
            let positions = window.positions();
            let counts = match cx.flag("count_include_pad") {
                true => positions.less(window.length + window.after),
                false => positions.at_least(0).and(positions.less(window.length)),
            };
            x / counts.cast_like(x).sum(1).spread(axis, windows.len() + 2)
        })
    })
}

fn norm(cx: &Context) -> Outcome {
    let (windows, p) = (windows(cx, cx.required(0)?)?, cx.int("p").unwrap_or(2) as f64);
    cx.maps(|x| {
        summed(x.abs().binary("Pow", x.literal(p)), &windows).binary("Pow", x.literal(p.recip()))
    })
}

fn largest(cx: &Context) -> Outcome {
    let (input, b) = (cx.required(0)?, cx.b);
    if !cx.needs(1) && !is_beyond_layer(cx) && !LARGE_WINDOW.describes(cx) {
        return Ok(Patch::new([b.redone(input, |_| {})], "lost its unused indices"));
    }
    largest_tap(cx)
}

pub fn largest_tap(cx: &Context) -> Outcome {
    let (input, b) = (cx.required(0)?, cx.b);
    let windows = windows(cx, input)?;
    let (rank, lengths) = (windows.len() + 2, input.lengths(windows.len() + 2));
    let mut values =
        if input.fact().element.is_some_and(|it| it.is_integer()) { input.float() } else { input };
    let mut indices = b.volume(&lengths).range().reshape(input.shape());
    for (axis, window) in (2..).zip(&windows) {
        let taps = window.read(values, (axis, rank), f64::NEG_INFINITY);
        values = taps.largest(axis as i64 + 1);
        let loses = taps.less(values.unsqueeze(&[axis as i64 + 1]));
        let candidates = b.select(loses, FAR, window.read(indices, (axis, rank), FAR as f64));
        indices = candidates.reduce("ReduceMin", &[axis as i64 + 1], false);
    }
    if cx.flag("storage_order") {
        let mut transposed = indices / b.volume(&lengths[2..]);
        for &length in lengths[2..].iter().rev() {
            (transposed, indices) =
                (transposed * length + indices.remainder(length), indices / length);
        }
        indices = transposed;
    }
    cx.gives([values.cast_like(input), indices])
}

/// Such indices count in the tensor that was searched, whose shape `output_shape` then is. A
/// MaxPool that has been written out finds them with ReduceMin.
static PLACES_OF_PEAKS: Origin = Origin {
    is: |_, node, _| {
        node.is_some_and(|it| {
            matches!(it.standard_op(), "ArgMax" | "MaxPool" | "ReduceMin" | "TopK")
        })
    },
    carries: |_, _, _| true,
};

fn unpool(cx: &Context) -> Outcome {
    let ([values, indices], b) = (cx.leading()?, cx.b);
    let windows = windows(cx, values)?;
    let spread =
        windows.iter().map(|it| (it.length - 1) * it.stride + it.extent - it.before - it.after);
    let inferred = b.concat(&values.lengths(2).into_iter().chain(spread).collect::<Vec<_>>());
    let shape = b.input(2).unwrap_or(inferred);
    let is_inferred =
        shape.fact().integers().is_some_and(|it| Some(it) == inferred.fact().integers());
    if cx.input(2).is_some() && !is_inferred && !PLACES_OF_PEAKS.reaches(indices.id, cx) {
        return Err(declined(
            "runtimes disagree about whether its indices count in `output_shape`",
            "Leave `output_shape` out, and pad the result.",
        ));
    }
    let zeros = values.literal(0.0).expand(shape.reduce("ReduceProd", &[0], true));
    cx.gives([zeros.place(indices.ravel(), values.ravel()).reshape(shape)])
}
