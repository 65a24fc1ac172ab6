"""Random steps one after another, with the makers' models hung on to them, at any opset."""

from contextlib import contextmanager

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

from harness import run

from .sketch import MAKERS, Sketch
from .steps import INTEGERS, STEPS

# How ONNX and its runtime say that a model, or a feed, is not valid.
INVALID = (
    onnx.checker.ValidationError,
    runtime.Fail,
    runtime.InvalidArgument,
    runtime.InvalidGraph,
    runtime.NotImplemented,
    runtime.RuntimeException,
)
LARGEST = 600
INTERFACE_TYPES = [np.float32, np.float16, np.int32, np.int64, np.uint8, np.int8, bool]


class Chain(Sketch):
    def __init__(self, seed):
        self.fed_by = None
        super().__init__(chain, seed)

    def constant(self, array):
        """Unlike other operands, it may be float64."""
        self.stored.append(numpy_helper.from_array(np.asarray(array), next(self.names)))
        return self.stored[-1].name

    def input(self, value, free=(0,)):
        """A maker's first float input is made to depend on the chain, and keeps its signs."""
        name, value = super().input(value, free), np.asarray(value)
        if self.fed_by is None or value.dtype != np.float32:
            return name
        marks = self.cast(self.Greater(self.cast(self.fed_by, np.float32), 0.0), np.float32)
        self.fed_by = None
        count = self.Min(self.ReduceSum(marks, keepdims=0), 16.0)
        return self.Mul(name, self.Add(self.Div(count, 64.0), 1.0))

    @contextmanager
    def attempt(self):
        """Takes back what was added if the model is then invalid."""
        before = [*self.nodes], [*self.stored], [*self.inputs], {**self.feed}
        try:
            yield
        except INVALID:
            self.nodes, self.stored, self.inputs, self.feed = before

    def values_of(self, *names):
        draft = self.assemble([helper.make_empty_tensor_value_info(it) for it in names])
        return list(run(draft, self.feed).values())

    def feeds(self):
        """The feed, and others whose first input is empty on one axis, or has other lengths."""
        yield self.feed
        name, first = next(iter(self.feed.items()))
        dims = self.inputs[0].type.tensor_type.shape.dim
        free = [axis for axis, it in enumerate(dims) if not it.HasField("dim_value")]
        for lengths in [*({axis: 0} for axis in free), {it: self.randint(1, 7) for it in free}]:
            shape = [lengths.get(axis, it) for axis, it in enumerate(first.shape)]
            yield self.feed | {name: whole_numbers(self, first.dtype, shape)}


def whole_numbers(g, dtype, shape):
    return np.asarray(g.numpy.integers(-4, 5, shape)).astype(dtype)


def composable(g):
    """Quantized results may differ by a step on a rounding boundary, which new inputs can hit."""
    return [
        make
        for make in MAKERS.values()
        if make.reference == "onnxruntime"
        and min(make.opsets) <= g.opset <= max(make.opsets)
        and not make.__module__.endswith("quantized")
    ]


def chain(g):
    held = whole_numbers(g, g.choice([np.float32, *INTERFACE_TYPES]), g.sizes(g.randint(1, 3)))
    x, outputs = g.input(held, g.choice([(0,), (0, 1), (0, 1, 2)])), []
    for _ in range(g.randint(3, 9)):
        with g.attempt():
            result = g.choice(STEPS)(g, x, held)
            [value] = g.values_of(result)
            if 1 <= value.ndim <= 4 and value.size <= LARGEST and np.isfinite(value).all():
                x, held = result, value
    for make in g.sample(composable(g), min(g.choice([0, 0, 1, 2]), len(composable(g)))):
        with g.attempt():
            g.fed_by = x
            results = make(g)
            results = [results] if isinstance(results, str) else list(results)
            # Such a maker's operator is in no runtime, and its own answers are for other inputs.
            has_answers, g.answers = g.answers is not None, None
            if has_answers:
                raise onnx.checker.ValidationError
            g.values_of(*results)
            outputs += results
    is_wide = held.dtype in INTEGERS and held.dtype not in INTERFACE_TYPES
    return [g.cast(x, np.int64) if is_wide else g.Identity(x), *outputs]


chain.opsets = 7, 9, 10, 11, 11, 12, 13, 13, 14, 16, 17, 18, 18, 20, 21, 22
chain.tolerance, chain.reference = 1e-3, "onnxruntime"
