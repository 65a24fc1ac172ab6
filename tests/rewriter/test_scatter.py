"""Scatters with a reduction, against NumPy."""

import numpy as np
import pytest

from harness import assert_equal, normal, one_node, parse, run
from operators.scatter_reduce import REDUCTIONS

TARGETS = ["trt7.0", "trt8.4", "trt10.7", "trt11.0", "rtx1.7"]


def random_scatter(rng, op, dtype):
    """The model, its feed and its answer. Some indices are negative, and many repeat."""
    shape = rng.integers(1, 4, rng.integers(1, 4))
    attributes = {"reduction": str(rng.choice(list(REDUCTIONS)))}
    if op == "ScatterND":
        lengths = shape[: rng.integers(1, len(shape) + 1)]
        places = rng.integers(1, 5, rng.integers(0, 3))
        indices = rng.integers(-lengths, lengths, (*places, len(lengths)))
        where, update_shape = tuple(np.moveaxis(indices, -1, 0)), (*places, *shape[len(lengths) :])
    else:
        axis = attributes["axis"] = int(rng.integers(-len(shape), len(shape)))
        update_shape = rng.integers(1, shape + 1)
        update_shape[axis] = rng.integers(0, 8)
        indices = rng.integers(-shape[axis], shape[axis], update_shape).astype(np.int32)
        where = list(np.indices(update_shape))
        where[axis] = indices
    data, updates = (np.array(rng.integers(-2, 3, it), dtype) for it in (shape, update_shape))
    expected = data.copy()
    REDUCTIONS[attributes["reduction"]].at(expected, tuple(where), updates)
    model, feed = one_node(op, attributes, [data, indices, updates], [data], rng.random() < 0.5, 18)
    if op == "ScatterND":
        model.graph.input[1].type.tensor_type.shape.dim[-1].dim_value = indices.shape[-1]
    return model, feed, {"y0": expected}


@pytest.mark.parametrize("op", ["ScatterND", "ScatterElements"])
@pytest.mark.parametrize("seed", range(15))
def test_random_reductions_keep_their_values(trtmend, rtx, op, seed):
    dtype = [np.float32, np.int64, np.float16, np.float32, np.int32, np.float32][seed % 6]
    model, feed, expected = random_scatter(np.random.default_rng(seed), op, dtype)
    target = TARGETS[seed % 5]
    if op == "ScatterElements" and target in ("trt10.7", "trt11.0"):
        target = "rtx1.7"
    flags = ["--target", target, "--plugins", "never" if target == "trt8.4" else "prefer"]
    fixed = (trtmend.attempt if target == "trt7.0" else trtmend.fix)(model, *flags)
    assert_equal(fixed.run(feed), expected)
    assert fixed.report["builds"] == (target != "trt7.0")
    if seed == 4:
        rtx.build(fixed.path, feed, expected)


def test_a_target_with_the_reduction_keeps_its_layer(trtmend):
    model, _, _ = random_scatter(np.random.default_rng(0), "ScatterElements", np.float32)
    assert trtmend.fix(model).ops == ["ScatterElements"]


def test_an_index_out_of_range_on_one_axis_does_not_reach_the_next_row(trtmend):
    data, indices = np.zeros((2, 3), np.float32), np.int64([[0, 3], [1, -4], [1, 1], [2, 0]])
    inputs = [data, indices, np.ones(4, np.float32)]
    model, feed = one_node("ScatterND", {"reduction": "add"}, inputs, [data])
    assert trtmend.fix(model).run(feed)["y0"].tolist() == [[0, 0, 0], [0, 1, 0]]


def test_expanded_indices_are_read_once_for_each_row(trtmend):
    model = parse(
        """g (float[5,4] x, int64[n,1] index, float[n,4] u) => (float[5,4] y) {
            shape = Shape(u)
            indices = Expand(index, shape)
            y = ScatterElements<reduction="add">(x, indices, u)
        }"""
    )
    feed = {"x": normal(5, 4), "index": np.int64([[4], [0], [-1], [2]]), "u": normal(4, 4, seed=1)}
    fixed = trtmend.fix(model, "--target=trt8.6", "--plugins=require")
    [flatten] = [it for it in fixed.model.graph.node if it.input[:1] == ["u"] and it.attribute]
    assert (flatten.op_type, flatten.attribute[0].i) == ("Flatten", 1)
    assert_equal(trtmend.fix(model, "--target=rtx1.7").run(feed), run(model, feed), 1e-6)
