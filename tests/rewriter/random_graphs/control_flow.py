import numpy as np

from .sketch import maker


def total(g, x):
    return g.ReduceSum(x, keepdims=0)


@maker("batch-first", opsets=(14, 22), reference="onnx")
def batch_first(g):
    op, gates = g.choice([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
    x, weights = g.input(g.normal(2, 3, 4), (0, 1)), [g.normal(1, gates * 5, it) for it in (4, 5)]
    return g.op(op, x, *weights, hidden_size=5, layout=1, outputs=2)


@maker("open-ended-loop", opsets=(13, 16))
def open_ended_loop(g):
    x, rows = g.input(np.abs(g.normal(3)) + 1), g.input(np.abs(g.normal(20, 3)), ())
    by_index, collects, end = g.flip(), g.flip(), g.randint(0, 5)

    def step(trip, _, state):
        state = g.Add(state, g.Gather(rows, trip))
        more = g.Less(g.Add(trip, 1), end) if by_index else g.Less(total(g, state), 14.0)
        return [more, state, *[g.Neg(state)] * collects]

    return g.loop(g.choice([None, 2**63 - 1, *[3, 20] * collects]), True, [x], step)


@maker("growing-loop", opsets=(16, 18))
def growing_loop(g):
    x, axis = g.input(g.normal(3, 3)), g.randint(-2, 1)
    trips = g.Gather(g.Shape(x), 0)

    def row(trip):
        return g.Mul(x, g.cast(trip, np.float32))

    match g.choice(["list", "tensor", "unrolled"]):
        case "list":
            first = g.SequenceConstruct(x) if g.flip() else g.SequenceEmpty()
            rows = g.loop(trips, True, [first], lambda i, c, it: [c, g.SequenceInsert(it, row(i))])
            return g.ConcatFromSequence(rows, axis=axis, new_axis=g.flip())
        case "tensor":
            return g.loop(trips, True, [x], lambda i, c, it: [c, g.Concat(it, row(i), axis=axis)])
    return g.loop(
        2, True, [x], lambda _, c, it: [c, g.Concat(g.Neg(it), it, axis=axis), total(g, it)]
    )


@maker("moving-slice", opsets=(13, 18))
def moving_slice(g):
    x, width, stride = g.input(g.normal(3, 12)), g.randint(1, 3), g.randint(1, 2)

    def step(trip, more):
        start = g.Unsqueeze(g.Mul(trip, 3), [0])
        return [more, g.Slice(x, start, g.Add(start, width), [-1], [stride])]

    return g.loop(g.Gather(g.Shape(x), 0), True, [], step)


@maker("sequence", opsets=(17, 18))
def sequence(g):
    x, axis = g.input(g.normal(5, 6)), g.flip()
    sizes = g.choice([None, 2, [1, 4 + axis]])
    pieces = g.SplitToSequence(x, sizes, axis=axis, keepdims=g.flip() if sizes is None else 1)
    items = g.SequenceInsert(g.SequenceConstruct(x, g.Neg(x)), g.Exp(x), g.randint(-2, 2))
    items = g.SequenceErase(items, g.randint(-3, 2))
    return (
        g.SequenceAt(pieces, g.randint(-2, 1)),
        g.SequenceLength(pieces),
        g.ConcatFromSequence(items, axis=axis, new_axis=g.flip()),
        g.SequenceAt(items, g.input(g.randint(-2, 1))),
        g.Neg(g.OptionalGetElement(g.Optional(x))),
    )


@maker("branch-ranks")
def branch_ranks(g):
    x = g.input(g.normal(2, 3))
    either = g.branch(g.input(bool(g.flip())), lambda: g.Unsqueeze(x, [0]), lambda: g.Neg(x))
    return g.Reshape(g.Mul(g.Tanh(either), either), [-1, 3])
