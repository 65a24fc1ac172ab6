"""The operators of camera and BEV detectors, held to each library's results."""

import sys
from functools import partial

import numpy as np
import pytest
import torch
import torchvision
from torch import nn

from exporting import agrees
from operators import _deformable, _regions, bev_pool, deformable_attention, forward_warp
from stand_ins import autograd, module, opaque


@pytest.fixture
def install(monkeypatch):
    def put(name, **members):
        monkeypatch.setitem(sys.modules, name, module(**members))
        return sys.modules[name]

    return put


def test_deformable_attention(export, install, rtx):
    def compute(*args):
        return deformable_attention.reference(*args[:5])[0].reshape(2, 5, -1)

    mmcv = install(
        "mmcv.ops.multi_scale_deform_attn",
        MultiScaleDeformableAttnFunction=autograd(compute),
        multi_scale_deformable_attn_pytorch=opaque(
            lambda value, levels, *rest: compute(value, levels, np.array([0, 20]), *rest)
        ),
    )
    detr = install("ops.functions.ms_deform_attn_func", MSDeformAttnFunction=autograd(compute))
    shapes, starts = torch.tensor([[4, 5], [2, 3]]), torch.tensor([0, 20])

    def model(value, *samples):
        return (
            mmcv.MultiScaleDeformableAttnFunction.apply(value, shapes, starts, *samples, 64),
            mmcv.multi_scale_deformable_attn_pytorch(value * 2, shapes, *samples),
            detr.MSDeformAttnFunction.apply(-value, shapes, starts, *samples, 64),
        )

    def inputs():
        return torch.randn(2, 26, 2, 4), torch.rand(2, 5, 2, 2, 3, 2), torch.rand(2, 5, 2, 2, 3)

    agrees(export, model, inputs, "DeformableAttention").builds_without_plugins(rtx, inputs())


def test_dcn_and_sparse4d(export, install):
    def third(image, offsets, weights, *it):
        return _deformable.dcn(
            image, offsets, weights, it[:2], it[2:4], it[4:6], it[6:8], it[8], it[10], it[12]
        )

    def fourth(image, both, *settings):
        groups = both[..., :48].reshape(1, 4, 5, 2, 24)
        return third(image, groups[..., :16], groups[..., 16:], *settings)

    dcn3 = install("ops_dcnv3.functions.dcnv3_func", DCNv3Function=autograd(third)).DCNv3Function
    dcn4 = install("DCNv4.functions.dcnv4_func", DCNv4Function=autograd(fourth)).DCNv4Function
    sparse4d = install(
        "plugin.ops.deformable_aggregation",
        DeformableAggregationFunction=autograd(_deformable.aggregate),
    )
    _, shapes, starts, *_ = map(torch.from_numpy, _deformable.cameras(np.random.default_rng(0)))

    def model(image, both, features, locations, weights):
        return (
            dcn3.apply(
                image,
                both[:, :3, :, :24],
                both[:, 1:, :, 24:36],
                2,
                3,
                2,
                1,
                1,
                2,
                1,
                2,
                2,
                4,
                1.5,
                256,
                0,
            ),
            dcn4.apply(image, both, 3, 3, 1, 1, 1, 1, 1, 1, 2, 4, 1.0, 256, 1),
            sparse4d.DeformableAggregationFunction.apply(
                features, shapes, starts, locations, weights
            ),
        )

    def inputs():
        images = torch.randn(1, 4, 5, 8), torch.randn(1, 4, 5, 56), torch.rand(2, 52, 8)
        return *images, torch.rand(2, 3, 4, 2, 2) * 1.4 - 0.2, torch.rand(2, 3, 4, 2, 2, 2)

    agrees(export, model, inputs, "DeformableAttention")


def test_mmcvs_deformable_convolutions_and_rotated_regions(export, install):
    def convolve(*args):
        image, offset, mask, weight, bias = (
            it if it is None else torch.from_numpy(it) for it in args[:5]
        )
        return torchvision.ops.deform_conv2d(image, offset, weight, bias, *args[5:8], mask).numpy()

    plain = install(
        "mmcv.ops.deform_conv",
        DeformConv2dFunction=autograd(
            lambda x, offset, w, *rest: convolve(x, offset, None, w, None, *rest)
        ),
    )
    modulated = install(
        "mmcv.ops.modulated_deform_conv", ModulatedDeformConv2dFunction=autograd(convolve)
    )
    rotated = install(
        "mmcv.ops.roi_align_rotated", RoIAlignRotatedFunction=autograd(_regions.rotated)
    )
    weight, bias, window = torch.randn(4, 3, 2, 3), torch.randn(4), ((2, 1), (1, 2), (1, 2), 2, 3)

    def model(image, offset, mask, boxes):
        regions = torch.cat([torch.tensor([[0.0], [1], [1]]), boxes], 1)
        return (
            plain.DeformConv2dFunction.apply(image, offset, weight, *window, False, 32),
            modulated.ModulatedDeformConv2dFunction.apply(
                image, offset, mask, weight, bias, *window
            ),
            rotated.RoIAlignRotatedFunction.apply(image, regions, (2, 3), 0.5, 2, True, True),
            rotated.RoIAlignRotatedFunction.apply(image, regions, (2, 3), 0.5, 1, False, False),
        )

    def inputs():
        return (
            torch.randn(2, 6, 6, 5),
            torch.randn(2, 36, 4, 5),
            torch.rand(2, 18, 4, 5),
            torch.rand(3, 5) * 9,
        )

    agrees(partial(export, external_data=False), model, inputs, "DeformableTaps")


def test_softsplat(export, install, rtx):
    function = autograd(lambda image, flow: forward_warp.reference(image, flow, flow[:, :1])[0])

    def softsplat(image, flow, metric, mode):
        if mode == "sum":
            return function.apply(image, flow)
        weights = {"avg": torch.ones_like(flow[:, :1]), "linear-zeroeps": metric}.get(mode)
        weights = metric.exp() if weights is None else weights
        sums, total = function.apply(torch.cat([image * weights, weights], 1), flow).split(
            [3, 1], 1
        )
        return sums / (total + (total == 0) if "zero" in mode else total + 1e-7)

    install("softsplat", softsplat=softsplat, softsplat_func=function)

    def model(image, flow, metric):
        modes = {"sum": None, "avg": None, "linear-zeroeps": metric, "soft": metric}
        return [softsplat(image, flow, it, mode) for mode, it in modes.items()]

    def inputs():
        return torch.rand(1, 3, 6, 7), torch.randn(1, 2, 6, 7), torch.rand(1, 1, 6, 7) + 0.1

    agrees(export, model, inputs, "ForwardWarp").builds_without_plugins(rtx, inputs())


def test_bevdets_and_bevfusions_pooling(export, install):
    def by_ranks(depth, feat, *rest):
        [sums] = bev_pool.reference(depth.ravel(), feat.reshape(-1, 4), *rest[:3], *rest[4:], 12)
        return np.moveaxis(sums.reshape(rest[3]), -1, 1)

    def by_coordinates(feats, coords, *grid):
        sums = np.zeros((*grid, 4), np.float32)
        np.add.at(sums, tuple(coords.T[[3, 2, 0, 1]]), feats)
        return np.moveaxis(sums, -1, 1)

    bevdet = install("mmdet3d.ops.bev_pool_v2.bev_pool", bev_pool_v2=opaque(by_ranks))
    bevfusion = install("mmdet3d.ops.bev_pool.bev_pool", bev_pool=opaque(by_coordinates))
    drawn = np.random.default_rng(0).integers(0, [12, 60, 20], (50, 3)).T
    lists = [torch.from_numpy(it).int() for it in bev_pool.lists(*drawn)]

    def model(depth, feat, coords):
        return (
            bevdet.bev_pool_v2(depth, feat, *lists[:3], (1, 1, 3, 4, 4), *lists[3:]),
            bevfusion.bev_pool(feat.flatten(0, 3), coords, 2, 2, 3, 4),
        )

    def inputs():
        return (
            torch.rand(1, 2, 3, 2, 5),
            torch.randn(1, 2, 2, 5, 4),
            (torch.rand(20, 4) * torch.tensor([3, 4, 2, 2])).long(),
        )

    agrees(export, model, inputs, "BevPool Sort ScatterReduce")


class LiftSplat(nn.Module):
    def __init__(self, rounding):
        super().__init__()
        self.encoder, self.rounding = nn.Conv2d(3, 5 + 8, 1), rounding
        self.dx, self.bx, self.nx = (
            torch.tensor([0.5, 0.5, 2]),
            torch.tensor([-1.25, -0.75, -1]),
            torch.tensor([6, 4, 2]),
        )

    def voxel_pooling(self, geometry, lifted):
        cells = self.rounding((geometry - (self.bx - self.dx / 2)) / self.dx).long().flatten(1, -2)
        is_inside = ((cells >= 0) & (cells < self.nx)).all(-1)
        ranks = (
            (torch.arange(len(cells))[:, None] * 2 + cells[..., 2]) * 6 + cells[..., 0]
        ) * 4 + cells[..., 1]
        ranks, order = ranks[is_inside].sort()
        running = lifted.flatten(1, -2)[is_inside][order].cumsum(0)
        is_last = ranks != torch.cat([ranks[1:], torch.tensor([-1])])
        grid = lifted.new_zeros(len(cells) * 48, lifted.shape[-1])
        grid[ranks[is_last]] = running[is_last].diff(dim=0, prepend=grid[:1])
        return grid.view(-1, 2, 6, 4, lifted.shape[-1]).permute(0, 1, 4, 2, 3).flatten(1, 2)

    def forward(self, images, geometry):
        depth, features = self.encoder(images.flatten(0, 1)).split([5, 8], 1)
        lifted = (depth.softmax(1)[:, None] * features[:, :, None]).view(2, 3, 8, 5, 4, 6)
        return self.voxel_pooling(geometry, lifted.permute(0, 1, 3, 4, 5, 2))


def cameras():
    return torch.randn(2, 3, 3, 4, 6), torch.randn(2, 3, 5, 4, 6, 3)


def test_lift_splat_shoot_never_holds_its_product(export, rtx):
    model, other = LiftSplat(torch.trunc), cameras()
    exported = agrees(export, model, cameras, "BevPool Sort ScatterReduce")
    assert "lifted-features" in [it.rule for it in exported.report.changes]
    exported.gives_on_kernels(other, model(*other))
    exported.builds_without_plugins(rtx, other)


def test_another_pooling_of_that_name_is_exported_as_written(trace):
    assert "BevPool" not in trace(LiftSplat(torch.floor), cameras()).plugins
