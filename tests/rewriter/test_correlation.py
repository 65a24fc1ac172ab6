"""Each library's correlation node keeps that library's meaning."""

import numpy as np
import pytest

from harness import normal, one_node, parse
from operators.correlation import flownet
from operators.correlation import reference as correlation

IMAGES = [normal(2, 3, 11, 14, seed=1), normal(2, 3, 11, 14, seed=2)]
FLOWNET = {"pad_size": 2, "kernel_size": 1, "max_displacement": 2, "stride1": 1, "stride2": 1}
WINDOW = {"kernel_size": [3, 1], "stride": 2, "padding": [1, 2], "dilation": 2, "dilation_patch": 3}


def assert_gives(trtmend, op, attributes, expected, *flags):
    model, feed = one_node(op, attributes, IMAGES, [expected], opset=11)
    fixed = trtmend.fix(model, *flags)
    np.testing.assert_allclose(fixed.run(feed)["y0"], expected, 1e-5, 1e-5, strict=True)
    return fixed


@pytest.mark.parametrize("op", ["custom::Correlation", "cerberus::correlation"])
@pytest.mark.parametrize(
    "values", [(4, 1, 4, 1, 1), (6, 1, 6, 1, 2), (3, 3, 3, 2, 2), (0, 3, 2, 1, 1), (5, 5, 1, 3, 2)]
)
def test_flownet(trtmend, op, values):
    attributes = dict(zip(FLOWNET, values, strict=True))
    expected = flownet(*IMAGES, **attributes)
    fixed = assert_gives(trtmend, op, attributes | {"corr_multiply": 1}, expected)
    assert fixed.ops == ["Correlation"]


def test_the_sampler(trtmend):
    attributes = WINDOW | {"patch_size": [2, 5]}
    [expected] = correlation(*IMAGES, **attributes)
    assert_gives(trtmend, "custom::SpatialCorrelationSampler", attributes, expected)


def test_mmcv_counts_displacements_in_steps(trtmend):
    [expected] = correlation(*IMAGES, patch_size=5, **WINDOW)
    assert_gives(trtmend, "mmcv::Correlation", WINDOW | {"max_displacement": 2}, expected)


def test_tensorrt_7_needs_no_plugin(trtmend):
    flags = ["--target", "trt7.0"]
    assert_gives(trtmend, "custom::Correlation", FLOWNET, flownet(*IMAGES, **FLOWNET), *flags)


def test_another_name_is_mapped(trtmend):
    expected = flownet(*IMAGES, **FLOWNET)
    assert_gives(trtmend, "my::Cost", FLOWNET, expected, "--map", "my::Cost=Correlation")
    settings = "my::Cost=Correlation,patch_size=@side,normalize=1,flatten_patch=1"
    assert_gives(trtmend, "my::Cost", {"side": 5}, expected, "--map", settings)


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"max_displacement": 2}, "do not tell whose"),
        (FLOWNET | {"corr_multiply": 0}, "`corr_multiply` is not 1"),
        (FLOWNET | {"kernel_size": 2}, "`kernel_size` is even"),
        (FLOWNET | {"stride2": 0}, "`stride2` is 0"),
        (FLOWNET | {"stride1": 0}, "`stride` is 0"),
        (FLOWNET | {"max_displacement": 2**62}, "`max_displacement` is missing or not valid"),
        (FLOWNET | {"max_displacement": 20}, "too small"),
        (FLOWNET | {"patch_size": 5}, "attribute `patch_size`"),
        ({"patch_size": 5}, "`kernel_size` is missing"),
    ],
)
def test_an_unclear_node_is_refused(trtmend, attributes, cause):
    model, _ = one_node("custom::Correlation", attributes, IMAGES, IMAGES[:1])
    assert cause in trtmend.blocker(model)["cause"]


def test_three_paddings_are_refused(trtmend):
    model, _ = one_node("trtmend::Correlation", {"padding": [1, 1, 1]}, IMAGES, IMAGES[:1])
    assert "one, two or four" in trtmend.blocker(model)["cause"]


def test_a_flattened_cost_volume_feeds_a_transposed_convolution(trtmend, rtx):
    """TensorRT cannot work out the -1 from the lengths of our standard operators."""
    text = """g (float[b,3,h,w] x) => (float[?,?,?,?] y) {
        costs = trtmend.Correlation<patch_size=[1,5], kernel_size=[3,3], padding=[1,1,1,1]>(x, x)
        batch = Shape<end=1>(costs)
        image = Shape<start=3>(costs)
        shape = Concat<axis=0>(batch, rest, image)
        flat = Reshape(costs, shape)
        y = ConvTranspose(flat, weight)
    }"""
    model = parse(text, domains=["trtmend"], rest=[-1], weight=normal(5, 2, 2, 2))
    fixed, feed = trtmend.fix(model, "--target=rtx1.7"), {"x": normal(2, 3, 6, 8)}
    profile = {"x": {"min": (1, 3, 4, 4), "opt": (2, 3, 6, 8), "max": (4, 3, 16, 16)}}
    rtx.build(fixed.path, feed, fixed.run(feed), profile)
    assert "dynamic-channels" in fixed.rules
