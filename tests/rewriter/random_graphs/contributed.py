import math

import numpy as np

from .sketch import maker


@maker("onnxruntime-operator", opsets=(11, 13, 17))
def fused(g):
    x, image, bias = g.input(g.normal(4, 4)), g.input(g.normal(2, 2, 5, 5)), g.normal(4)
    name, settings = g.choice([("Relu", []), ("Clip", [-0.5, 1.0]), ("HardSigmoid", [0.3, 0.4])])
    activation = {"activation": name} | ({"activation_params": settings} if settings else {})
    turns = {name: g.flip() for name in ["transA", "transB"]}
    cubes = g.input(g.normal(3, 3, 3)), g.normal(3, 3, 3)
    return (
        *(g.microsoft(op, x, bias) for op in ["BiasGelu", "FastGelu"]),
        *(g.microsoft(op, x) for op in ["Gelu", "QuickGelu", "Trilu"]),
        g.microsoft("CDist", x, g.normal(3, 4), metric=g.choice(["euclidean", "sqeuclidean"])),
        g.microsoft("ExpandDims", x, np.int32(-1)),
        g.microsoft("FusedConv", image, g.normal(4, 2, 3, 3), bias, pads=[1] * 4, **activation),
        g.microsoft("FusedGemm", x, x, bias, activation="LeakyRelu", activation_alpha=0.2, **turns),
        g.microsoft("FusedMatMul", *cubes, alpha=0.5, transBatchA=g.flip(), **turns),
        g.microsoft("GatherND", x, np.int32([[1], [3]])),
        g.microsoft("Range", g.input(np.int32(1)), np.int32(4)),
    )


def standardized(x, axes, epsilon):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


@maker("onnxruntime-operator", opsets=(13, 17))
def fused_for_diffusion(g):
    """ONNX Runtime has these only on a GPU."""
    x, (scale, bias), kernels = g.normal(2, 3, 3, 4), g.normal(2, 4), g.normal(5, 1, 1, 4)
    normed = standardized(x.reshape(2, 9, 2, 2), (1, 3), 1e-3).reshape(x.shape) * scale + bias
    rows = x.reshape(2, 9, 4)
    left, right = np.split(rows + bias, 2, -1)
    gelu = right * (1 + np.float32(np.vectorize(math.erf)(right / 2**0.5))) / 2
    g.answers = [normed / (1 + np.exp(-normed)), left * gelu, rows + bias + rows]
    g.answers += [x @ kernels[:, 0, 0].T]
    x, rows = g.input(x), g.input(rows)
    return (
        g.microsoft("GroupNorm", x, scale, bias, groups=2, epsilon=1e-3, activation=1),
        g.microsoft("BiasSplitGelu", rows, bias),
        g.microsoft("BiasAdd", rows, bias, rows),
        g.microsoft("NhwcConv", x, kernels),
    )


@maker("onnxruntime-transformer", opsets=(11, 13, 17))
def transformer(g):
    ids, flags = (g.input(it) for it in np.int32([[[1, 5, 2], [0, 3, 3]], [[1, 1, 0], [1, 1, 1]]]))
    tables, (scale, bias) = g.normal(3, 6, 8), g.normal(2, 8)
    x, lengths = g.microsoft(
        "EmbedLayerNormalization", ids, flags, *tables, scale, bias, flags, outputs=2
    )
    mask, settings = g.choice([None, lengths, flags]), {"num_heads": 2, "unidirectional": g.flip()}
    extra = g.choice([None, g.normal(1, 2, 3, 3)])
    y = g.microsoft(
        "Attention", x, g.normal(8, 24) / 3, g.normal(24), mask, None, extra, **settings
    )
    angles = g.choice([[2], g.cast(ids, np.int64)]), *g.normal(2, 6, 2)
    return (
        g.microsoft("SkipLayerNormalization", x, y, scale, bias, g.normal(8), epsilon=1e-3),
        g.microsoft("SkipSimplifiedLayerNormalization", x, y, scale, epsilon=1e-3),
        g.microsoft("MultiHeadAttention", x, y, y, g.normal(24), mask, extra, **settings),
        g.microsoft("RotaryEmbedding", x, *angles, interleaved=g.flip()),
    )


@maker("openmmlab-operator", opsets=(11, 13))
def openmmlab(g):
    x, (scale, bias), mode = g.normal(2, 3, 4, 5), g.normal(2, 3), g.randrange(4)
    indices, axis = g.integers(np.int32, 2, 2, below=3), 2 + mode // 2
    flipped = () if mode % 2 else (axis,)
    g.answers = [
        np.flip(np.maximum.accumulate(np.flip(x, flipped), axis), flipped),
        standardized(x, (2, 3), 1e-3) * scale[:, None, None] + bias[:, None, None],
        np.take_along_axis(x, indices[..., None, None], 1),
    ]
    x = g.op("mmdeploy::Mark", g.input(x, (0, 2)))
    return (
        g.op("mmcv::MMCVCornerPool", x, mode=mode),
        g.op("mmdeploy::TRTInstanceNormalization", x, scale, bias, epsilon=1e-3),
        g.op("mmdeploy::GatherTopk", x, g.input(indices)),
    )


@maker("aten-fallback", opsets=(9, 11, 17), tolerance=1e-3)
def aten(g):
    x, (scale, bias) = np.abs(g.normal(2, 4, 4)) + np.float32(np.eye(4) * 3), g.normal(2, 4)
    groups = standardized(x.reshape(2, 2, -1), 2, 1e-3).reshape(x.shape)
    g.answers = [standardized(x, 2, 1e-3) * scale + bias, groups * scale[:, None] + bias[:, None]]
    g.answers += [x.cumsum(1), np.linalg.inv(x), np.log1p(x), np.tril(x, 1)]
    x, op = g.input(x), "org.pytorch.aten::ATen"
    return (
        g.op(op, x, scale, bias, operator="layer_norm", normalized_shape=[4], eps=1e-3),
        g.op(op, x, 2, scale, bias, 1e-3, operator="group_norm"),
        g.op(op, x, operator="cumsum", dim=1),
        g.op(op, x, operator="inverse"),
        g.op(op, x, operator="log1p"),
        g.op(op, x, 1, operator="tril"),
    )
