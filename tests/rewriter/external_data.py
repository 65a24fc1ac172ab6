"""A model with external tensors in every place that can hold one."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from harness import normal, parse, run


def with_external_data(folder, seed=0, **options):
    """Saves a model, and gives its path and pairs of a feed and its answer."""
    model = parse(
        """g (float[64] x, bool flag) => (float[?] y) {
            a = MatMul(x, w)
            b = Slice(a, zero, far)
            y = If(flag) <then_branch = t () => (float[?] r) { r = Mul(b, inner) },
                          else_branch = e () => (float[?] r) { c = Constant() r = Add(b, c) }>
        }""",
        w=normal(64, 512, seed=seed),
        zero=[0],
        far=[2**63 - 1],
    )
    then, otherwise = (it.g for it in model.graph.node[2].attribute)
    then.initializer.append(numpy_helper.from_array(normal(512, seed=1), "inner"))
    value = numpy_helper.from_array(normal(512, seed=2), "value")
    otherwise.node[0].attribute.append(helper.make_attribute("value", value))
    feeds = [{"x": normal(64), "flag": np.array(flag)} for flag in (True, False)]
    expected = [run(model, feed) for feed in feeds]
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, convert_attribute=True, **options)
    return path, list(zip(feeds, expected, strict=True))
