"""The check of TensorRT's shapes, on which the other tests rely, fails when it should."""

import numpy as np
import pytest

from harness import normal, parse
from rtx import ShapeError

FEED = {"x": normal(2, 3)}


def test_a_dynamic_length_is_held_to_the_feed(trtmend, rtx):
    path = trtmend.save(parse("g (float[n,3] x) => (float[?,3] y) { y = Concat<axis = 0>(x, x) }"))
    profile = {"x": {"min": (1, 3), "opt": (3, 3), "max": (9, 3)}}
    rtx.build(path, FEED, {"y": np.empty((4, 3))}, profile)
    with pytest.raises(ShapeError, match=r"\(4, 3\), not \(6, 3\)"):
        rtx.build(path, FEED, {"y": np.empty((6, 3))}, profile)


def test_only_a_length_that_depends_on_the_data_stays_open(trtmend, rtx):
    model = parse(
        """g (float[2,3] x) => (float[?,?] y) {
            column = ArgMax <axis = 1, keepdims = 0> (x)
            end = Slice(column, zero, one)
            y = Slice(x, zero, end, one)
        }""",
        zero=[0],
        one=[1],
    )
    path = trtmend.fix(model, "--target=rtx1.7").path
    rtx.build(path, FEED, {"y": np.empty((2, FEED["x"][0].argmax()))})
    for wrong in [(3, 2), (2, 2, 1)]:
        with pytest.raises(ShapeError):
            rtx.build(path, FEED, {"y": np.empty(wrong)})
