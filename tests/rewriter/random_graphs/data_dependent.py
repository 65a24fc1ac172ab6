import numpy as np

from .sketch import maker


def with_ties(g, *shape):
    return (g.integers(np.int32, *shape, below=3) - 1).astype(g.choice([np.float32, np.int64]))


@maker("selection", opsets=(11, 13, 21), tolerance=0)
def non_zero_and_compress(g):
    shape = g.sizes(g.randint(1, 3))
    x, axis = g.input(with_ties(g, *shape) * g.randint(0, 3)), g.randrange(len(shape))
    mask = g.input(g.normal(g.randint(1, shape[axis])) > 0)
    return g.NonZero(x), g.Compress(x, mask, **g.choice([{}, {"axis": axis}]))


@maker("selection", opsets=(11, 13, 21), tolerance=0)
def unique(g):
    x = g.input(with_ties(g, *g.choice([(9, 2), (2, 9), (1, 1), (17, 1)])))
    return g.Unique(x, outputs=4, sorted=g.flip(), **g.choice([{}, {"axis": 0}, {"axis": -1}]))


@maker("selection", opsets=(11, 13, 21), tolerance=0)
def long_top_k(g):
    axis, x = g.flip(), g.integers(np.int32, 4100, 2, below=900)
    x = np.moveaxis(x, 0, axis).astype(g.choice([np.float32, np.int32]))
    return g.TopK(g.input(x), [g.randint(3841, 4100)], axis=axis, largest=g.flip(), outputs=2)


def boxes_and_scores(g, batch, count, classes):
    corners = g.numpy.uniform(0, 4, (batch, count, 2))
    boxes = np.concatenate([corners, corners + g.numpy.uniform(2, 5, corners.shape)], -1)
    return np.float32(boxes), np.float32(g.numpy.uniform(size=(batch, classes, count)))


@maker("suppression", opsets=(11, 13, 21))
def suppression(g):
    boxes, scores = boxes_and_scores(g, 2, 12, 3)
    limits = [g.choice([0, 3, 2**63 - 1])], [0.4], g.choice([None, [0.5], [2.0]])
    inputs = g.input(boxes, (0, 1)), g.input(scores, (0, 2))
    return g.NonMaxSuppression(*inputs, *limits, center_point_box=g.flip())


@maker("selection-in-branch", opsets=(11, 17))
def suppression_unless_empty(g):
    """As torchvision exports `batched_nms`."""
    boxes, scores = boxes_and_scores(g, 1, 9, 1)
    is_kept = g.input(scores[0, 0] > g.choice([0.3, 2]))
    boxes, scores = g.Compress(boxes, is_kept, axis=1), g.Compress(scores, is_kept, axis=2)
    return g.branch(
        g.Equal(g.Size(boxes), 0),
        lambda: g.Identity(np.zeros(0, np.int64)),
        lambda: g.Gather(g.NonMaxSuppression(boxes, scores, [2**63 - 1], [0.4]), 2, axis=1),
    )


def overlap(a, b):
    shared = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0).prod()
    return shared / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - shared)


def detections(boxes, scores, each_class, slots):
    """(4 corners, score, label) rows of one image: class by class, and then the best of all."""
    rows = []
    for label, row in enumerate(scores):
        kept = []
        for it in np.argsort(-row)[:each_class]:
            if row[it] > 0.5 and all(overlap(boxes[it], boxes[other]) < 0.4 for other in kept):
                kept.append(it)
        rows += [[*boxes[it], row[it], label] for it in kept]
    return (sorted(rows, key=lambda it: -it[4]) + [[0] * 6] * slots)[:slots]


@maker("suppression", opsets=(11, 17))
def detector_plugins(g):
    (boxes, scores), slots = boxes_and_scores(g, 2, 12, 3), g.choice([3, 15])
    limits = {"iou_threshold": 0.4, "score_threshold": 0.5}
    each_class, by_class = g.choice([3, 20]), g.input(scores.transpose(0, 2, 1))
    found, limited = (
        np.float32([detections(*image, most, slots) for image in zip(boxes, scores, strict=True)])
        for most in (None, each_class)
    )
    count = (found[..., 4] > 0).sum(1, np.int32, keepdims=True)
    g.answers = [count, found[..., :4], found[..., 4], np.int32(found[..., 5])]
    g.answers += [limited[..., :5], np.int32(np.where(limited[..., 4] > 0, limited[..., 5], -1))]
    efficient = {"max_output_boxes": slots, "outputs": 4, **limits}
    batched = {"topk": each_class, "keep_topk": slots, "outputs": 2, **limits}
    return [
        *g.op("TRT::EfficientNMS_TRT", g.input(boxes), by_class, **efficient),
        *g.op("mmdeploy::TRTBatchedNMS", g.input(boxes[:, :, None]), by_class, **batched),
    ]
