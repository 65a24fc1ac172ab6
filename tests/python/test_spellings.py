"""Everyday operators, under either exporter, on other inputs than the example."""

import functools

import pytest
import torch
import torchvision
from torch import nn
from torch.nn import functional as F

from exporting import Lambda


def floats(*shape):
    return torch.randn(*shape)


def bins(count=12):
    return torch.randint(5, (count,))


def signed():
    return torch.randint(-3000, 3000, (12,))


def matrices():
    return torch.eye(3) * 2 + torch.rand(2, 3, 3)


def spread(index):
    return index[:, None].expand(-1, 2)


def updated_in_place(x, a):
    keep, flags, sums = x > 0, a.clone(), x.new_zeros(5)
    keep &= x < 1
    keep |= x < -1
    flags |= 5
    flags ^= a >> 2
    flags <<= 1
    sums.index_add_(0, a % 5, x, alpha=2)
    sums.index_put_((a % 5,), x * x, accumulate=True)
    return keep, flags, sums


def assigned(x, cells):
    grid, rows, columns = x.new_zeros(3, 2, 5), x.clone(), torch.ones(3, 2, 5)
    grid[cells[:3] * 0 + torch.arange(3), :, cells[:3]] = x[:3]
    columns[cells[:3] % 3, :, cells[3:6]] = 7.0
    rows[x[:, 0] > 0] = x[0]
    return grid, rows, columns


REDUCTIONS = [(it, own) for it in ("sum", "prod", "mean", "amax", "amin") for own in (True, False)]


def segments(x, at):
    lengths = torch.bincount(at, minlength=6)[:6]
    reduce = functools.partial(torch.segment_reduce, x, lengths=lengths)
    return reduce("sum"), reduce("max"), reduce("min", initial=0.5), reduce("mean", initial=0)


USES = {
    "segment_reduce": (segments, lambda: (floats(12, 2), bins())),
    "unique with inverse and counts": (
        lambda at: at.view(6, 2).unique(dim=0, return_inverse=True, return_counts=True),
        lambda: (bins() // 2,),
    ),
    "inverses": (
        lambda m, v: (
            m.inverse(),
            torch.linalg.inv(m.mT),
            torch.linalg.solve(m, m.mT),
            torch.linalg.solve(m, v),
        ),
        lambda: (matrices(), floats(2, 3)),
    ),
    "atan2 on the axes": (
        lambda y, x: (torch.atan2(y.round(), x.round()), y.arctan2(x)),
        lambda: (floats(60), floats(60)),
    ),
    "affine_grid": (
        lambda m, n: (
            F.affine_grid(m[:, :2], (2, 1, 1, 5), align_corners=False),
            F.affine_grid(n, [2, 1, 2, 3, 4], align_corners=True),
        ),
        lambda: (matrices(), floats(2, 3, 4)),
    ),
    "bits": (
        lambda a, b: (a & b, a | 9, 6 ^ b, ~a, a >> 3, a.int() << 2, 1 << (b % 40), a >> (b % 7)),
        lambda: (signed(), signed()),
    ),
    "in place": (updated_in_place, lambda: (floats(12), signed())),
    "scatter_reduce": (
        lambda x, at, start: [
            start.scatter_reduce(0, spread(at), x, way, include_self=own) for way, own in REDUCTIONS
        ],
        lambda: (floats(12, 2), bins(), floats(7, 2)),
    ),
    "other accumulations": (
        lambda x, at: (
            torch.zeros(5, 5, 2).index_put((at, -1 - at), x, accumulate=True),
            torch.ones(2, 5).index_reduce(1, at, x.t(), "amax", include_self=False),
            torch.zeros(2, 3).put(at, x[:, 0], accumulate=True),
            at.bincount(),
            torch.bincount(at, x[:, 1], minlength=8),
        ),
        lambda: (floats(12, 2), bins()),
    ),
    "assignments": (assigned, lambda: (floats(12, 2), bins())),
    "sorting": (
        lambda at: (
            at.argsort(stable=True),
            torch.sort(at, descending=True, stable=True),
            torch.argsort(at > 2, dim=0, stable=True),
            torch.unique_consecutive(at // 3, return_inverse=True, return_counts=True),
            torch.unique_consecutive(at.view(6, 2) // 4, dim=0),
            at.diff(n=2),
            torch.diff(at, prepend=at[:1], append=at[:2]),
        ),
        lambda: (bins(),),
    ),
    "searching": (
        lambda x, many: (
            torch.searchsorted(x.sort().values, x),
            torch.bucketize(x.round(), torch.arange(-2.0, 3), right=True, out_int32=True),
            torch.searchsorted(many.sort().values, many, side="right"),
        ),
        lambda: (floats(2, 9), floats(2100)),
    ),
}


@pytest.mark.parametrize("use", USES)
def test_it_exports_and_builds(export, rtx, use):
    model, make_inputs = USES[use]
    exported, other = export(model, make_inputs(), target="rtx1.7"), make_inputs()
    exported.gives(other, model(*other))
    exported.builds(rtx, other)


@pytest.mark.parametrize("opset", [11, 17])
def test_sums_at_an_opset_whose_scatter_overwrites(trace, opset):
    def model(x, at):
        zeros = torch.zeros(40, 2)
        return zeros.scatter_add(0, spread(at), x), zeros.scatter_reduce(0, spread(at), x, "amax")

    trace.dynamo = False
    exported = trace.attempt(
        model, (floats(6, 2), torch.arange(6)), opset_version=opset, verify=False
    )
    other = floats(6, 2), torch.tensor([3, 3, 9, 3, 9, 0])
    exported.gives(other, model(*other))


def test_windows_and_tables_on_dynamic_axes(export):
    def model(image):
        sides = torch.tensor([image.shape[2], image.shape[1]])
        legacy = torch.Tensor([image.shape[1], 2])
        windows = image.unfold(1, 3, 2).unfold(2, 2, 2)
        return windows / sides * legacy, image.repeat_interleave(2, dim=-2)

    bounds = {"min_shapes": {"args_0": (2, 5, 4)}}
    exported = export(model, (floats(2, 7, 6),), **export.dynamic({1: "h", 2: "w"}), **bounds)
    other = floats(2, 12, 9)
    exported.gives(other, model(other))


def test_arithmetic_that_the_example_does_not_show(trace):
    def model(x, n):
        return (
            x // 0.5,
            n // 3,
            -7 // (n.abs() + 1),
            x.hypot(x + 1),
            x.fmax(x.sqrt()),
            x.kthvalue(3),
            F.one_hot(n.abs()),
        )

    trace.dynamo = False
    exported = trace(model, (torch.rand(12), bins()))
    other = floats(12), bins() * 2 - 5
    exported.gives(other, model(*other))


def test_lengths_that_the_example_does_not_show(trace):
    def model(x, rows):
        grid = x.new_zeros(x.shape[0], 4)
        grid[:, torch.tensor([3, 0])] = x
        return grid, rows.roll((5, -4), (0, 1)) * torch.linspace(-1, 1, rows.shape[1])

    trace.dynamo = False
    exported = trace(
        model, (floats(1, 2), floats(9, 8)), **trace.dynamic({0: "b"}, {0: "h", 1: "w"})
    )
    for other in (floats(3, 2), floats(2, 3)), (floats(1, 2), floats(5, 1)):
        exported.gives(other, model(*other))


def test_attention_with_every_key_masked(export):
    layer = nn.MultiheadAttention(4, 2, batch_first=True).eval()

    def model(x, padding):
        return layer(x, x * 2, x, key_padding_mask=padding, need_weights=False)[0]

    exported = export(Lambda(model, layer=layer), (floats(2, 3, 4), torch.eye(2, 3).bool()))
    other = floats(2, 3, 4), torch.tensor([[True] * 3, [False] * 3])
    exported.gives(other, model(*other))


def test_a_view_of_a_tensor_that_changes(trace):
    def model(x, column):
        x = x * 1
        first = x[:, 0]
        x[:, column] = x[:, column].clamp(max=50)
        return first + 1

    for column in 0, 1:
        exported, other = (
            trace(functools.partial(model, column=column), floats(4, 2)),
            floats(4, 2) + 99,
        )
        exported.gives(other, model(other, column))
        assert exported.report.dynamo == (column == 0)


def test_a_deformable_convolution(export):
    layer, head = torchvision.ops.DeformConv2d(4, 2, 3, 2, 1, groups=2), nn.Conv2d(4, 27, 3, 2, 1)

    def model(image):
        return layer(image, head(image)[:, :18], head(image)[:, 18:].sigmoid())

    exported, other = (
        export(Lambda(model, layer=layer, head=head), floats(1, 4, 7, 7), external_data=False),
        floats(1, 4, 7, 7),
    )
    exported.gives(other, model(other))


def test_one_true_in_the_examples_mask(export):
    def model(depth, fresh, valid):
        depth = depth * 1
        depth[valid] = fresh[valid] + 1
        return depth

    example = floats(5, 2), floats(5, 2), torch.arange(5) == 3
    exported, other = export.attempt(model, example, verify=False), (*example[:2], ~example[2])
    exported.gives(other, model(*other))


def test_a_bare_squeeze_leaves_a_known_rank(trace):
    def model(x):
        return x.mean(1, keepdim=True).squeeze().t()

    options = trace.dynamic({0: "n"}) | {"min_shapes": {"args_0": (2, 3, 4)}}
    exported, other = trace(model, (floats(5, 3, 4),), **options), floats(9, 3, 4)
    exported.gives(other, model(other))


def test_the_other_exporter_is_tried(trace):
    def model(x):
        return torch.fft.rfft(x).abs(), x.view(2, 2, 2).inverse()

    exported, other = trace(model, floats(8)), floats(8)
    exported.gives(other, model(other), 1e-4)
    assert exported.report.dynamo and "from the dynamo exporter" in str(exported.report)
    assert "aten::fft_rfft" in str(exported.report)


def test_a_failure_names_the_line_and_prints_no_graph(export, capfd):
    def model(x):
        doubled = x * 2
        return torch.linalg.eigvalsh(doubled)

    message = export.error(model, matrices())
    assert "test_spellings.py" in message and "torch.linalg.eigvalsh(doubled)" in message
    assert "eigh" in message.partition(" at ")[0] or "eigvalsh" in message.partition(" at ")[0]
    assert "placeholder" in message and len(message) < 900 and capfd.readouterr() == ("", "")
