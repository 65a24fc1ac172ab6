"""Writes a model as Python calls: `g.Add(x, 1.0)` adds a node, and gives its output's name."""

import itertools
import random

import numpy as np
import onnx
import onnx.reference
from onnx import helper, numpy_helper

from harness import run

MAKERS = {}


def maker(*rules, opsets=(13, 18, 21), tolerance=1e-4, reference="onnxruntime"):
    """Lists a function that sketches a model for `rules`, and says who knows its answers."""

    def register(make):
        make.rules, make.opsets, make.tolerance, make.reference = (
            rules,
            opsets,
            tolerance,
            reference,
        )
        MAKERS[make.__name__] = make
        return make

    return register


def code(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def info(name, dtype, shape=None):
    return helper.make_tensor_value_info(name, code(dtype), shape)


class Sketch(random.Random):
    def __init__(self, make, seed):
        super().__init__(f"{make.__name__} {seed}")
        self.numpy = np.random.default_rng(self.getrandbits(32))
        self.opset, self.is_dynamic = self.choice(make.opsets), seed % 2 == 1
        self.names = (f"v{number}" for number in itertools.count())
        self.nodes, self.stored, self.inputs, self.feed = [], [], [], {}
        # A maker sets this if no runtime has its operator.
        self.answers = None
        outputs = make(self)
        outputs = [outputs] if isinstance(outputs, str) else list(outputs)
        if self.answers is None:
            draft = self.assemble([helper.make_empty_tensor_value_info(it) for it in outputs])
            if make.reference == "onnxruntime":
                self.answers = run(draft, self.feed).values()
            else:
                self.answers = onnx.reference.ReferenceEvaluator(draft).run(None, self.feed)
        self.expected = dict(zip(outputs, map(np.asarray, self.answers), strict=True))
        self.model = self.assemble(
            [info(name, it.dtype, [None] * it.ndim) for name, it in self.expected.items()]
        )

    def assemble(self, outputs):
        graph = helper.make_graph(self.nodes, "g", self.inputs, outputs, self.stored)
        domains = {node.domain: 1 for node in self.nodes} | {"": self.opset}
        imports = [helper.make_opsetid(*it) for it in domains.items()]
        return helper.make_model(graph, opset_imports=imports, ir_version=10)

    def flip(self):
        return self.randint(0, 1)

    def sizes(self, count, least=1, most=4):
        return [self.randint(least, most) for _ in range(count)]

    def normal(self, *shape):
        return self.numpy.standard_normal(shape).astype(np.float32)

    def integers(self, dtype, *shape, below=None):
        """From the whole of the type's range, or from 0 up to `below`."""
        least, most = (0, below - 1) if below else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return np.asarray(self.numpy.integers(least, most, shape, dtype, endpoint=True))

    def input(self, value, free=(0,)):
        """A model input. On odd seeds, the `free` axes are dynamic."""
        value, name = np.asarray(value), next(self.names)
        shape = [None if self.is_dynamic and i in free else n for i, n in enumerate(value.shape)]
        self.inputs.append(info(name, value.dtype, shape))
        self.feed[name] = value
        return name

    def operand(self, value):
        if value is None or isinstance(value, str):
            return value or ""
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.stored.append(numpy_helper.from_array(array, next(self.names)))
        return self.stored[-1].name

    def op(self, op, *inputs, outputs=1, **attributes):
        domain, _, op = op.rpartition("::")
        names = [next(self.names) for _ in range(outputs)]
        operands = [self.operand(it) for it in inputs]
        while operands and not operands[-1]:
            operands.pop()
        self.nodes.append(helper.make_node(op, operands, names, domain=domain, **attributes))
        return names[0] if outputs == 1 else names

    def __getattr__(self, op):
        if not op[0].isupper():
            raise AttributeError(op)
        return lambda *inputs, **attributes: self.op(op, *inputs, **attributes)

    def microsoft(self, op, *inputs, **attributes):
        return self.op(f"com.microsoft::{op}", *inputs, **attributes)

    def cast(self, value, dtype):
        return self.Cast(value, to=code(dtype))

    def graph(self, write, *types):
        """A subgraph of what `write` adds, for inputs of `types`."""
        outer, self.nodes = self.nodes, []
        inputs = [onnx.ValueInfoProto(name=next(self.names), type=it) for it in types]
        results = [self.Identity(it) for it in write(*(it.name for it in inputs))]
        outputs = [helper.make_empty_tensor_value_info(it) for it in results]
        graph = helper.make_graph(self.nodes, next(self.names), inputs, outputs)
        self.nodes = outer
        return graph

    def loop(self, trips, starts, initial, step):
        """`step(trip, goes_on, *carried)` gives the condition, and the carried and scan outputs."""
        counters = [info("", it, []).type for it in (np.int64, bool)]
        body = self.graph(step, *counters, *[None] * len(initial))
        return self.Loop(trips, starts, *initial, body=body, outputs=len(body.output) - 1)

    def branch(self, condition, then, otherwise):
        then, otherwise = (self.graph(lambda it=it: [it()]) for it in (then, otherwise))
        return self.If(condition, then_branch=then, else_branch=otherwise)
