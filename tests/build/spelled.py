"""Small random models for the spellings that run on request. Dynamic lengths are often 0."""

import numpy as np
import onnx

from harness import run
from random_graphs.sketch import Sketch, info

MAKERS = {}
FLOATS = [np.float32, np.float16]
ELEMENTS = [np.float32, np.float16, np.int32, np.int64, bool]


def maker(*rules, opsets=(11, 13, 18, 21), tolerance=2e-5):
    def register(make):
        make.rules, make.opsets, make.tolerance = rules, opsets, tolerance
        make.reference = "onnxruntime"
        MAKERS[make.__name__] = make
        return make

    return register


def batch(g):
    return g.choice([0, 0, 1, 3] if g.is_dynamic else [1, 2])


def values(g, dtype, *shape):
    return g.normal(*shape) > 0 if dtype is bool else (g.normal(*shape) * 4).astype(dtype)


def image(g, axes, channels=2, dtype=np.float32):
    return g.input(values(g, dtype, batch(g), channels, *g.sizes(axes, 5, 8)), free=(0, 2))


def along(g, op, x, axes, moved, **attributes):
    """An operator whose axes are an input from the opset `moved` on."""
    if g.opset >= moved:
        return g.op(op, x, np.array(axes, np.int64), **attributes)
    return g.op(op, x, axes=axes, **attributes)


def reduction(g, op, x, axes):
    return along(g, op, x, axes, 13 if op == "ReduceSum" else 18, keepdims=g.flip())


BARRIERS = "fused-inputs", "entangled-inputs", "entangled-results"


@maker(*BARRIERS, "narrow-layer", "this-rank", "index-type", "composite-operator", tolerance=0)
def moves(g):
    dtype, shape = g.choice(ELEMENTS), [batch(g), *g.sizes(2, 2)]
    x, axis = g.input(values(g, dtype, *shape)), g.choice([1, 2, -1])
    indices = g.input(g.numpy.integers(-2, 2, shape).astype(g.choice([np.int32, np.int64])))
    starts, ends = ([g.choice([-9, -1, 0, 1, 2, 2**62]) for _ in range(2)] for _ in range(2))
    steps = [g.choice([1, 2, -1, -2]), 1]
    ends[0] = min(ends[0], 9)
    halves = {"num_outputs": 2} if g.opset >= 18 else {}
    return [
        g.Gather(x, g.choice([-1, [[0], [1]]]), axis=axis),
        g.GatherElements(x, indices, axis=axis),
        g.Concat(x, x, x, axis=axis),
        g.Slice(x, starts, ends, [0, axis], steps),
        g.Transpose(x),
        g.Flatten(x, axis=1),
        along(g, "Unsqueeze", x, [1, -1], 13),
        *g.Split(g.Concat(x, x, axis=axis), axis=axis, outputs=2, **halves),
        g.Expand(g.input(values(g, dtype)), [2, 1]),
    ]


@maker(*BARRIERS, "implicit-broadcast", "merged-constant", "this-rank", "composite-operator")
def arithmetic(g):
    x, row = g.input(g.normal(batch(g), 1, 3)), g.input(g.normal(2, 1), free=())
    bounds = g.choice([(-0.5, 0.5), (None, 0.1), (0.5, -0.5)])
    return [
        g.Sub(row, x),
        g.Where(g.Less(x, row), x, 2.0),
        g.op(g.choice(["Max", "Min", "Sum"]), x, row, g.normal(3)),
        g.Clip(x, *bounds),
        g.PRelu(x, g.normal(3)),
        g.LeakyRelu(x, alpha=0.3),
        g.Pow(x, float(g.randint(2, 4))),
        g.MatMul(x, g.normal(3, 2)),
        g.MatMul(x, g.normal(2, 1, 3, 2)),
        g.Gemm(g.Flatten(x), g.normal(2, 3), g.normal(2), transB=1, alpha=0.5, beta=2.0),
    ]


@maker("16-bit-layer", "composite-operator", opsets=(13, 18), tolerance=4e-3)
def halves(g):
    x = image(g, 2, dtype=np.float16)
    weight = (g.normal(2, 2, 2, 2) / 4).astype(np.float16)
    scale = g.Softmax(x, axis=1)
    return [g.ConvTranspose(x, weight), scale, g.Less(x, x), g.ArgMax(x, axis=1), g.Mul(x, x)]


@maker("composite-operator", "this-rank", "several-axes", "flattened-reduction")
def reductions(g):
    x = image(g, 2)
    ops = ["ReduceL1", "ReduceL2", "ReduceMax", "ReduceMean", "ReduceSum", "ReduceSumSquare"]
    axes = g.choice([[1, 3], [-1, -2], [2]])
    whole = reduction(g, g.choice(["ReduceSum", "ReduceL2"]), g.Reshape(x, [-1]), [0])
    return [
        whole,
        reduction(g, "ReduceSum", x, [0, 1]),
        *(reduction(g, op, x, axes) for op in ops),
        g.op(g.choice(["Softmax", "LogSoftmax"]), x, axis=g.choice([1, 2, -1])),
        *g.TopK(x, [2], axis=2, largest=g.flip(), outputs=2),
    ]


@maker("composite-operator")
def normalizations(g):
    x = g.input(g.normal(batch(g), 4, 3, 5))
    filled = g.input(g.normal(2, 4, *g.sizes(g.randint(1, 3), 2)))
    scale, bias, mean = (g.normal(4) for _ in range(3))
    return [
        g.BatchNormalization(x, scale, bias, mean, np.abs(scale) + 1, epsilon=0.01),
        g.InstanceNormalization(filled, scale, bias),
        g.op(g.choice(["GlobalAveragePool", "GlobalMaxPool"]), x),
        g.DepthToSpace(x, blocksize=2, mode=g.choice(["DCR", "CRD"])),
    ]


def window(g, axes):
    return {"strides": g.sizes(axes, 1, 3), "pads": g.sizes(2 * axes, 0, 1)}


@maker("fewer-than-four-axes", "several-axes", "failing-layer")
def windows(g):
    axes = g.randint(1, 3)
    x, kernel = image(g, axes), g.sizes(axes, 2, 3)
    group = g.randint(1, 2)
    return [
        g.Conv(x, g.normal(4, 2 // group, *kernel), g.normal(4), group=group, **window(g, axes)),
        g.MaxPool(x, kernel_shape=kernel, **window(g, axes)),
        *g.MaxPool(x, kernel_shape=kernel, outputs=2, **window(g, axes)),
        g.AveragePool(x, kernel_shape=kernel, count_include_pad=g.flip(), **window(g, axes)),
        g.AveragePool(x, kernel_shape=kernel, auto_pad="SAME_LOWER"),
    ]


@maker("fewer-than-four-axes", "failing-layer", opsets=(16, 18))
def resampling(g):
    axes = g.randint(1, 2)
    x = image(g, axes)
    mode = {"mode": g.choice(["nearest", "linear"])}
    matrix, pictures = g.input(g.normal(3, 4)), g.input(g.normal(2, 2, 4, 5))
    sampling = {"mode": "bilinear", "padding_mode": g.choice(["zeros", "border"])}
    return [
        g.Resize(x, None, [1.0, 1.0, *[g.choice([0.5, 2.0])] * axes], **mode),
        g.Resize(matrix, None, None, [6, 8], **mode),
        g.Pad(x, [0, 0, *g.sizes(axes, 0, 2)] * 2, mode=g.choice(["constant", "edge", "reflect"])),
        g.GridSample(pictures, g.normal(2, 3, 3, 2), align_corners=g.flip(), **sampling),
        *g.TopK(matrix, [3], outputs=2),
    ]


@maker("no-batch-axis", opsets=(13, 18))
def unbatched(g):
    axes = g.randint(1, 3)
    x, kernel = g.normal(2, *g.sizes(axes, 4, 6)), g.sizes(axes, 2, 3)
    weight = g.normal(3, 2, *kernel)

    def layers(h, x):
        return [h.MaxPool(x, kernel_shape=kernel), h.Conv(x, weight)]

    def batched(h):
        return layers(h, h.input(x[None]))

    g.answers = [it[0] for it in Sketch(like(unbatched, batched), 0).expected.values()]
    return layers(g, g.input(x))


def like(make, other):
    other.opsets, other.reference = make.opsets, make.reference
    return other


@maker("transposed-convolution", "fewer-than-four-axes")
def deconvolution(g):
    axes, group = g.randint(1, 3), g.randint(1, 2)
    strides, weight = g.sizes(axes, 1, 3), g.normal(4, g.randint(1, 3), *g.sizes(axes, 1, 3))
    return g.ConvTranspose(
        image(g, axes, 4),
        weight,
        g.normal(weight.shape[1] * group) if g.flip() else None,
        group=group,
        strides=strides,
        dilations=g.sizes(axes, 1, 2),
        pads=g.sizes(2 * axes, 0, 2),
        output_padding=[g.randrange(it) for it in strides],
    )


@maker("scatter-elements", "index-type", "this-rank", "narrow-layer", tolerance=0)
def scatter(g):
    dtype, shape = g.choice(ELEMENTS), [batch(g), *g.sizes(g.randint(1, 2), 2)]
    axis = g.randrange(1, len(shape))
    wanted = [g.randint(0, 6) if it == axis else n - (it > 0) for it, n in enumerate(shape)]
    indices = g.numpy.integers(-shape[axis], shape[axis], wanted)
    data, updates = (g.input(values(g, dtype, *it)) for it in (shape, wanted))
    return g.ScatterElements(data, g.input(indices), updates, axis=axis - len(shape) * g.flip())


@maker("range-of-floats", "unfolded-constant", tolerance=0)
def ranges(g):
    count = g.input(np.array(g.choice([0, 1, 7, -5]), g.choice([np.int32, np.int64])))
    counted = g.Range(
        float(g.randint(-2, 2)), g.cast(count, np.float32), g.choice([1.0, 2.0, -1.0])
    )
    return [counted, g.Add(g.Range(0, 100, 1), g.cast(count, np.int64))]


@maker("recurrent-layer", "short-recurrent-layer", opsets=(13, 14, 22))
def recurrent(g):
    op, gates, functions = g.choice([("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3), ("LSTM", 4, 3)])
    direction = g.choice(["forward", "reverse", "bidirectional"])
    ways, steps, rows, size = 1 + (direction == "bidirectional"), *g.sizes(3)
    attributes = {"direction": direction, "hidden_size": size}
    options = {"GRU": {"linear_before_reset": 1}, "LSTM": {"input_forget": 1}}.get(op, {})
    attributes |= {name: it for name, it in (options | {"clip": 0.7}).items() if g.flip()}
    if op != "RNN" and g.flip():
        choices = ["HardSigmoid", "Tanh", "LeakyRelu", "Softsign", "ScaledTanh", "Affine", "Relu"]
        names = g.choices(choices, k=ways * functions)
        alphas, betas = (g.numpy.uniform(0.2, 0.6, len(names)).tolist() for _ in range(2))
        attributes |= {"activations": names, "activation_alpha": alphas, "activation_beta": betas}

    def optional(value):
        return value if g.flip() else None

    inputs = [
        g.input(g.normal(steps, rows, 3), free=(0, 1)),
        g.normal(ways, gates * size, 3) / 2,
        g.normal(ways, gates * size, size) / 2,
        optional(g.normal(ways, 2 * gates * size)),
        optional(g.integers(np.int32, rows, below=steps + 1)),
        optional(g.normal(ways, rows, size)),
    ]
    if op == "LSTM":
        inputs += [optional(g.normal(ways, rows, size)), optional(g.normal(ways, 3 * size))]
    return g.op(op, *inputs, outputs=2 + (op == "LSTM"), **attributes)


@maker("harmless-branches", tolerance=0)
def branches(g):
    x, holds = g.input(g.normal(batch(g), 3)), g.input(np.array(bool(g.flip())))
    dtype, index = g.choice(ELEMENTS), g.input(np.array(99))
    never = g.input(np.array(False))
    return [
        g.branch(holds, lambda: g.cast(g.Abs(x), dtype), lambda: g.cast(g.Mul(x, 2.0), dtype)),
        g.branch(holds, lambda: g.Identity([1, 8]), lambda: g.Identity([2, 6])),
        # These must stay, since their first branches would fail.
        g.branch(never, lambda: g.Gather([1, 2], index), lambda: g.Neg(index)),
        g.branch(never, lambda: g.Div(index, g.Sub(index, index)), lambda: g.Neg(index)),
    ]


@maker("impossible-branch", opsets=(13, 18), tolerance=0)
def squeezed(g):
    x, holds = g.normal(batch(g), 3), bool(g.flip())
    given = g.input(x)
    branches = [lambda: g.Transpose(given, perm=[1, 0]), lambda: g.Transpose(given, perm=[2, 1, 0])]
    g.answers = [x.T]
    return g.branch(g.input(np.array(holds)), *branches[:: 1 if holds else -1])


@maker("short-loop", tolerance=0)
def loops(g):
    x, rows = g.input(g.normal(batch(g), 3)), g.input(g.normal(3, 3), free=())

    def step(trip, goes_on, value):
        return [goes_on, g.Add(value, g.cast(trip, np.float32)), g.Neg(rows)]

    row = info("", np.float32, [3]).type
    body = g.graph(lambda total, it: [g.Sub(total, it), g.Mul(total, it)], row, row)
    lists = ["input_axes", "input_directions", "output_axes", "output_directions"]
    ways = {f"scan_{it}": [g.flip()] for it in lists}
    scanned = g.Scan(g.normal(3), rows, body=body, num_scan_inputs=1, outputs=2, **ways)
    return [*g.loop(g.randint(1, 3), None, [x], step), *scanned]


def answers(path, feed):
    """ONNX Runtime's, where the newest opsets are read as one that it has."""
    model = onnx.load(path)
    for it in model.opset_import:
        it.version = min(it.version, 26)
    return run(model, feed)
