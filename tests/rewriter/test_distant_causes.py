"""A fault that follows from an earlier value is found however many nodes lie between."""

import numpy as np
import pytest

from harness import normal, parse

RTX = "--target=rtx1.7"

# Each computes v0, and then y from the end of a chain.
MODELS = {
    "size from an input": (
        "shape-from-data",
        """g (float[1] x, float[3] z) => (float[?] y) {
            v0 = Abs(x) CHAIN count = Cast <to = 7> (END) y = Tile(z, count) }""",
        {"x": np.float32([2]), "z": normal(3)},
    ),
    "scales from an input": (
        "resize",
        """g (float[3] x, float[1, 2, 3] z) => (float[?, ?, ?] y) {
            v0 = Abs(x) CHAIN y = Resize <nearest_mode = "floor",
                coordinate_transformation_mode = "asymmetric"> (z, , END) }""",
        {"x": np.float32([1, 1, 2]), "z": normal(1, 2, 3)},
    ),
    "Resize after an If": (
        "resize",
        """g (float[1, 2, N] x, bool flag) => (float[1, 2, ?] y) <float[3] scales = {1, 1, 2}> {
            v0 = If(flag) <then_branch = t () => (a) { a = Abs(x) },
                           else_branch = e () => (b) { b = Relu(x) }>
            CHAIN y = Resize <nearest_mode = "floor",
                coordinate_transformation_mode = "asymmetric"> (END, , scales) }""",
        {"x": normal(1, 2, 3), "flag": np.array(True)},
    ),
    "channels from a -1": (
        "dynamic-channels",
        """g (float[N, 2, 2, L] x) => (float[N, 1, L] y) <float[4, 1, 1] w = {1, 2, 3, 4}> {
            n = Shape <end = 1> (x) l = Shape <start = 3> (x)
            rest = Constant <value_ints = [-1]> () shape = Concat <axis = 0> (n, rest, l)
            v0 = Reshape(x, shape) CHAIN y = ConvTranspose(END, w) }""",
        {"x": normal(3, 2, 2, 5)},
    ),
}


def with_chain(text, length):
    """Each node reads the one before twice, so the paths through the chain are beyond counting."""
    chain = " ".join(f"v{it + 1} = Max(v{it}, v{it})" for it in range(length))
    return parse(text.replace("CHAIN", chain).replace("END", f"v{length}"))


@pytest.mark.parametrize("length", [2, 20_000])
@pytest.mark.parametrize("name", MODELS)
def test_the_distance_does_not_matter(trtmend, name, length):
    rule, text, feed = MODELS[name]
    assert rule in trtmend.keeps_values(with_chain(text, length), feed, RTX).rules
