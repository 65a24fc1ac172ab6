"""What two-stage detectors do to each region: RoiAlign, and resizing to the region's size."""

import itertools

import numpy as np
import pytest

from harness import assert_equal, normal, one_node, parse, run

RTX = ("--target", "rtx1.7")
# Inside, past each border, wholly outside, a point, and with its corners swapped.
REGIONS = [
    [1, 2, 9, 11],
    [-5, -4, 6, 3],
    [8, 7, 30, 25],
    [40, 40, 50, 50],
    [3, 3, 3, 3],
    [9, 9, 2, 4],
]


def pooling(opset=16, element=np.float32, **attributes):
    regions, owners = np.array(REGIONS, element), np.arange(len(REGIONS)) % 2
    inputs = [normal(2, 3, 7, 6).astype(element), regions, owners]
    attributes |= {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}
    result = np.zeros((len(REGIONS), 3, 2, 3), element)
    return one_node("RoiAlign", attributes, inputs, [result], dynamic=True, opset=opset)


@pytest.mark.parametrize(
    ("mode", "ratio", "coordinates"),
    list(itertools.product(["avg", "max"], [0, 2, 5], ["half_pixel", "output_half_pixel"])),
)
def test_roi_align_keeps_its_values(trtmend, mode, ratio, coordinates):
    model, feed = pooling(
        mode=mode, sampling_ratio=ratio, coordinate_transformation_mode=coordinates
    )
    fixed = trtmend.fix(model, *RTX)
    assert "RoiAlign" not in fixed.ops
    assert_equal(fixed.run(feed), run(model, feed), 1e-5)
    nothing = feed | {"x1": feed["x1"][:0], "x2": feed["x2"][:0]}
    assert fixed.run(nothing)["y0"].shape == (0, 3, 2, 3)


@pytest.mark.parametrize("ratio", [0, 2])
def test_roi_align_of_opset_10_builds(trtmend, rtx, ratio):
    model, feed = pooling(opset=10, sampling_ratio=ratio)
    fixed, expected = trtmend.fix(model, *RTX), run(model, feed)
    assert_equal(fixed.run(feed), expected, 1e-5)
    rtx.build(fixed.path, feed, expected)


def test_roi_align_stays_where_nvidias_plugin_is(trtmend):
    assert trtmend.fix(pooling()[0]).ops == ["RoiAlign"]


def for_each_map(steps, result, attributes='mode = "linear"'):
    """A Loop that resizes each of `maps` to its entry in `sizes`, and goes on with `steps`."""
    return parse(
        f"""g (float[N, 1, 2, 4, 3] maps, int64[N, 2] sizes) => ({result} y) {{
            shape = Shape(maps)
            trips = Gather(shape, zero)
            y = Loop(trips, start) <body = b (int64 i, bool go) => (go, piece) {{
                map = Gather(maps, i)
                size = Gather(sizes, i)
                all = Concat <axis = 0> (outer, size)
                resized = Resize <{attributes}> (map, "", "", all)
                {steps}
            }}>
        }}""",
        **{"zero": 0, "start": True, "outer": [1, 2], "zeros": [0, 0], "last_two": [2, 3]},
        **{"room": [8, 7], "ones": [1, 1], "rows": [2, -1], "half": np.float32(0.5)},
    )


def maps(*sizes):
    return {"maps": normal(len(sizes), 1, 2, 4, 3), "sizes": np.array(sizes).reshape(-1, 2)}


PADDED = """
    rest = Sub(room, size)
    pads = Concat <axis = 0> (zeros, ones, zeros, rest)
    piece = Pad(resized, pads, half)"""
THRESHOLDED_AND_CROPPED = """
    is_set = Greater(resized, half)
    set = Cast <to = 1> (is_set)
    pads = Concat <axis = 0> (zeros, size, zeros, room)
    moved = Pad(set, pads)
    piece = Slice(moved, zeros, room, last_two)"""


@pytest.mark.parametrize("steps", [PADDED, THRESHOLDED_AND_CROPPED], ids=["padded", "cropped"])
@pytest.mark.parametrize(
    "attributes",
    [
        'mode = "linear"',
        'mode = "cubic", coordinate_transformation_mode = "align_corners"',
        'coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"',
    ],
)
def test_masks_are_pasted_without_being_resized(trtmend, steps, attributes):
    model = for_each_map(steps, "float[N, 1, 2, ?, ?]", attributes)
    fixed, feed = trtmend.fix(model, *RTX), maps([1, 1], [8, 7], [3, 5], [11, 2])
    assert "Resize" not in fixed.ops
    assert_equal(fixed.run(feed), run(model, feed), 1e-5)


def test_a_crop_that_every_piece_falls_short_of_keeps_their_length(trtmend):
    model = for_each_map("piece = Slice(resized, zeros, room, last_two)", "float[N, 1, 2, ?, ?]")
    fixed, feed = trtmend.fix(model, *RTX), maps([5, 9], [5, 12])
    assert_equal(fixed.run(feed), run(model, feed), 1e-5)


@pytest.mark.parametrize("attributes", ['mode = "cubic"', 'mode = "nearest"'])
def test_the_first_peak_is_found_across_tiles(trtmend, attributes):
    steps = """
        planes = Gather(resized, zero)
        flat = Reshape(planes, rows)
        piece = ArgMax <axis = 1, keepdims = 0> (flat)"""
    model = for_each_map(steps, "int64[N, 2]", attributes)
    trtmend.keeps_values(model, maps([1, 1], [5, 7], [150, 67], [64, 131]), *RTX)


def test_another_use_of_the_resized_tensor_is_refused(trtmend):
    model = for_each_map("piece = ReduceMean <keepdims = 0> (resized)", "float[N]")
    assert "ReduceMean" in trtmend.blocker(model, *RTX)["cause"]


@pytest.mark.parametrize("flags", [[], ["--disable=growing-loop"]], ids=["fixed", "blocked"])
def test_resized_rows_that_a_loop_appends_are_all_kept(trtmend, flags):
    model = parse(
        """g (float[N, 2] x) => (float[?, ?] y) {
            shape = Shape(x)
            trips = Gather(shape, zero)
            y = Loop(trips, start, none) <body =
                b (int64 i, bool go, float[?, ?] rows) => (go, more) {
                row = Gather(x, i)
                size = Add(i, one)
                resized = Resize(row, "", "", size)
                pads = Concat <axis = 0> (size, room)
                moved = Pad(resized, pads)
                cut = Slice(moved, first, room)
                piece = Unsqueeze(cut, first)
                more = Concat <axis = 0> (rows, piece)
            }>
        }""",
        **{"zero": 0, "start": True, "one": [1], "first": [0], "room": [8], "none": normal(0, 8)},
    )
    fixed, feed = trtmend.attempt(model, *RTX, *flags), {"x": normal(3, 2)}
    assert fixed.report["builds"] == (not flags)
    assert_equal(fixed.run(feed), run(model, feed))
