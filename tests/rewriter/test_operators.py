"""Custom nodes: which are recognized, the route for each target, and what it computes."""

import itertools

import numpy as np
import onnx
import pytest

from harness import any_shape, assert_equal, declare, normal, parse
from operators import grid_sampler
from operators.grid_sampler import grid_sample
from operators.three_interpolate import three_interpolate

# A function for any shapes and attributes; standard nodes for this call; TensorRT's own layer.
FUNCTION, INLINED, NATIVE = ["--target=trt10.7"], ["--target=trt7.0"], ["--target=trt8.5"]
MODES = [it for it in itertools.product([4, 5], range(3), range(3), range(2)) if it[:2] != (5, 2)]


def call(node, feed, rank, opset=11, dynamic=False, **constants):
    inputs = ", ".join(f"{declare(it, dynamic, name)} {name}" for name, it in feed.items())
    element = declare(next(iter(feed.values()))).split("[")[0]
    text = f"g ({inputs}) => ({any_shape(rank, element)} y) {{ y = {node} }}"
    return parse(text, opset, 6 if opset < 12 else 9, **constants)


def cloud(batch=2, channels=3, points=5, queries=7, types=(np.float32, np.int32, np.float32)):
    indices = np.random.default_rng(0).integers(-2, points + 2, (batch, queries, 3))
    arrays = [normal(batch, channels, points), indices, normal(batch, queries, 3, seed=1)]
    return {name: it.astype(kind) for name, it, kind in zip("fiw", arrays, types, strict=True)}


def image(rank=4, sizes=(3, 4, 5), types=(np.float32, np.float32), batch=2):
    grid = normal(batch, *(2, 6, 7)[5 - rank :], rank - 2, seed=1)
    # Pixel centres and edges, where rounding and padding decide.
    grid.flat[::3] = np.round(grid.flat[::3] * 4) / 4
    return {"x": normal(batch, 3, *sizes[5 - rank :]).astype(types[0]), "g": grid.astype(types[1])}


def sampler(mode, padding, align, op="torch.grid_sampler"):
    settings = f"interpolation_mode = {mode}, padding_mode = {padding}, align_corners = {align}"
    return f"{op} <{settings}> (x, g)"


def assert_right(fixed, feed, expected):
    assert_equal(fixed.run(feed), {"y": expected}, 2**-10 if expected.dtype == np.float16 else 1e-5)


@pytest.mark.parametrize("route", [FUNCTION, INLINED])
@pytest.mark.parametrize("types", list(itertools.product(["f4", "f2"], ["i4", "i8"], ["f4", "f2"])))
def test_three_interpolate_in_every_type(trtmend, rtx, route, types):
    feed = cloud(types=types)
    fixed = trtmend.fix(call("pointnet2.ThreeInterpolate(f, i, w)", feed, 3, dynamic=True), *route)
    expected = three_interpolate(*feed.values())
    assert_right(fixed, feed, expected)
    rtx.build(fixed.path, feed, {"y": expected})


@pytest.mark.parametrize("route", [FUNCTION, INLINED])
@pytest.mark.parametrize(
    "sizes", [(0, 2, 3, 4), (2, 0, 3, 4), (2, 3, 0, 4), (2, 3, 4, 0), (1,) * 4]
)
def test_three_interpolate_on_empty_and_unit_axes(trtmend, route, sizes):
    feed = cloud(*sizes)
    fixed = trtmend.fix(call("pointnet2.ThreeInterpolate(f, i, w)", feed, 3, dynamic=True), *route)
    assert_right(fixed, feed, three_interpolate(*feed.values()))


@pytest.mark.parametrize("route", [FUNCTION, INLINED])
def test_three_interpolate_with_wild_values(trtmend, route):
    feed = cloud(types=("f4", "i8", "f4"))
    feed["i"][0, :3] = [[2**32 + 1, -(2**63), 2**63 - 1]] * 3
    feed["f"][:, 0, 0], feed["f"][:, 1, -1], feed["w"][1, :2, 0] = np.nan, np.inf, np.inf
    fixed = trtmend.fix(call("pointnet2.ThreeInterpolate(f, i, w)", feed, 3), *route)
    assert_right(fixed, feed, three_interpolate(*feed.values()))


@pytest.mark.parametrize(
    ("flags", "version", "has_function", "opset"),
    [
        (["--target=trt7.0"], None, False, 11),
        (["--target=trt8.4"], b"1", False, 11),
        (["--target=trt10.6"], b"2", False, 11),
        ([], b"2", True, 15),
        (["--target=trt11.4"], b"2", True, 15),
        (["--plugins=require"], b"2", False, 11),
        (["--plugins=never"], None, False, 11),
        (["--target=rtx1.7"], None, False, 11),
    ],
)
def test_the_route_follows_the_target(trtmend, flags, version, has_function, opset):
    model = call("pointnet2.ThreeInterpolate(f, i, w)", cloud(), 3)
    fixed = trtmend.fix(model, *flags)
    assert fixed.opset == opset
    # A model that was fixed for another target ends up in the same form.
    for result in [fixed, trtmend.attempt(trtmend.fix(model).path, *flags)]:
        nodes = [node for node in result.model.graph.node if node.domain == "trtmend"]
        lookup = {"plugin_namespace": b"trtmend", "plugin_version": version, "float32_inputs": b""}
        assert [{it.name: it.s for it in node.attribute} for node in nodes] == [lookup] * bool(
            version
        )
        assert [it.name for it in result.model.functions] == ["ThreeInterpolate"] * has_function


@pytest.mark.parametrize(
    ("node", "flags"),
    [
        ("pointnet2.ThreeInterpolate(f, i, w)", []),
        ("mmcv.three_interpolate(f, i, w, stray)", []),
        ("trtmend.ThreeInterpolate(f, i, w)", []),
        ("my.domain.Blend(f, i, w)", ["--map=my.domain::Blend=ThreeInterpolate"]),
    ],
)
def test_spellings_of_three_interpolate(trtmend, node, flags):
    feed = cloud()
    fixed = trtmend.fix(call(node, feed, 3, stray=np.float32(0)), *flags)
    assert_right(fixed, feed, three_interpolate(*feed.values()))


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ("ThreeInterpolate(f, i, w, w)", "other than one constant"),
        ("ThreeInterpolate(f, w, i)", "`indices` is float32"),
        ("ThreeInterpolate(f, i)", "takes 3 inputs"),
        ("ThreeInterpolate(f, i, f)", "axis 1 of `weights` is 3"),
        ("ThreeInterpolate <normalize = 1> (f, i, w)", "`normalize`"),
        ("trtmend.ThreeInterpolate(w, f, i)", "`indices` is float32"),
        ("own.Blend(f, i, w)", "does not know own::Blend"),
    ],
)
def test_what_is_not_three_interpolate_is_refused(trtmend, node, cause):
    assert cause in trtmend.blocker(call(node, cloud(), 3))["cause"]


def as_function(trtmend, model):
    """Gives 4-D calls the generic function too: hides their rank, so that no layer can serve."""
    for declared in model.graph.input:
        declared.type.tensor_type.ClearField("shape")
    fixed = trtmend.attempt(model, *FUNCTION)
    assert fixed.ops == ["GridSampler"]
    return fixed


@pytest.mark.parametrize(("rank", "mode", "padding", "align"), MODES)
def test_grid_sampler_in_every_mode(trtmend, rank, mode, padding, align):
    model = call(sampler(mode, padding, align), image(rank), rank, 14, dynamic=True)
    routes = [trtmend.fix(model, "--target=trt8.4", "--plugins=never"), as_function(trtmend, model)]
    wild = image(rank)
    wild["g"].flat[:15:5], wild["x"].flat[0] = [np.nan, np.inf, -np.inf], np.nan
    others = [image(rank, (1, 1, 1)), image(rank, (2, 3, 0)), image(rank, batch=0)]
    for fixed, feed in itertools.product(routes, [image(rank), wild, *others]):
        assert_right(fixed, feed, grid_sample(*feed.values(), mode, padding, align))


@pytest.mark.parametrize(("rank", "mode", "padding", "align"), MODES)
@pytest.mark.parametrize("route", [INLINED, NATIVE, FUNCTION])
def test_grid_sampler_builds(trtmend, rtx, route, rank, mode, padding, align):
    feed = image(rank)
    if (mode, padding) == (grid_sampler.NEAREST, grid_sampler.REFLECTION):
        # ONNX Runtime's GridSample rounds a tie before reflecting it, and PyTorch's afterwards.
        feed["g"] += 1e-3
    model = call(sampler(mode, padding, align), feed, rank, 9, dynamic=align)
    fixed = trtmend.fix(model, *route, *["--plugins=never"] * (route == NATIVE))
    assert ("GridSample" in fixed.ops) == (rank == 4 and route != INLINED)
    expected = grid_sample(*feed.values(), mode, padding, align)
    assert_right(fixed, feed, expected)
    if mode == padding:
        rtx.build(fixed.path, feed, {"y": expected})


@pytest.mark.parametrize("route", [INLINED, FUNCTION])
@pytest.mark.parametrize("rank", [4, 5])
@pytest.mark.parametrize("types", [("f2", "f2"), ("f2", "f4"), ("f4", "f2")])
def test_grid_sampler_in_half_precision(trtmend, rtx, route, rank, types):
    feed = image(rank, types=types)
    fixed = trtmend.fix(call(sampler(0, 0, 0), feed, rank), *route)
    expected = grid_sample(*feed.values(), 0, 0, 0)
    assert_right(fixed, feed, expected)
    rtx.build(fixed.path, feed, {"y": expected})


def test_one_function_serves_different_calls(trtmend, rtx):
    feed = image(4) | {"v": image(5)["x"], "h": image(5)["g"]}
    inputs = ", ".join(f"{declare(it)} {name}" for name, it in feed.items())
    text = f"""g ({inputs}) => ({any_shape(4)} a, {any_shape(5)} b, {any_shape(5)} c) {{
        a = GridSample <mode = "cubic", padding_mode = "border"> (x, g)
        b = GridSample <mode = "nearest", align_corners = 1> (v, h)
        c = GridSample <padding_mode = "reflection"> (v, h)
    }}"""
    fixed = trtmend.fix(parse(text, 20, 9))
    assert (fixed.ops, len(fixed.model.functions)) == (["GridSampler"] * 3, 1)
    expected = {
        "a": grid_sample(feed["x"], feed["g"], 2, 1, 0),
        "b": grid_sample(feed["v"], feed["h"], 1, 0, 1),
        "c": grid_sample(feed["v"], feed["h"], 0, 2, 0),
    }
    assert_equal(fixed.run(feed), expected, 1e-5)
    rtx.build(fixed.path, feed, expected)


@pytest.mark.parametrize(
    "node",
    [
        *(sampler(1, 2, 1, f"{it}.grid_sampler") for it in ["torch", "aten", "mmcv", "mmdeploy"]),
        "aten.grid_sampler_2d(x, g, one, two, yes)",
        "grid_sampler <align_corners = 1> (x, g, one, two)",
        'org.pytorch.aten.ATen <operator = "grid_sampler"> (x, g, one, two, yes)',
        'com.microsoft.GridSample <mode = "nearest", padding_mode = "reflection",'
        " align_corners = 1> (x, g)",
    ],
)
def test_spellings_of_grid_sampler(trtmend, node):
    feed = image()
    fixed = trtmend.fix(call(node, feed, 4, one=1, two=2, yes=True))
    assert (fixed.ops, fixed.opset) == (["GridSample"], 16)
    assert_right(fixed, feed, grid_sample(*feed.values(), 1, 2, 1))


@pytest.mark.parametrize("node", [sampler(0, 0, 0), 'GridSample <mode = "linear"> (x, g)'])
def test_no_mode_is_written_that_tensorrt_would_run_as_nearest(trtmend, node):
    model = call(node, image(), 4, 20)
    assert not trtmend.check(model)["builds"]
    assert "mode" not in [it.name for it in trtmend.fix(model).node("GridSample").attribute]


@pytest.mark.parametrize(
    ("node", "rank", "cause"),
    [
        (sampler(2, 0, 0), 5, "2-D inputs only"),
        (sampler(3, 0, 0), 4, "`interpolation_mode` is 3"),
        ("torch.grid_sampler(x, g)", 4, "is not given"),
        ("torch.grid_sampler(x, g, one, one, g)", 4, "not a constant"),
        ("torch.grid_sampler <padding_mode = 0> (x, g, one, one, one)", 4, "two values"),
        (sampler(0, 0, 0, "other.grid_sampler"), 4, "does not know"),
    ],
)
def test_a_grid_sampler_of_unclear_meaning_is_refused(trtmend, node, rank, cause):
    assert cause in trtmend.blocker(call(node, image(rank), rank, one=1))["cause"]


def test_a_custom_node_inside_a_loop_inside_a_function(trtmend, rtx):
    feed = cloud(points=7)
    inputs = ", ".join(f"{declare(it)} {name}" for name, it in feed.items())
    text = f"""g ({inputs}) => (float[2,3,7] y) {{ y = own.Twice(f, i, w) }}
    <domain: "own", opset_import: ["": 11]> Twice (f, i, w) => (y) {{
        trips = Constant <value = int64 {{2}}> ()
        yes = Constant <value = bool {{1}}> ()
        y = Loop(trips, yes, f) <body = b (int64 n, bool go, float[] h) => (bool on, float[] r) {{
            on = Identity(go)
            r = pointnet2.ThreeInterpolate(h, i, w)
        }}>
    }}"""
    once = three_interpolate(*feed.values())
    expected = three_interpolate(once, feed["i"], feed["w"])
    for route in (FUNCTION, INLINED):
        fixed = trtmend.fix(parse(text, 11, domains=["own"]), *route)
        onnx.checker.check_model(fixed.model, full_check=True)
        assert_right(fixed, feed, expected)
        rtx.build(fixed.path, feed, {"y": expected})
