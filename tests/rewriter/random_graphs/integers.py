import numpy as np

from .sketch import maker

NARROW = [np.int8, np.uint8, np.int16, np.uint16, np.uint32]


def narrow_input(g, dtype, *shape):
    """Only 8-bit tensors can be a model's inputs, so the others are cast from wider ones."""
    if np.dtype(dtype).itemsize == 1 and g.flip():
        return g.input(g.integers(dtype, *shape))
    return g.cast(g.input(g.integers(np.int32, *shape)), dtype)


def as_output(g, value, dtype):
    return value if np.dtype(dtype).itemsize == 1 and g.flip() else g.cast(value, np.int64)


@maker("narrow-integer", opsets=(18, 21), reference="onnx")
def narrow_arithmetic(g):
    dtype = g.choice(NARROW)
    values = [narrow_input(g, dtype, 4, 4)]
    steps = [
        lambda x, y: g.op(g.choice(["Add", "Sub", "Mul", "Max", "Min"]), x, y),
        lambda x, _: g.op(g.choice(["Add", "Mul"]), x, g.integers(dtype, 4, 4)),
        lambda x, _: g.Mod(x, dtype(g.randint(2, 9))),
        lambda x, y: g.Where(g.Less(x, y), x, y),
        lambda x, _: g.Transpose(x),
        lambda x, _: g.Gather(x, g.integers(np.int64, 4, below=4)),
        lambda x, _: g.Clip(x, dtype(3), dtype(100)),
        lambda x, _: g.Add(x, g.Gather(g.integers(dtype, 90, 4), g.input([7, 0, 80, 3], ()))),
    ]
    for _ in range(4):
        values.append(g.choice(steps)(values[-1], g.choice(values)))
    return as_output(g, values[-1], dtype)


@maker("narrow-integer", opsets=(18,))
def narrow_control_flow(g):
    x = narrow_input(g, np.uint8, 3)
    x = g.branch(g.input(bool(g.flip())), lambda: g.Add(x, x), lambda: g.Mul(x, x))
    results = g.loop(3, True, [x], lambda _, more, it: [more, g.Mul(it, np.uint8(3)), it])
    return [as_output(g, it, np.uint8) for it in results]


@maker("bitwise", opsets=(18, 21), reference="onnx")
def bitwise(g):
    dtype = g.choice([*NARROW, np.int32, np.int64])
    x = narrow_input(g, dtype, 3, 5) if dtype in NARROW else g.input(g.integers(dtype, 3, 5))
    for _ in range(2):
        other = g.choice([g.integers(dtype, 5), dtype(2 ** g.randint(0, 6) - 1)])
        x = g.op(g.choice(["BitwiseAnd", "BitwiseOr", "BitwiseXor"]), x, other)
        x = g.BitwiseNot(x) if g.flip() else x
    return as_output(g, x, dtype)


@maker("bitwise", opsets=(13, 18), reference="onnx")
def shift(g):
    dtype = g.choice([np.uint8, np.uint16, np.uint32])
    amounts = g.cast(g.input(g.integers(np.int32, 9, below=np.iinfo(dtype).bits)), dtype)
    x = g.BitShift(narrow_input(g, dtype, 9), amounts, direction=g.choice(["LEFT", "RIGHT"]))
    return as_output(g, x, dtype)


@maker("mixed-types")
def mixed_widths(g):
    small, large = g.integers(np.int32, 4), g.integers(np.int64, 4) // 2
    op, answer = g.choice([("Add", np.add), ("Less", np.less), ("Max", np.maximum)])
    g.answers = [answer(small, large), np.concatenate([small, large])]
    inputs = g.input(small), g.input(large)
    return g.op(op, *inputs), g.Concat(*inputs, axis=0)


@maker("integer-math", opsets=(20,))
def integer_math(g):
    shapes = g.choice([[(2, 3), (3, 4)], [(3,), (2, 3, 4)], [(2, 2, 3), (3,)]])
    product = g.MatMul(*(g.input(g.integers(np.int32, *it, below=9999) - 5000) for it in shapes))
    return g.Relu(product), g.ReduceMax(g.Less(product, np.int32(0)), [0])
