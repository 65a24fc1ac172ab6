import numpy as np

from .sketch import maker


@maker("too-many-axes", opsets=(18, 21))
def many_axes(g):
    shape = [3, *g.sizes(g.randint(8, 10), 1, 2)]
    x, rank = g.Reshape(g.input(g.normal(3, np.prod(shape[1:]))), [-1, *shape[1:]]), len(shape)
    order = g.sample(range(rank), rank)
    x, shape = g.Transpose(x, perm=order), [shape[it] for it in order]
    if g.flip():
        x = g.Tanh(g.Mul(x, g.input(g.normal(*shape[-3:-1], 1), ())))
    if g.flip():
        x = g.Expand(g.Unsqueeze(x, [1]), [2, *[1] * (rank - 1)])
    if g.flip():
        x = g.ReduceMax(x, [2, 3], keepdims=g.flip())
    return g.Flatten(x, axis=2), g.Shape(x)


@maker("too-few-axes", opsets=(11, 13, 18))
def few_axes(g):
    x = g.input(g.normal(5))
    return (
        g.op(g.choice(["Softmax", "LogSoftmax"]), x, axis=g.choice([0, -1])),
        g.op(g.choice(["ArgMax", "ArgMin"]), x, keepdims=g.flip()),
        g.op(g.choice(["ReduceL1", "ReduceMax", "ReduceSumSquare"]), g.Gather(x, 1)),
        g.MatMul(x, g.normal(2, 5, 3)),
    )


@maker("shape-from-data")
def shape_from_data(g):
    x = g.input(g.normal(2, 6))
    count = g.cast(g.Ceil(g.ReduceMax(g.Abs(g.input(g.normal(3), ())))), np.int64)
    uses = [
        lambda: g.Tile(x, g.Concat(count, [2], axis=0)),
        lambda: g.Range(0, g.Squeeze(count), 1),
        lambda: g.Slice(x, [0], count, [1]),
        lambda: g.ConstantOfShape(count),
        lambda: g.Pad(x, g.Concat([0, 1, 0], count, axis=0)),
    ]
    return g.choice(uses)()
