"""The nodes of mmdeploy, of the BEV detectors and of NVIDIA's NMS plugins."""

import numpy as np
import pytest

from foreign import fixes_to
from harness import assert_equal, normal, one_node, parse, run
from operators import _regions, bev_pool
from run_model import on_kernels


def test_sorted_rows_are_pooled_into_their_cells(trtmend, rtx):
    places = np.random.default_rng(0).integers(0, [4, 5, 3, 2], (70, 4), np.int32)
    places, rows = places[np.lexsort(places.T)], normal(70, 6)
    starts = np.int32(np.flatnonzero(np.diff(places, axis=0, prepend=-1).any(1)))
    expected = np.zeros((2, 3, 4, 5, 6), np.float32)
    np.add.at(expected, tuple(places.T[[3, 2, 0, 1]]), rows)
    inputs = [rows, places, np.int32(np.diff(starts, append=70)), starts]
    attributes = {"batch_size": 2, "dimension": 3, "height": 4, "width": 5}
    assert fixes_to(trtmend, rtx, "autoware::QuickCumsumCuda", attributes, inputs, [expected], 1e-5)


@pytest.mark.parametrize(
    ("order", "is_lifted"),
    [
        ([0, 1, 3, 4, 2], True),
        ([3, 4, 0, 1, 2], True),
        ([0, 1, 2, 4, 3], True),
        ([0, 1, 2, 3, 4], False),
    ],
)
def test_a_product_of_depths_and_features_is_never_made(trtmend, order, is_lifted):
    rng = np.random.default_rng(0)
    rows, _, cells, starts, lengths = map(
        np.int32, bev_pool.lists(rng.integers(0, 9, 99), *[rng.integers(-2, 122, 99)] * 2)
    )
    model = parse(
        f"""g (float[6,1,4,5] depth, float[6,4,1,5] features) => (float[9,4] y) {{
            product = Mul (features, depth)
            parted = Reshape (product, cameras)
            moved = Transpose <perm = {order}> (parted)
            flat = Reshape (moved, matrix)
            y = trtmend.BevPool <cell_count = 9> (one, flat, zeros, rows, cells, starts, lengths)
        }}""",
        domains=["trtmend"],
        cameras=[2, 3, 4, 4, 5],
        matrix=[-1, 4],
        one=np.float32([1]),
        zeros=rows * 0,
        rows=rows,
        cells=cells,
        starts=starts,
        lengths=lengths,
    )
    feed = {"depth": normal(6, 1, 4, 5), "features": normal(6, 4, 1, 5, seed=1)}
    flat = (feed["depth"] * feed["features"]).reshape(2, 3, 4, 4, 5).transpose(order).reshape(-1, 4)
    [expected] = bev_pool.reference(np.ones(1), flat, rows * 0, rows, cells, starts, lengths, 9)
    fixed = trtmend.fix(model)
    assert is_lifted == all("product" not in it.output for it in fixed.model.graph.node)
    assert_equal(on_kernels(fixed.path, feed), {"y": expected}, 1e-5)


def grid_sample(image, grid, **attributes):
    return run(*one_node("GridSample", attributes, [image, np.float32(grid)], [image], opset=20))[
        "y0"
    ]


@pytest.mark.parametrize("rank", [2, 3])
def test_bevformers_grid_samplers(trtmend, rtx, rank):
    image, grid = normal(2, 3, *(4, 5, 6)[:rank]), normal(2, rank, *(3, 2, 4)[:rank]) * 8
    expected = grid_sample(
        image, np.moveaxis(grid, 1, -1) / 10, padding_mode="border", align_corners=1
    )
    attributes = {"interpolation_mode": 0, "padding_mode": 1, "align_corners": 1}
    fixes_to(
        trtmend, rtx, f"bev::GridSampler{rank}DTRT", attributes, [image, grid], [expected], 1e-5
    )


@pytest.mark.parametrize("mode", ["linear", "nearest"])
def test_rotation(trtmend, rtx, mode):
    image, (y, x) = normal(2, 6, 9), np.indices((6, 9)) + 0.5
    places = (x + 1j * y - (4 + 2j)) * np.exp(1j * np.radians(25)) + (4 + 2j)
    expected = grid_sample(
        image[None], np.stack([places.real / 4.5 - 1, places.imag / 3 - 1], -1)[None], mode=mode
    )
    inputs = [image, np.float32([25]), np.float32([4, 2])]
    fixes_to(
        trtmend,
        rtx,
        "RotateTRT",
        {"interpolation": int(mode == "nearest")},
        inputs,
        [expected[0]],
        1e-5,
    )


def test_inverse_scatter_and_attention(trtmend, rtx):
    matrices, query, key, mask = (
        normal(2, 4, 4),
        normal(2, 3, 4),
        normal(2, 5, 4, seed=1),
        normal(3, 5),
    )
    weights = np.exp(query @ key.mT / 2 + mask)
    weights /= weights.sum(-1, keepdims=True)
    for op, inputs, outputs in [
        ("InverseTRT", [matrices], [np.linalg.inv(matrices)]),
        (
            "mmdeploy::ScaledDotProductAttentionTRT",
            [query, key, -key, mask],
            [weights @ -key, weights],
        ),
        ("mmdeploy::ScatterND", [mask, np.int32([[2]]), mask[:1]], [mask[[0, 1, 0]]]),
    ]:
        fixes_to(trtmend, rtx, op, {}, inputs, outputs, 1e-4)


def test_select_and_pad(trtmend, rtx):
    features, filler = normal(3, 5, 2), normal(2, seed=1)
    flags = np.int32([[0, 1, 0, 1, 0], [0] * 5, [1] * 5])
    expected = np.stack(
        [
            np.vstack([it[own != 0], [filler] * 4])[:4]
            for it, own in zip(features, flags, strict=True)
        ]
    )
    fixes_to(
        trtmend,
        rtx,
        "custom_op::SelectAndPadPlugin",
        {"P": 4},
        [features, flags, filler],
        [expected],
    )


def test_grid_priors(trtmend, rtx):
    base = normal(3, 4)
    expected = np.float32(
        [it + np.array([8 * x, 4 * y] * 2) for y, x in np.ndindex(2, 5) for it in base]
    )
    inputs = [base, np.zeros((2, 0), "f4"), np.zeros((5, 0), "f4")]
    fixes_to(
        trtmend,
        rtx,
        "mmdeploy::GridPriorsTRT",
        {"stride_h": 4, "stride_w": 8},
        inputs,
        [expected],
        1e-6,
    )


MAPS, STRIDES = [normal(2, 3, 16 // it, 24 // it, seed=it) for it in (1, 2, 4)], [4.0, 8.0, 16.0]
BINS = {"output_height": 2, "output_width": 3}


def regions(count, columns):
    """The image, a corner or a centre, a size, and an angle."""
    rows = np.random.default_rng(0).uniform(
        [0, -5, -5, 1, 1, -3], [2, 60, 40, 70, 70, 3], (count, 6)
    )
    return np.float32(np.column_stack([rows[:, 0].astype(int), rows[:, 1:columns]]))


def level_of(row):
    return int(np.clip(np.log2(np.sqrt(row[3] * row[4]) / 12), 0, 2))


@pytest.mark.parametrize(
    ("count", "ratio", "aligned", "mode", "factor"),
    [(9, 0, 1, 1, 1.0), (9, 2, 0, 0, 1.5), (0, 2, 1, 1, -1.0)],
)
def test_regions_from_several_levels(trtmend, rtx, count, ratio, aligned, mode, factor):
    rows, expected = regions(count, 5), np.zeros((count, 3, 2, 3), "f4")
    for number, row in enumerate(rows):
        stride, image = STRIDES[level_of(row)], MAPS[level_of(row)][int(row[0])]
        centre, size = (
            (row[1:3] + row[3:] / 2) / stride - aligned / 2,
            ((row[3:] + 1) * factor - 1) / stride,
        )
        centre += (size.clip(1 - aligned) - size) / 2
        expected[number] = _regions.pooled(
            image, centre, size.clip(1 - aligned), 0, (2, 3), ratio, [np.max, np.mean][mode]
        )
    rows[:, 3:] += rows[:, 1:3]
    attributes = BINS | {
        "sampling_ratio": ratio,
        "aligned": aligned,
        "pool_mode": mode,
        "roi_scale_factor": factor,
        "finest_scale": 12,
        "featmap_strides": STRIDES,
    }
    fixes_to(
        trtmend,
        rtx,
        "mmdeploy::MMCVMultiLevelRoiAlign",
        attributes,
        [rows, *MAPS],
        [expected],
        1e-5,
    )


@pytest.mark.parametrize(("ratio", "aligned", "clockwise"), [(2, 1, 1), (0, 0, 0)])
def test_rotated_regions(trtmend, rtx, ratio, aligned, clockwise):
    rows, shared = (
        regions(9, 6),
        BINS | {"sampling_ratio": ratio, "aligned": aligned, "clockwise": clockwise},
    )
    expected = _regions.rotated(MAPS[0], rows, (2, 3), 0.25, ratio, aligned, clockwise)
    fixes_to(
        trtmend,
        rtx,
        "mmdeploy::MMCVRoIAlignRotated",
        shared | {"spatial_scale": 0.25},
        [MAPS[0], rows],
        [expected],
        1e-5,
    )

    grown = rows * [1, 1, 1, 1.25, 1.25, 1]
    each = [
        _regions.rotated(image, grown, (2, 3), 1 / it, ratio, aligned, clockwise, 1)
        for image, it in zip(MAPS, STRIDES, strict=True)
    ]
    expected = np.stack([each[level_of(row)][number] for number, row in enumerate(rows)])
    attributes = shared | {"roi_scale_factor": 1.25, "finest_scale": 12, "featmap_strides": STRIDES}
    fixes_to(
        trtmend,
        rtx,
        "mmdeploy::MMCVMultiLevelRotatedRoiAlign",
        attributes,
        [rows, *MAPS],
        [expected],
        1e-5,
    )


def test_mmcvs_maximum_is_of_whole_samples(trtmend, rtx):
    rows = regions(5, 5)
    expected = [
        _regions.pooled(
            MAPS[0][int(it[0])], (it[1:3] + it[3:] / 2) / 4 - 0.5, it[3:] / 4, 0, (2, 3), 2, np.max
        )
        for it in rows
    ]
    rows[:, 3:] += rows[:, 1:3]
    attributes = BINS | {"sampling_ratio": 2, "aligned": 1, "mode": "max", "spatial_scale": 0.25}
    fixes_to(
        trtmend, rtx, "mmcv::MMCVRoiAlign", attributes, [MAPS[0], rows], [np.stack(expected)], 1e-5
    )


NMS = {
    "shareLocation": 1,
    "backgroundLabelId": -1,
    "numClasses": 1,
    "topK": 3,
    "keepTopK": 3,
    "scoreThreshold": 0.1,
    "iouThreshold": 0.4,
    "clipBoxes": 0,
}
# The first two have an IoU of 1/3, of 1/2 in whole pixels, and of 1/8 if only areas count those.
BOXES, SCORES = (
    np.float32([[[[0, 0, 2, 2]], [[1, 0, 3, 2]], [[9, 9, 7, 7]]]]),
    np.float32([[[0.9], [0.8], [0.7]]]),
)


@pytest.mark.parametrize(
    ("attributes", "kept"),
    [
        ({"isNormalized": 1}, [0, 1, 2]),
        ({"isNormalized": 0}, [0, 2]),
        ({"isNormalized": 0, "caffeSemantics": 0}, [0, 1, 2]),
    ],
)
def test_nvidias_batched_nms_where_it_is_gone(trtmend, rtx, attributes, kept):
    rows, exists = np.resize(kept, 3), np.arange(3) < len(kept)
    outputs = [
        np.int32([[len(kept)]]),
        BOXES[:, rows, 0] * exists[:, None],
        SCORES[:, rows, 0] * exists,
        np.float32([exists]) - 1,
    ]
    node = "TRT::BatchedNMSDynamic_TRT", NMS | attributes, [BOXES, SCORES], outputs
    fixes_to(trtmend, rtx, *node)
    assert trtmend.attempt(one_node(*node)[0], "--target=trt10.3").rules == []


def test_efficient_nms_decodes_its_anchors(trtmend):
    offsets, anchors = np.float32([[[0.5, -1, np.log(2), 0]]]), np.float32([[[10, 20, 4, 2]]])
    outputs = [np.int32([[1]]), np.float32([[[8, 17, 16, 19]]]), SCORES[:, 0], np.int32([[0]])]
    attributes = {
        "iou_threshold": 0.5,
        "score_threshold": 0.1,
        "max_output_boxes": 1,
        "box_coding": 1,
    }
    model, feed = one_node(
        "EfficientNMS_TRT", attributes, [offsets, SCORES[:, :1], anchors], outputs
    )
    got = trtmend.fix(model, "--target=rtx1.7").run(feed)
    assert_equal(got, dict(zip(got, outputs, strict=True)), 1e-6)
