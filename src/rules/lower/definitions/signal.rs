//! Fourier transforms and their windows.

use std::f32::consts::{LN_10, TAU};

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;

use crate::engine::{
    Context, Evidence, Example, Harm, NoPatch, Outcome, Releases, Restriction, axis_of, malformed,
};
use crate::rules::formulas::formulas;

formulas! {
    name: "signal",
    grade: ChangesRounding,
    why: "The target lacks this Fourier transform or window.",
    doc: "\
A transform of N samples is a product with an N by N matrix in float32, so its work is quadratic in N.
The matrix is computed in the graph, and TensorRT folds it if N is static.",
    also: [UNUSUAL_STFT, NEWER_HAMMING, WINDOW_TYPE],
    "BlackmanWindow" => |cx| window(cx, &[0.42, -0.5, 0.08]), "a sum of cosines";
    "DFT" => dft, "matrix products";
    "HammingWindow" => hamming, "a sum of cosines";
    "HannWindow" => |cx| window(cx, &[0.5, -0.5]), "a sum of cosines";
    "MelWeightMatrix" => mel_weights, "triangles between the mel bins";
    "STFT" => stft, "a Gather of the frames, and their DFT";
}

const WINDOW_TYPE: Restriction = Restriction {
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

const UNUSUAL_STFT: Restriction = Restriction {
    name: "stft-form",
    ops: &["STFT"],
    applies: |cx| {
        let is_complex = matches!(cx.shape(0), Some([_, _, parts]) if !parts.is(1));
        is_complex || cx.operands().skip(1).any(|operand| !operand.is_stored())
    },
    harm: Harm::Rejected {
        cause: "TensorRT's STFT needs a real signal, and a stored window, step and length",
        remedy: "Store the window as a constant.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[1, 8, 1] x, float[4] window) => (float[1, 3, 3, 2] y)
<int64 step = {2}> {
    y = STFT(x, step, window)
}",
    },
};

const NEWER_HAMMING: Restriction = Restriction {
    name: "hamming-coefficients",
    ops: &["HammingWindow"],
    applies: |cx| cx.opset >= 29,
    harm: Harm::Wrong {
        cause: "TensorRT has the coefficients from before opset 29",
        remedy: "Store the window as a constant.",
    },
    releases: Releases::All,
    evidence: Evidence::Read("ONNX's opset 29, which is newer than every release"),
    example: Example {
        opset: 29,
        graph: r"
g (float[4] x) => (float[4] y)
<int64 size = {4}> {
    window = HammingWindow(size)
    y = Mul(x, window)
}",
    },
};

/// The real part, and the imaginary one if there is any.
type Signal<'b> = (Expr<'b>, Option<Expr<'b>>);

/// From a tensor whose last axis holds one or two parts.
fn parts(x: Expr, rank: usize) -> Result<Signal, NoPatch> {
    let part = |it: i64| x.float().gather(rank as i64 - 1, x.builder.scalar(it));
    match x.length(rank - 1).fact().int() {
        Some(1) => Ok((part(0), None)),
        Some(2) => Ok((part(0), Some(part(1)))),
        _ => Err(malformed("its last axis is not of static length 1 or 2")),
    }
}

/// The first `bins` sums of `signal[n] * exp(sign * 2 pi i * n * bin / period)` along the last axis.
fn transform<'b>(
    (real, imaginary): Signal<'b>,
    [samples, bins, period]: [Expr<'b>; 3],
    sign: f32,
) -> [Expr<'b>; 2] {
    // Whole turns are dropped while the product is still exact.
    let steps = (samples.range().unsqueeze(&[1]) * bins.range()).remainder(period);
    let angles = steps.float() * ((sign * TAU) / period.float());
    let (cos, sin) = (angles.unary("Cos"), angles.unary("Sin"));
    [
        real.matmul(cos).plus(imaginary.map(|it| -it.matmul(sin))),
        real.matmul(sin).plus(imaginary.map(|it| it.matmul(cos))),
    ]
}

fn dft(cx: &Context) -> Outcome {
    let ((input, rank), b) = (cx.ranked()?, cx.b);
    let usual_axis = if cx.opset < 20 { 1 } else { -2 };
    let axis = axis_of(cx.constant(2, "axis")?.or(cx.int("axis")).unwrap_or(usual_axis), rank)?;
    let last = axis_of(-2, rank)
        .ok()
        .filter(|&last| axis <= last)
        .ok_or_else(|| malformed("its axis holds the complex parts"))?;
    let (is_inverse, is_onesided) = (cx.flag("inverse"), cx.flag("onesided"));
    let from_half = is_inverse && is_onesided;

    let given = input.length(axis);
    let period =
        b.input(1).map_or(if from_half { given * 2 - 2 } else { given }, |it| it.long().ravel());
    let half = period / 2 + 1;
    let samples = given.min(if from_half { half } else { period });
    let mut x = input.moved(axis, last, rank).before(last as i64, samples).float();
    if from_half {
        // All bins but the first and the middle one also stand for their mirror images.
        let is_own_mirror = (samples.range() * 2).remainder(period).equal(0);
        x = x * b.select(is_own_mirror, 1.0, 2.0).unsqueeze(&[1]);
    }
    let bins = if is_onesided && !is_inverse { half } else { period };
    let result =
        transform(parts(x, rank)?, [samples, bins, period], if is_inverse { 1.0 } else { -1.0 });
    let result = b.stack(rank as i64 - 1, &result[..if from_half { 1 } else { 2 }]);
    let result = if is_inverse { result / period.float() } else { result };
    cx.gives([result.moved(last, axis, rank).cast_like(input)])
}

fn stft(cx: &Context) -> Outcome {
    let ((input, rank), b) = (cx.ranked()?, cx.b);
    let (step, window) = (cx.required(1)?.long().ravel(), b.input(2));
    let size = b.input(3).map(|it| it.long().ravel()).or(window.map(|it| it.length(0)));
    let size = size.unwrap_or_else(|| input.length(1));
    let starts = ((input.length(1) - size) / step + 1).range() * step;
    let signal = if rank == 2 { input.unsqueeze(&[2]) } else { input };
    let frames = signal.gather(1, starts.unsqueeze(&[1]) + size.range());
    let frames = window.map_or(frames, |window| frames.float() * window.float().unsqueeze(&[1]));
    let bins = if cx.int("onesided") == Some(0) { size } else { size / 2 + 1 };
    cx.gives([b.stack(3, &transform(parts(frames, 4)?, [size, bins, size], -1.0)).cast_like(input)])
}

fn output_type(cx: &Context) -> Element {
    cx.int("output_datatype").and_then(Element::from_code).unwrap_or(Element::Float)
}

fn hamming(cx: &Context) -> Outcome {
    let (alpha, beta) = if cx.opset < 29 { (25.0 / 46.0, 21.0 / 46.0) } else { (0.54, 0.46) };
    window(cx, &[cx.float("alpha").unwrap_or(alpha), -cx.float("beta").unwrap_or(beta)])
}

fn window(cx: &Context, amplitudes: &[f32]) -> Outcome {
    let size = cx.required(0)?.long().ravel();
    let period = if cx.int("periodic") == Some(0) { size - 1 } else { size };
    let angles = size.range().float() * (TAU / period.float());
    let add = |sum, (order, &amplitude): (usize, &f32)| {
        sum + (angles * order as f32).unary("Cos") * amplitude
    };
    let window = amplitudes.iter().enumerate().skip(1).fold(cx.b.scalar(amplitudes[0]), add);
    cx.gives([window.cast(output_type(cx))])
}

fn mel_weights(cx: &Context) -> Outcome {
    let ([bands, length, rate, lowest, highest], b) = (cx.leading()?, cx.b);
    let (points, length) = (bands.long().ravel() + 2, length.long().ravel());
    let [lowest, highest] =
        [lowest, highest].map(|hertz| (hertz.float() / 700.0 + 1.0).unary("Log") / LN_10);
    let mels = points.range().float() * ((highest - lowest) / points.float()) + lowest;
    let hertz = ((mels * LN_10).unary("Exp") - 1.0) * 700.0;
    let edges = ((length + 1).float() * hertz / rate.float()).floor();
    let [left, centre, right] =
        [0, 1, 2].map(|first| edges.slice(0, b.ints(&[first]), points - (2 - first)));
    let bins = (length / 2 + 1).range().float().unsqueeze(&[1]);
    let slopes =
        ((bins - left) / (centre - left).max(1.0)).min((right - bins) / (right - centre).max(1.0));
    cx.gives([b.select(bins.equal(centre), 1.0, slopes.max(0.0)).cast(output_type(cx))])
}
