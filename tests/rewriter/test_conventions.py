"""A custom node gets a convention only on evidence, and is otherwise refused with each `--map`."""

import re
import shlex

import numpy as np
import onnx
import pytest

from harness import assert_equal, normal, one_node, parse, run
from operators import ball_query, furthest_point_sample, voxelize

DOMAINS = ["my", "pointnet2", "pointnet2_ops.utils", "mmcv"]
RANDOM = np.random.default_rng(0)
CLOUD, CENTRES = normal(1, 9, 3), normal(1, 4, 3, seed=1)


def graph(signature, nodes, declared="", **constants):
    declared = f"<{declared}>" * bool(declared)
    return parse(f"g {signature} {declared} {{ {nodes} }}", domains=DOMAINS, **constants)


def offered(trtmend, model):
    """The options that the blocker's remedy prints, as a shell would split them."""
    remedy = trtmend.blocker(model)["remedy"]
    return [shlex.split(it) for it in re.findall(r"`(--map [^`]*)`", remedy)]


def assert_each_map_gives(trtmend, model, feed, answers):
    for flags, answer in zip(offered(trtmend, model), answers, strict=True):
        assert_equal(trtmend.fix(model, *flags).run(feed), answer, 1e-5)


def hits(points, queries):
    return ball_query.reference(points, queries, samples=3, radius=1.5)[0]


QUERY = "my.BallQuery <radius = 1.5, nsample = 3>"


@pytest.mark.parametrize("order", ["a, b", "b, a"])
@pytest.mark.parametrize("rows", [4, 9])
@pytest.mark.parametrize("kind", ["int32", "int64"])
def test_the_declared_rows_show_a_ball_querys_order(trtmend, order, rows, kind):
    model = graph(
        f"(float[1,9,3] a, float[1,4,3] b) => ({kind}[1,{rows},3] y)", f"y = {QUERY} ({order})"
    )
    expected = hits(CLOUD, CENTRES) if rows == 4 else hits(CENTRES, CLOUD)
    assert_equal(trtmend.fix(model).run({"a": CLOUD, "b": CENTRES}), {"y": expected.astype(kind)})


@pytest.mark.parametrize("order", ["a, b", "b, a"])
@pytest.mark.parametrize("lengths", [(9, 4), ("n", 4), ("n", "m")])
def test_grouping_around_the_centres_shows_order_and_layout(trtmend, order, lengths):
    model = graph(
        "(float[1,{},3] a, float[1,{},3] b) => (float[?,?,?,?] y)".format(*lengths),
        f"""i = my.ball_query <max_radius = 1.5, sample_num = 3> ({order})
            at = Transpose <perm = [0, 2, 1]> (a)
            near = my.group_points(at, i)
            bt = Transpose <perm = [0, 2, 1]> (b)
            centres = Unsqueeze(bt, last)
            y = Sub(near, centres)""",
        last=[3],
    )
    expected = (CLOUD[0][hits(CLOUD, CENTRES)] - CENTRES[:, :, None]).transpose(0, 3, 1, 2)
    assert_equal(trtmend.fix(model).run({"a": CLOUD, "b": CENTRES}), {"y": expected})


@pytest.mark.parametrize(
    "signature",
    [
        pytest.param("(float[1,9,3] a, float[1,4,3] b) => (int32[?,?,?] y)", id="fewer rows"),
        pytest.param("(float[1,n,3] a, float[1,4,3] b) => (int32[1,4,3] y)", id="traced lengths"),
    ],
)
def test_a_ball_query_that_shows_no_order_is_refused(trtmend, signature):
    answers = [{"y": hits(CLOUD, CENTRES)}, {"y": hits(CENTRES, CLOUD)}]
    model = graph(signature, f"y = {QUERY} (a, b)")
    assert_each_map_gives(trtmend, model, {"a": CLOUD, "b": CENTRES}, answers)


def test_a_cloud_that_queries_itself_needs_no_order(trtmend):
    model = graph("(float[1,n,3] a) => (int32[?,?,?] y)", f"y = {QUERY} (a, a)")
    assert_equal(trtmend.fix(model).run({"a": CLOUD}), {"y": hits(CLOUD, CLOUD)})


SQUARE, PICKS = normal(1, 6, 6), RANDOM.integers(0, 6, (1, 6), np.int32)
FIRST, LAST = SQUARE[:, :, PICKS[0]], SQUARE[:, PICKS[0]]
GATHER = "(float[1,6,6] f, int32[1,6] i) => (float[1,6,6] y)"


def test_a_layout_that_no_shape_shows_is_refused(trtmend):
    model = graph(GATHER, "y = my.GatherPoints(f, i)")
    assert_each_map_gives(trtmend, model, {"f": SQUARE, "i": PICKS}, [{"y": FIRST}, {"y": LAST}])


@pytest.mark.parametrize(
    "nodes",
    [
        "y = pointnet2_ops.utils.gather_points(f, i)",
        "g = Conv(f, w) y = my.gather_points(g, i)",
        "g = my.gather_points(f, i) h = Identity(g) y = Conv(h, w)",
    ],
)
def test_a_library_or_a_convolution_shows_channels_first(trtmend, nodes):
    model = graph(GATHER, nodes, w=np.eye(6, dtype=np.float32)[..., None])
    assert_equal(trtmend.fix(model).run({"f": SQUARE, "i": PICKS}), {"y": FIRST})


@pytest.mark.parametrize("points", [5, "n"])
def test_a_later_product_shows_channels_last(trtmend, points):
    model = graph(
        f"(float[1,{points},4] f, int32[1,m,3] i, float[1,m,3] w) => (float[?,?,?] y)",
        "g = my.ThreeInterpolate(f, i, w) r = Relu(g) y = MatMul(r, dense)",
        dense=(dense := normal(4, 2)),
    )
    feed = {"f": normal(1, 5, 4), "i": RANDOM.integers(0, 5, (1, 7, 3), np.int32)}
    feed["w"] = normal(1, 7, 3, seed=2)
    blended = (feed["f"][0][feed["i"]] * feed["w"][..., None]).sum(2)
    assert_equal(trtmend.fix(model).run(feed), {"y": blended.clip(0) @ dense}, 1e-5)


SQUARES = np.sort(((CLOUD[:, :, None] - CENTRES[:, None]) ** 2).sum(-1))[..., :3]
NEAREST = "(float[1,9,3] a, float[1,4,3] b) => (float[1,9,3] y)"


@pytest.mark.parametrize(
    "nodes",
    [
        "y, i = pointnet2.ThreeNN(a, b)",
        "d, i = my.ThreeNN(a, b) e = Relu(d) y = Sqrt(e)",
        "d, i = mmcv.three_nn(a, b) y = Sqrt(d)",
    ],
)
def test_distances_are_plain_or_squared_by_domain_or_use(trtmend, nodes):
    fixed = trtmend.fix(graph(NEAREST, nodes))
    assert_equal(fixed.run({"a": CLOUD, "b": CENTRES}), {"y": SQUARES**0.5}, 1e-5)


@pytest.mark.parametrize(
    ("nodes", "power"),
    [
        pytest.param("y, i = my.ThreeNN(a, b)", 1, id="no evidence"),
        pytest.param("d, i = pointnet2.ThreeNN(a, b) y = Sqrt(d)", 0.5, id="evidence for both"),
    ],
)
def test_distances_that_may_be_either_are_refused(trtmend, nodes, power):
    answers = [{"y": it**power} for it in (SQUARES**0.5, SQUARES)]
    assert_each_map_gives(trtmend, graph(NEAREST, nodes), {"a": CLOUD, "b": CENTRES}, answers)


def test_distances_that_nothing_reads_need_no_convention(trtmend):
    model = graph(NEAREST.replace("(float[1,9,3] y", "(int32[1,9,3] y"), "d, y = my.three_nn(a, b)")
    assert "ThreeNN" in trtmend.fix(model).ops


def test_sampling_that_may_skip_the_origin_is_refused(trtmend):
    padded = CLOUD + 5
    padded[:, 6:] = 0
    answers = [
        {"y": furthest_point_sample.reference(padded, samples=4, skip_near_origin=it)[0]}
        for it in (True, False)
    ]
    assert (answers[0]["y"] != answers[1]["y"]).any()
    sampling = "y = my.FurthestPointSampling <npoint = 4> (a)"
    model = graph("(float[1,9,3] a) => (int32[1,4] y)", sampling)
    assert_each_map_gives(trtmend, model, {"a": padded}, answers)


def test_coordinates_outside_mmcv_are_refused_with_both_orders(trtmend):
    points = RANDOM.uniform(0, 3, (20, 4)).astype(np.float32)
    grid = {"voxel_size": [1.0] * 3, "point_cloud_range": [0.0, 0.0, 0.0, 3.0, 2.0, 1.0]}
    grid |= {"max_num_points": 2, "max_voxels": 9}
    *padded, [count] = voxelize.reference(points, np.ones(20), **grid)
    zyx = {f"y{at}": it[:count] for at, it in enumerate(padded)}
    model, feed = one_node("my::Voxelization", grid, [points], zyx.values())
    assert_each_map_gives(trtmend, model, feed, [zyx, zyx | {"y1": zyx["y1"][:, ::-1]}])


def test_a_list_of_pillars_with_no_number_of_frames_is_refused(trtmend):
    features, coords = normal(3, 2), np.int32([[0, 0, 0, 1], [1, 0, 1, 0], [0, 0, 1, 1]])
    grids = np.zeros((2, 2, 2, 2), np.float32)
    grids[coords[:, 0], :, coords[:, 2], coords[:, 3]] = features
    inputs = [features, coords, np.int32([3])]
    model, feed = one_node("my::PillarScatter", {"dense_shape": [2, 2]}, inputs, [grids])
    assert_each_map_gives(trtmend, model, feed, [{"y0": grids.sum(0)[None]}, {"y0": grids}])


def test_a_suggested_option_quotes_the_nodes_domain(trtmend):
    model, feed = one_node("a b;c::GatherPoints", {}, [SQUARE, PICKS], [FIRST])
    assert_each_map_gives(trtmend, model, feed, [{"y0": FIRST}, {"y0": LAST}])


@pytest.mark.parametrize(
    "node",
    [
        'my.GatherOperation <plugin_version = "1"> (f, i)',
        'pointnet2.GatherPoints <plugin_namespace = "acme"> (f, i)',
        'mmcv.MMCVCornerPool <plugin_namespace = "acme", mode = 0> (f)',
    ],
)
def test_a_node_for_someone_elses_plugin_stays_theirs(trtmend, node):
    model = graph(GATHER, f"y = {node}")
    fixed = trtmend.fix(model)
    assert fixed.model.graph.node == model.graph.node
    assert [it["check"] for it in fixed.report["warnings"]] == ["other-plugin"]
    assert trtmend.blocker(model, "--target=rtx1.7")["check"] == "unknown-operator"


@pytest.mark.parametrize(
    ("node", "name"),
    [
        ("mmcv.MMCVCornerPool <mode = 0, reach = 2> (x)", "reach"),
        ('mmcv.MMCVInstanceNormalization <epsilon = "0.1"> (x, w, w)', "epsilon"),
        ("Hardmax <temperature = 2.0> (x)", "temperature"),
    ],
)
def test_an_attribute_that_no_formula_reads_is_a_blocker(trtmend, node, name):
    model = graph("(float[1,2,3,3] x) => (float[1,2,3,3] y)", f"y = {node}", w=normal(2))
    assert f"`{name}`" in trtmend.blocker(model, "--target=trt8.4")["cause"]


def test_mmcvs_suppression_keeps_both_of_its_limits(trtmend):
    boxes = np.float32([[it, 0, it + 0.5, 1] for it in range(5)])
    feed = {"b": boxes, "s": np.float32([0.3, 0.9, 0.1, 0.5, 0.7])}
    for limits, kept in (
        ("score_threshold = 0.3", [1, 4, 3]),
        ("max_num = 2, score_threshold = 0.0", [1, 4]),
        ("max_num = -1", [1, 4, 3, 0, 2]),
    ):
        node = f"y = mmcv.NonMaxSuppression <iou_threshold = 0.5, {limits}> (b, s)"
        model = graph("(float[5,4] b, float[5] s) => (int64[?] y)", node)
        assert_equal(trtmend.fix(model).run(feed), {"y": np.int64(kept)})


POOL = "p = mmcv.MMCVCornerPool <mode = 1> (x)"


@pytest.mark.parametrize(
    ("output", "inner", "check"),
    [
        ("float[?,?,?,?]", "float[1,3,3,2] p", "unknown-operator"),
        ("float[?,?,?,?]", "int32[1,2,3,3] p", "unknown-operator"),
        ("float[1,3,3,2]", "", "misread-node"),
    ],
)
def test_a_result_that_contradicts_the_file_is_a_blocker(trtmend, output, inner, check):
    model = graph(f"(float[1,2,3,3] x) => ({output} y)", f"{POOL} y = Identity(p)", inner)
    [blocker, *_] = trtmend.attempt(model).report["blockers"]
    assert (blocker["check"], "declare" in blocker["cause"]) == (check, True)


def test_lengths_that_a_trace_froze_contradict_nothing(trtmend):
    model = graph(
        "(float[n,2,3,3] x) => (float[1,2,3,3] y)", f"{POOL} y = Neg(p)", "float[1,2,3,3] p"
    )
    x = normal(2, 2, 3, 3)
    assert_equal(trtmend.fix(model).run({"x": x}), {"y": -np.maximum.accumulate(x, 2)})


def test_a_result_that_is_declared_as_the_first_input_loses_that_declaration(trtmend):
    model = graph(
        "(float[1,9,3] a) => (int64[1,4] y)",
        "i = mmcv.furthest_point_sample <npoint = 4> (a) y = Cast <to = 7> (i)",
        "float[1,9,3] i",
    )
    fixed = trtmend.fix(model)
    onnx.checker.check_model(fixed.model, full_check=True)
    expected = furthest_point_sample.reference(CLOUD, samples=4)[0].astype(np.int64)
    assert_equal(fixed.run({"a": CLOUD}), {"y": expected})


def without_opset(node, shape="2,3,4"):
    model = parse(f"g (float[{shape}] x) => (float[{shape}] y) {{ {node} }}", ir_version=7)
    del model.opset_import[:]
    return model


@pytest.mark.parametrize("node", ["Softmax <axis = 1>", "LogSoftmax", "Softmax <axis = 0>"])
def test_a_missing_opset_that_decides_a_result_is_a_blocker(trtmend, node):
    model, feed = without_opset(f"y = {node} (x)"), {"x": normal(2, 3, 4)}
    versions = re.findall(r"opset_import.add\(version=(\d+)\)", trtmend.blocker(model)["remedy"])
    assert trtmend.blocker(trtmend.attempt(model).path)["check"] == "ambiguous-opset"
    answers = []
    for version in versions:
        named = without_opset(f"y = {node} (x)")
        named.opset_import.add(version=int(version))
        answers.append(trtmend.keeps_values(named, feed).run(feed)["y"])
    assert not np.allclose(*answers)


@pytest.mark.parametrize(
    ("nodes", "shape"),
    [
        ("y = Softmax <axis = 2> (x)", "2,3,4"),
        ("y = Softmax(x)", "2,3"),
        ("u = Unsqueeze <axes = [0]> (x) s = Softmax(u) y = Squeeze <axes = [0]> (s)", "2,3"),
    ],
)
def test_a_missing_opset_that_decides_nothing_is_added(trtmend, nodes, shape):
    model, feed = without_opset(nodes, shape), {"x": normal(*map(int, shape.split(",")))}
    fixed = trtmend.fix(model)
    model.opset_import.add(version=11)
    assert_equal(fixed.run(feed), run(model, feed), 1e-6)
