"""Runs the command as a user does, and holds every result to the same invariants."""

import functools
import itertools
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime

from plugin_build import cargo_build


@functools.cache
def executable():
    built = cargo_build("trtmend", "trtmend-plugins")
    return next(it["executable"] for it in built if it.get("executable"))


def parse(text, opset=17, ir_version=8, domains=(), **constants):
    """A model from ONNX text, with `constants` as initializers."""
    imports = ", ".join([f'"": {opset}', *(f'"{domain}": 1' for domain in domains)])
    model = onnx.parser.parse_model(f"<ir_version: {ir_version}, opset_import: [{imports}]> {text}")
    for name, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return model


def declare(array, dynamic=False, name="d"):
    """The type of `array` in ONNX text."""
    element = onnx.TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(array.dtype))
    dims = [f"{name}{axis}" if dynamic else str(it) for axis, it in enumerate(array.shape)]
    return f"{element.lower()}[{','.join(dims)}]" if dims else element.lower()


def any_shape(rank, element="float"):
    return f"{element}[{','.join('?' * rank)}]" if rank else element


def one_node(op, attributes, inputs, outputs, dynamic=False, opset=17):
    """A model of one `domain::op` whose results are like `outputs`, and its feed.

    An input that is None is omitted.
    """
    feed = {f"x{position}": it for position, it in enumerate(inputs) if it is not None}
    results = {f"y{position}": it for position, it in enumerate(outputs)}
    declared = ", ".join(f"{declare(it, dynamic, name)} {name}" for name, it in feed.items())
    returned = ", ".join(f"{declare(it, True, name)} {name}" for name, it in results.items())
    domain, _, op = op.rpartition("::")
    model = parse(f"g ({declared}) => ({returned}) {{}}", opset, domains=filter(None, [domain]))
    names = [f"x{position}" * (it is not None) for position, it in enumerate(inputs)]
    model.graph.node.append(onnx.helper.make_node(op, names, results, domain=domain, **attributes))
    return model, feed


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def run(model, feed):
    """The outputs by name, from ONNX Runtime."""
    return runner(model)(feed)


def runner(model):
    """`run` for many feeds."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    source = str(model) if isinstance(model, Path) else model.SerializeToString()
    session = onnxruntime.InferenceSession(source, options)
    names = [it.name for it in session.get_outputs()]
    return lambda feed: dict(zip(names, session.run(None, feed), strict=True))


def for_onnxruntime(model):
    """The newest operators are written in ones that mean the same in an opset that it has."""
    older = onnx.ModelProto.FromString(model.SerializeToString())
    for it in older.opset_import:
        it.version = min(it.version, 28)
    return older


def assert_equal(got, expected, tolerance=0.0):
    assert got.keys() == expected.keys()
    for name, value in expected.items():
        if tolerance and value.dtype.kind == "f":
            np.testing.assert_allclose(got[name], value, tolerance, tolerance, strict=True)
        else:
            np.testing.assert_array_equal(got[name], value, strict=True)


def walk(nodes):
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from walk(attribute.g.node)


@dataclass
class Fixed:
    path: Path
    report: dict

    @functools.cached_property
    def model(self):
        return onnx.load(self.path)

    @property
    def ops(self):
        """The operators in the graph and its subgraphs, constants aside."""
        return [node.op_type for node in walk(self.model.graph.node) if node.op_type != "Constant"]

    @property
    def rules(self):
        return [change["rule"] for change in self.report["changes"]]

    @property
    def opset(self):
        return next(it.version for it in self.model.opset_import if not it.domain)

    def node(self, op):
        [node] = [node for node in walk(self.model.graph.node) if node.op_type == op]
        return node

    def constant(self, name):
        [tensor] = [it for it in self.model.graph.initializer if it.name == name]
        return onnx.numpy_helper.to_array(tensor)

    def run(self, feed):
        return run(self.path, feed)


class Trtmend:
    def __init__(self, folder, timeout=60):
        self.folder, self.timeout = folder, timeout
        self.numbers = itertools.count()

    def __call__(self, *arguments):
        command = [executable(), *map(str, arguments)]
        return subprocess.run(
            command, capture_output=True, text=True, cwd=self.folder, timeout=self.timeout
        )

    def save(self, model):
        if isinstance(model, Path):
            return model
        path = self.folder / f"model{next(self.numbers)}.onnx"
        path.write_bytes(model.SerializeToString())
        return path

    def report(self, *arguments):
        done = self(*arguments, "--json")
        assert done.returncode in (0, 1), done.stderr
        report = json.loads(done.stdout)
        assert (done.returncode == 0) == report["builds"] == (not report["blockers"])
        return report

    def check(self, model, *flags):
        return self.report("check", self.save(model), *flags)

    def attempt(self, model, *flags):
        """Fixes as far as possible."""
        path = self.folder / f"fixed{next(self.numbers)}.onnx"
        return Fixed(path, self.report("fix", self.save(model), "-o", path, *flags))

    def fix(self, model, *flags):
        """Fixes in full: the result is valid, has the same interface, and needs no second fix."""
        source = self.save(model)
        fixed = self.attempt(source, *flags)
        assert fixed.report["blockers"] == []
        onnx.checker.check_model(str(fixed.path))
        before = onnx.load(source, load_external_data=False).graph
        assert (fixed.model.graph.input, fixed.model.graph.output) == (before.input, before.output)
        again = self.attempt(fixed.path, *flags)
        assert again.report["changes"] == []
        assert again.model == fixed.model
        assert all(blocker["fixable"] for blocker in self.check(source, *flags)["blockers"])
        return fixed

    def keeps_values(self, model, feeds, *flags):
        """Fixes in full, and compares ONNX Runtime's results before and after, exactly."""
        fixed = self.fix(model, *flags)
        for feed in feeds if isinstance(feeds, list) else [feeds]:
            assert_equal(fixed.run(feed), run(model, feed))
        return fixed

    def blocker(self, model, *flags):
        """The one blocker that `fix` leaves, which `check` must have foreseen."""
        [blocker] = self.attempt(model, *flags).report["blockers"]
        assert blocker in self.check(model, *flags)["blockers"]
        assert blocker["node"] and blocker["cause"] and blocker["remedy"]
        return blocker

    def error(self, model, *flags):
        """The message for bad input, for which nothing may be written."""
        source = self.save(model)
        before = set(self.folder.iterdir())
        done = self("fix", source, "-o", "unwritten.onnx", *flags)
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
        assert set(self.folder.iterdir()) == before
        return done.stderr
