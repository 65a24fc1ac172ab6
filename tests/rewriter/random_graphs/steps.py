"""The links of a chain. Each gets a value's name and what it holds, and gives the next value.

A step need not suit every value or opset: one that ONNX Runtime refuses is taken back. All of them
compute exactly, so that a later comparison or cast cannot magnify a rounding.
"""

from functools import partial

import numpy as np
from onnx import numpy_helper

STEPS = []
FLOATS = [np.float16, np.float32, np.float64]
INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]


def step(write):
    STEPS.append(write)
    return write


def like(g, held, *shape, least=-3):
    """A constant of small whole numbers, in the type of `held`."""
    return g.constant(g.numpy.integers(least, 4, shape).astype(held.dtype))


def along(g, op, x, axes, **attributes):
    if g.opset < (13 if op in ("Squeeze", "Unsqueeze", "ReduceSum") else 18):
        return g.op(op, x, axes=axes, **attributes)
    return g.op(op, x, axes, **attributes)


def length(g, x, axis=0):
    return g.Gather(g.Shape(x), axis)


def row_mask(g, x, held):
    """Keeps some rows, all or none."""
    rows = along(g, "ReduceSum", g.Flatten(g.cast(x, np.float32)), [1], keepdims=0)
    mask = g.Greater(rows, g.choice([-1e9, 0.0, 1.0, 1e30]))
    return g.choice([mask, g.Not(mask)])


def selected(g, x, mask):
    match g.randrange(3):
        case 0:
            return g.Compress(x, mask, axis=0)
        case 1:
            return g.Gather(x, along(g, "Squeeze", g.NonZero(mask), [0]))
    return g.GatherND(x, g.Transpose(g.NonZero(mask)))


@step
def retype(g, x, held):
    dtype = g.choice([*FLOATS, *INTEGERS, bool, np.float32, np.int64])
    # ONNX does not define the cast of a float to an integer that cannot hold it.
    if held.dtype.kind == "f" and dtype in INTEGERS:
        x = g.cast(g.Min(g.Max(g.cast(x, np.float32), -1e6), 1e6), np.int32)
    if dtype == np.float16:
        x = g.Min(g.Max(g.cast(x, np.float32), -16.0), 16.0)
    return g.cast(x, dtype)


@step
def arithmetic(g, x, held):
    op = g.choice(["Add", "Sub", "Mul", "Max", "Min", "BitwiseAnd", "BitwiseXor", "Xor"])
    other = like(g, held, *held.shape[2:])
    return g.op(op, x, other if op == "Mul" else g.choice([x, other]))


@step
def divide(g, x, held):
    if held.dtype.kind == "f":
        divisor = g.constant(held.dtype.type(g.choice([0.75, -1.5, 2, 3])))
        return g.Mod(x, divisor, fmod=1)
    divisor = g.constant(np.array(g.choice([3, 7, -5])).astype(held.dtype))
    return g.Mod(x, divisor) if g.flip() else g.Div(x, divisor)


@step
def unary(g, x, held):
    ops = ["Abs", "Neg", "Sign", "Round", "Relu", "Not", "BitwiseNot"]
    return g.op(g.choice([*ops, "Trilu"] if held.ndim > 1 else ops), x)


@step
def choose(g, x, held):
    op = g.choice(["Less", "Greater", "LessOrEqual", "GreaterOrEqual", "Equal"])
    return g.Where(g.op(op, x, like(g, held)), x, like(g, held))


@step
def rearrange(g, x, held):
    match g.randrange(4):
        case 0:
            return g.Transpose(x, perm=g.sample(range(held.ndim), held.ndim))
        case 1:
            return g.Flatten(x, axis=g.randint(0, held.ndim))
        case 2:
            return along(g, "Unsqueeze", x, [g.randint(0, held.ndim)])
    return g.Concat(x, x, axis=g.randrange(held.ndim))


@step
def repeat(g, x, held):
    return g.Tile(x, [g.choice([0, 1, 1, 2, 2]) for _ in held.shape])


@step
def cut(g, x, held, axis=None):
    start, end = (g.choice([-(2**63) + 1, -9, -2, -1, 0, 1, 2, 9]) for _ in "se")
    axis, stride = g.randrange(held.ndim) if axis is None else axis, g.choice([1, 1, 2, -1])
    end = 2**63 - 1 if stride > 0 and g.flip() else end
    if g.opset < 10:
        return g.Slice(x, starts=[start], ends=[end], axes=[axis])
    return g.Slice(x, [start], [end], [axis], [stride])


@step
def pad(g, x, held):
    pads, mode = g.sizes(2 * held.ndim, 0, 1), g.choice(["constant", "constant", "edge"])
    if g.opset < 11:
        return g.Pad(x, pads=pads, mode=mode, value=1.0)
    return g.Pad(x, pads, like(g, held), mode=mode)


@step
def fill(g, x, held):
    value = numpy_helper.from_array(np.ones(1, held.dtype))
    return g.Add(x, g.ConstantOfShape(g.Shape(x), value=value))


@step
def accumulate(g, x, held):
    return g.CumSum(x, g.randrange(held.ndim), exclusive=g.flip(), reverse=g.flip())


@step
def one_hot(g, x, held):
    if g.flip():
        return g.Hardmax(x, axis=g.randrange(held.ndim))
    return g.OneHot(g.Mod(g.cast(g.Sign(x), np.int64), 3), 3, [0.0, 2.0], axis=g.choice([0, -1]))


@step
def select(g, x, held):
    return selected(g, x, row_mask(g, x, held))


@step
def positions(g, x, held):
    return g.Transpose(g.NonZero(g.Greater(x, like(g, held))))


@step
def unique(g, x, held):
    if g.flip():
        return g.Unique(x, sorted=g.flip())
    # ONNX Runtime aborts on rows without a column.
    rows = g.Concat(g.Flatten(x), along(g, "ReduceSum", g.Flatten(x), [1]), axis=1)
    return g.Unique(rows, sorted=g.flip(), axis=0)


@step
def sort(g, x, held):
    axis = g.randrange(held.ndim)
    values, _ = g.TopK(x, length(g, x, [axis]), axis=axis, largest=g.flip(), outputs=2)
    return g.Slice(values, [0], [2], [axis]) if g.flip() else values


@step
def assign(g, x, held):
    mask = row_mask(g, x, held)
    mask = g.Slice(mask, [0], [g.randint(0, 2)]) if g.randrange(3) == 0 else mask
    places = g.Transpose(g.NonZero(mask))
    rows = g.GatherND(g.Add(x, x), places)
    rows = g.choice([rows, g.Abs(rows), g.Slice(rows, [-1], [-(2**62)], [0], [-1])])
    return g.ScatterND(x, places, rows)


@step
def scatter(g, x, held):
    places = along(g, "Unsqueeze", g.Div(g.Range(0, length(g, x), 1), 2), [1])
    return g.ScatterND(x, places, x, reduction=g.choice(["add", "max", "min"]))


@step
def suppress(g, x, held):
    scores = along(g, "ReduceSum", g.Flatten(g.cast(x, np.float32)), [1], keepdims=0)
    order = g.cast(g.Range(0, length(g, x), 1), np.float32)
    boxes = g.Add(along(g, "Unsqueeze", order, [0, 2]), [0.0, 0.0, 4.0, 4.0])
    scores = along(g, "Unsqueeze", g.Add(g.Sign(scores), g.Div(order, 1024.0)), [0, 1])
    return g.Gather(x, g.Gather(g.NonMaxSuppression(boxes, scores, [3], [0.3]), 2, axis=1))


@step
def guarded(g, x, held):
    if g.opset < 11:
        return x  # Both branches would need one shape.
    mask = row_mask(g, x, held)
    count = g.ReduceSum(g.cast(mask, np.int64), keepdims=0)

    def then():
        kept = selected(g, x, mask)
        match g.randrange(3):
            case 0:
                return g.Gather(kept, [g.choice([0, -1])])
            case 1:
                return g.Sub(kept, g.Gather(kept, 0))
        return selected(g, kept, g.Less(g.Range(0, count, 1), g.Div(6, count)))

    return g.branch(g.Greater(count, 0), then, lambda: g.Identity(x))


@step
def either(g, x, held):
    is_long = g.Greater(length(g, x), g.randint(0, 3))
    inner = g.choice([arithmetic, unary, divide, accumulate, choose, assign])
    return g.branch(is_long, lambda: inner(g, x, held), lambda: g.Identity(x))


@step
def iterate(g, x, held):
    inner = g.choice([unary, divide, choose, assign])
    trips = g.choice([g.randint(0, 2), length(g, x)])
    return g.loop(trips, True, [x], lambda _, more, it: [more, inner(g, it, held)])


@step
def chunks(g, x, held):
    stride, width = g.sizes(2, 1, 3)
    trips = g.Div(g.Add(length(g, x), g.choice([0, stride - 1])), stride)

    def chunk(trip):
        start = g.Mul(trip, [stride])
        return g.Slice(x, start, g.Add(start, width), [0])

    def total(it):
        return along(g, "ReduceSum", it, [0])

    if g.flip():
        return g.loop(trips, True, [x], lambda i, c, it: [c, g.Concat(it, chunk(i), axis=0)])
    return g.loop(trips, True, [x], lambda i, c, it: [c, g.Add(it, total(chunk(i)))])


@step
def append(g, x, held):
    axis, trips = g.randrange(held.ndim), g.choice([g.randint(0, 2), length(g, x, -1)])
    # ONNX Runtime joins an empty piece of any shape, and leaves that part of the result unset.
    inner = g.choice([unary, partial(cut, axis=axis), select if axis == 0 else unary])
    return g.loop(
        trips, True, [x], lambda _, c, it: [c, g.Concat(it, inner(g, x, held), axis=axis)]
    )


@step
def split(g, x, held):
    axis = g.randrange(held.ndim)
    pieces = g.SplitToSequence(x, axis=axis, keepdims=g.flip())
    return g.ConcatFromSequence(pieces, axis=0, new_axis=g.flip())
