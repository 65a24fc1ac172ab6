//! Restrictions that other rules repair, by writing the operator out by its definition.

use trtmend_ir::graph::Element;
use trtmend_ir::infer::Dim;
use trtmend_ir::target::Feature;

pub use super::ranking::INTEGER_TOP_K;
use crate::engine::{Context, Evidence, Example, Harm, Releases, Restriction};

pub const CHANNEL_SCALES: Restriction = Restriction {
    name: "group-norm-21",
    ops: &["GroupNormalization"],
    applies: |cx| cx.opset >= 21,
    harm: Harm::Rejected {
        cause: "the target expects a scale for each group, as before opset 21",
        remedy: "Export at opset 17.",
    },
    releases: Releases::Without(Feature::GroupNorm21),
    evidence: Evidence::Read("the parsers of TensorRT 8.6 to 10.8"),
    example: Example {
        opset: 21,
        graph: r"
g (float[1, 4, 3] x, float[4] scale) => (float[1, 4, 3] y) {
    y = GroupNormalization <num_groups = 2, epsilon = 0.5> (x, scale, scale)
}",
    },
};

pub const GROUPS_OF_MATRIX: Restriction = Restriction {
    name: "group-norm-of-matrix",
    ops: &["GroupNormalization"],
    applies: |cx| cx.rank(0) == Some(2),
    harm: Harm::Rejected {
        cause: "TensorRT's GroupNormalization needs at least three axes",
        remedy: "Unsqueeze the input first.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 21,
        graph: r"
g (float[2, 4] x, float[4] scale) => (float[2, 4] y) {
    y = GroupNormalization <num_groups = 2, epsilon = 0.5> (x, scale, scale)
}",
    },
};

pub const INSTANCE_PLUGIN: Restriction = Restriction {
    name: "instance-norm-form",
    ops: &["InstanceNormalization"],
    applies: |cx| cx.rank(0) > Some(5) || cx.operands().skip(1).any(|it| !it.is_stored()),
    harm: Harm::Rejected {
        cause: "the target's InstanceNormalization needs a stored scale and bias, and at most five axes",
        remedy: "Scale and shift the result yourself.",
    },
    releases: Releases::Without(Feature::NativeInstanceNorm),
    evidence: Evidence::Read("the parsers of TensorRT 8.6 to 9.3"),
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 2, 3] x, float[2] scale) => (float[1, 2, 3] y) {
    y = InstanceNormalization <epsilon = 0.5> (x, scale, scale)
}",
    },
};

pub const LONG_EINSUM: Restriction = Restriction {
    name: "einsum-ellipsis",
    ops: &["Einsum"],
    applies: |cx| cx.inputs.len() > 2 || cx.text("equation").is_some_and(|it| it.contains("...")),
    harm: Harm::Rejected {
        cause: "the target's Einsum takes no ellipsis, and at most two inputs",
        remedy: "Use MatMul instead.",
    },
    releases: Releases::Without(Feature::EinsumEllipsis),
    evidence: Evidence::Read("the parser of TensorRT 8.6, and its NvInfer.h"),
    example: Example {
        opset: 17,
        graph: r#"
g (float[2, 2, 3] x) => (float[2, 2, 2] y) {
    y = Einsum <equation = "...ik,...jk->...ij"> (x, x)
}"#,
    },
};

pub const DIAGONAL: Restriction = Restriction {
    name: "einsum-diagonal",
    ops: &["Einsum"],
    applies: takes_diagonal_or_broadcasts,
    harm: Harm::Rejected {
        cause: "the target's Einsum takes no diagonal, and does not broadcast",
        remedy: "Use Gather, Expand and MatMul instead.",
    },
    releases: Releases::Without(Feature::EinsumDiagonal),
    evidence: Evidence::Read(
        "NvInfer.h of TensorRT 8.6, 10.3 and 10.7, and the changelog of 10.12",
    ),
    example: Example {
        opset: 17,
        graph: r#"
g (float[2, 3, 3] x) => (float[2, 3] y) {
    y = Einsum <equation = "bii->bi"> (x)
}"#,
    },
};

pub const INTEGER_SIGN: Restriction = Restriction {
    name: "integer-sign",
    ops: &["Sign"],
    applies: |cx| cx.element(0).is_some_and(Element::is_index),
    harm: Harm::Rejected {
        cause: "the target's Sign takes no integers",
        remedy: "Cast to float32 first.",
    },
    releases: Releases::Without(Feature::Int64),
    evidence: Evidence::Read("the parsers of TensorRT 8.2 to 8.6"),
    example: Example {
        opset: 17,
        graph: r"
g (int32[2] x) => (int32[2] y) {
    y = Sign(x)
}",
    },
};

pub const LARGE_BATCH: Restriction = Restriction {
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

pub const LARGE_WINDOW: Restriction = Restriction {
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

pub const NORM_CEIL_MODE: Restriction = Restriction {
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

pub const WINDOW_TYPE: Restriction = Restriction {
    name: "window-type",
    ops: &["BlackmanWindow", "HammingWindow", "HannWindow"],
    applies: |cx| cx.int("output_datatype").is_some_and(|it| it != Element::Float as i64),
    harm: Harm::Rejected {
        cause: "TensorRT's windows are float32",
        remedy: "Cast a float32 window.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float16[4] x) => (float16[4] y)
<int64 length = {4}> {
    window = HannWindow <output_datatype = 10> (length)
    y = Mul(x, window)
}",
    },
};

fn takes_diagonal_or_broadcasts(cx: &Context) -> bool {
    let equation = cx.text("equation").unwrap_or_default().replace(' ', "");
    let terms = equation.split("->").next().unwrap_or_default().split(',');
    let mut seen: Vec<(char, usize, Option<i64>)> = Vec::new();
    for (input, term) in terms.enumerate() {
        let shape = cx.shape(input).unwrap_or_default();
        let (front, back) = term.split_once("...").unwrap_or((term, ""));
        let from_front = front.chars().zip(shape);
        for (label, length) in from_front.chain(back.chars().rev().zip(shape.iter().rev())) {
            let clashes = |&(other, of, known): &(char, usize, Option<i64>)| {
                let differs = known.zip(length.known()).is_some_and(|(a, b)| a != b);
                other == label && (of == input || differs)
            };
            if seen.iter().any(clashes) {
                return true;
            }
            seen.push((label, input, length.known()));
        }
    }
    false
}
