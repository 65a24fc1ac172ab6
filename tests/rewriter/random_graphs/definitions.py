import numpy as np

from .sketch import code, maker


@maker("missing-function", opsets=(20, 22))
def functions(g):
    halves = g.input(np.float32([0.5, 1.5, 2.5, -0.5, -1.5, 0, 0.3, -2.7, np.inf, -np.inf, np.nan]))
    x, whole = g.input(g.normal(3, 4) * 3), g.input(g.integers(np.int32, 3, 4, below=40) - 20)
    return (
        *(g.op(op, x) for op in ["HardSwish", "Mish", "Sign"]),
        *(g.op(op, halves) for op in ["IsNaN", "Round"]),
        g.IsInf(halves, detect_negative=g.flip(), detect_positive=g.flip()),
        g.Gelu(x, approximate=g.choice(["none", "tanh"])),
        g.Celu(x, alpha=1.5),
        g.Shrink(x, lambd=1.0, bias=0.3),
        g.Xor(g.GreaterOrEqual(whole, np.int32(3)), g.LessOrEqual(x, 0.0)),
        g.Mod(whole, np.int32([3, -3, 7, -1]), fmod=g.flip()),
        g.Mod(x, [1.5, -0.7, 2, 9], fmod=1),
        g.CastLike(whole, x),
    )


@maker("missing-function", "missing-recurrence", opsets=(29,), reference="onnx")
def newest_functions(g):
    x = g.input(g.normal(2, 7) * g.choice([1e-4, 1]), (0, 1))
    order = {"exclusive": g.flip(), "reverse": g.flip()}
    return (
        g.Mul(g.Log1p(g.Abs(x)), 1e4),
        g.Mul(g.Expm1(x), 1e4),
        *(g.op(op, x, g.Neg(x)) for op in ["GeGLU", "SwiGLU"]),
        *(g.op(op, x, g.randint(-2, 1), **order) for op in ["CumProd", "CumSum"]),
        g.LogCumSumExp(x, axis=g.randint(-2, 1)),
        g.HammingWindow(7, alpha=0.6),
        g.MeanVarianceNormalization(x, axes=[1], epsilon=0.1),
        g.SpaceToDepth(g.input(g.normal(1, 2, 4, 6), (2, 3)), blocksize=2, mode="CRD"),
    )


@maker("missing-normalization", opsets=(23,))
def normalizations(g):
    x, axis = g.input(g.normal(2, 4, 3, 3)), g.randint(1, 3)
    scale, bias = (g.normal(*(4, 3, 3)[axis - 1 :]) for _ in "sb")
    return (
        *g.LayerNormalization(x, scale, bias, axis=axis, epsilon=0.1, outputs=3),
        g.RMSNormalization(x, scale, axis=axis - 4),
        g.GroupNormalization(x, g.normal(4), g.normal(4), num_groups=2),
        g.LpNormalization(x, axis=axis, p=g.randint(1, 2)),
        g.MeanVarianceNormalization(x),
    )


@maker("missing-indexing", opsets=(19, 21), tolerance=0)
def indexing(g):
    x, axis = g.input(g.normal(4, 5), (0, 1)), g.randint(-2, 1)
    indices = g.input(g.integers(np.int64, 3, 2, below=8) - 4)
    pads = [g.randint(0, 3) for _ in range(4)]
    return (
        g.CenterCropPad(x, g.sizes(2, 1, 8)),
        g.EyeLike(x, k=g.randint(-2, 2), dtype=code(np.int32)),
        g.GatherElements(x, indices, axis=axis),
        g.GatherND(x, indices),
        g.Hardmax(x, axis=axis),
        g.OneHot(indices, g.Gather(g.Shape(x), 1), [2.0, 5.0], axis=axis),
        g.Pad(x, pads, 1.5, mode=g.choice(["constant", "edge", "reflect", "wrap"])),
        g.ReverseSequence(x, g.input([1, 4, 2, 3, 1]), batch_axis=1, time_axis=0),
        g.Trilu(x, g.randint(-2, 2), upper=g.flip()),
    )


@maker("missing-indexing", opsets=(24,), tolerance=0, reference="onnx")
def tensor_scatter(g):
    mode, starts = g.choice([("linear", [0, 3]), ("circular", [4, 7])])
    tensors = g.input(g.normal(2, 3, 5, 2)), g.input(g.normal(2, 3, 2, 2)), g.input(starts)
    return g.TensorScatter(*tensors, mode=mode)


@maker("einsum", opsets=(13, 21))
def einsum(g):
    equation = g.choice(
        ["ij,jk", "bij,bkj->bik", "...ij,...j->...i", "ij,jk,kl->li", "ijk->ki", "i,i"]
    )
    terms = equation.split("->")[0].replace("...", "bb").split(",")
    lengths = dict(zip("bijkl", g.sizes(5), strict=True))
    arrays = [g.normal(*(lengths[it] for it in term)) for term in terms]
    g.answers = [np.einsum(equation, *arrays)]
    return g.Einsum(*map(g.input, arrays), equation=equation.upper())


@maker("signal", opsets=(20,), reference="onnx", tolerance=1e-3)
def transforms(g):
    inverse, parts = g.flip(), g.randint(1, 2)
    onesided = g.flip() if parts == 1 + inverse else 0
    x, length = g.input(g.normal(2, 5, 6, parts), (0, 1)), g.choice([None, 4, 9])
    window = g.op(g.choice(["HannWindow", "HammingWindow", "BlackmanWindow"]), 8, periodic=g.flip())
    return (
        g.DFT(x, length, g.choice([1, 2, -2]), inverse=inverse, onesided=onesided),
        g.STFT(g.input(g.normal(2, 30, 1), (0, 1)), 3, window, onesided=g.flip()),
        g.MelWeightMatrix(6, 64, 8000, g.input(np.float32(20)), 3800.0),
    )


@maker("attention", opsets=(23, 24, 25), reference="onnx")
def attention(g):
    shared, past = g.choice([1, 2, 4]), g.flip() * 3
    query, key, value = (g.normal(2, *it) for it in [(4, 3, 6), (shared, 5, 6), (shared, 5, 2)])
    caches = [g.input(g.normal(2, shared, past, size)) if past else None for size in (6, 2)]
    mask = g.choice([None, g.normal(3, 5 + past), g.normal(2, 1, 3, 5 + past) > 0.5])
    counts = g.input([2, 5]) if g.opset > 23 and not past and g.flip() else None
    settings = {"is_causal": g.flip(), "softcap": g.choice([0.0, 1.5])}
    if g.opset > 24:
        settings |= {"left_window_size": g.randint(-1, 2), "right_window_size": g.randint(-1, 2)}
    tensors = [query, key, value]
    if g.flip():
        tensors = [it.transpose(0, 2, 1, 3).reshape(2, it.shape[2], -1) for it in tensors]
        settings |= {"q_num_heads": 4, "kv_num_heads": shared}
    return g.Attention(*map(g.input, tensors), mask, *caches, counts, **settings)


@maker("attention", opsets=(23,))
def rotary_embedding(g):
    width, ids = g.choice([4, 8]), g.input(g.integers(np.int64, 2, 3, below=9))
    x, settings = g.choice([(g.normal(2, 2, 3, 8), {}), (g.normal(2, 3, 16), {"num_heads": 2})])
    settings |= {"interleaved": g.flip(), "rotary_embedding_dim": width}
    return g.RotaryEmbedding(g.input(x), *g.normal(2, 9, width // 2), ids, **settings)


@maker("missing-recurrence", opsets=(29,), reference="onnx", tolerance=1e-3)
def stateful(g):
    rule, dilation = g.choice(["linear", "gated", "delta", "gated_delta"]), g.randint(1, 2)
    tokens = [g.input(g.normal(2, 3, it)) for it in (8, 4, 6)]
    state = g.input(g.normal(2, 2, 2, 3)) if g.flip() else None
    decay = g.input(-np.abs(g.normal(2, 3, g.choice([2, 4])))) if "gated" in rule else None
    rate = g.input(g.normal(2, 3, g.randint(1, 2))) if "delta" in rule else None
    heads = {"q_num_heads": 4, "kv_num_heads": 2, "update_rule": rule}
    history = g.input(g.normal(2, 3, 2 * dilation)) if g.flip() else None
    signal = tokens[0], g.normal(3, 1, 3), g.normal(3), history
    return (
        *g.LinearAttention(*tokens, state, decay, rate, outputs=2, **heads),
        *g.CausalConvWithState(*signal, activation="silu", dilation=dilation, outputs=2),
    )


@maker("loss", opsets=(13,))
def loss(g):
    scores, labels = g.input(g.normal(3, 4, 2)), g.input(g.integers(np.int64, 3, 2, below=4))
    weights = g.choice([None, np.abs(g.normal(4))])
    settings = {"reduction": g.choice(["none", "sum", "mean"]), "ignore_index": 1}
    ops = ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"]
    return [g.op(op, scores, labels, weights, **settings) for op in ops]


@maker("linear-algebra", tolerance=1e-3)
def matrices(g):
    size = g.choice([1, 2, 3, 4, 9])
    x = g.input(g.normal(2, size, size) + np.float32(np.eye(size)[::-1] * 3))
    return g.Det(x), g.microsoft("Inverse", x)
