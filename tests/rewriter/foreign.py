"""Holds one foreign node to its answer on every route."""

from harness import assert_equal, one_node
from run_model import on_kernels


def fixes_to(trtmend, rtx, op, attributes, inputs, outputs, tolerance=0.0, dynamic=False):
    """Gives the plugin nodes that TensorRT 10.3 gets."""
    model, feed = one_node(op, attributes, inputs, outputs, dynamic)
    expected = {f"y{at}": it for at, it in enumerate(outputs)}
    plain, plugged = (trtmend.fix(model, "--target", it) for it in ("rtx1.7", "trt10.3"))
    assert_equal(plain.run(feed), expected, tolerance)
    assert_equal(trtmend.fix(model, "--target=trt11.0").run(feed), expected, tolerance)
    plugins = [it.op_type for it in plugged.model.graph.node if it.domain == "trtmend"]
    if plugins:
        assert_equal(on_kernels(plugged.path, feed), expected, tolerance)
    rtx.build(plain.path, feed, expected)
    return plugins
