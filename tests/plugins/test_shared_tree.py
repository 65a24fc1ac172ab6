"""Searches that are given a real tree find what they would alone, and build none."""

import numpy as np
import pytest

from operators import MODULES
from operators._case import Case
from operators._clouds import clouds, lattice, scattered, spoiled
from operators._workload import normal
from plugin_host import Driver, Host

CALLS = {
    "TreeSample": (1, {"samples": 20}, 1),
    "TreeKnn": (2, {"k": 40}, 1),
    "BallGroup": (2, {"samples": 9, "radius": 1.1}, 1),
    "NearestInterpolate": (3, {}, 2),
}
"""For each operator: its inputs before the tree, its attributes, and its own launches."""


def case_of(op, inputs, tree):
    count, attributes, _ = CALLS[op]
    tolerance = 2e-6 * (op == "NearestInterpolate")
    return Case(
        op, "", attributes, lambda _: [*inputs[:count], tree], MODULES[op].reference, tolerance
    )


def inputs_of(points, draw=scattered):
    rng = np.random.default_rng(points)
    return [*clouds(2, points, 11, draw=draw)(rng), normal(rng, 2, 3, points)]


@pytest.mark.parametrize(("points", "draw"), [(4096, scattered), (4097, lattice), (5121, spoiled)])
def test_one_tree_serves_every_search(device, points, draw):
    inputs = inputs_of(points, draw)
    [tree] = device.call("PointTree", "2", {}, inputs[:1]).outputs
    assert tree.any()
    for op, (*_, launches) in CALLS.items():
        case = case_of(op, inputs, tree)
        execution = device.call(op, "2", case.attributes, case.inputs)
        case.assert_right(execution.outputs)
        assert device.driver == Driver.REAL or execution.counts["launches"] == launches


@pytest.mark.parametrize("op", CALLS)
def test_a_tree_of_any_bits_is_safe_to_read(op):
    """TensorRT times a plugin on whatever its buffers hold. The executor checks every access."""
    bits = np.random.default_rng(0).integers(-(2**31), 2**31, (2, 5 * 4360), np.int32)
    case = case_of(op, inputs_of(4097), bits)
    with Host(driver=Driver.EXECUTOR) as host:
        host.load()
        host.use_context()
        outputs = host.call(op, "2", case.attributes, case.inputs).outputs
    assert [it.shape for it in outputs] == [it.shape for it in case.expected]
