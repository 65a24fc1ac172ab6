"""Writes tests/cases/spellings: operators as people spell them in plain PyTorch, with its answers.

A name that starts with `near_` differs from an operator in one detail, and must not become it.
"""

import functools
import shutil
from pathlib import Path

import numpy as np
import torch

FOLDER = Path(__file__).with_name("spellings")


def squared(a, b):
    return ((a - b) ** 2).sum(-1)


def sample_in_place(xyz):
    batch, count, _ = xyz.shape
    picks = torch.zeros(batch, 4, dtype=torch.long)
    nearest, pick = torch.ones(batch, count) * 1e10, torch.zeros(batch, dtype=torch.long)
    for step in range(4):
        picks[:, step] = pick
        distance = squared(xyz, xyz[torch.arange(batch), pick, :].view(batch, 1, 3))
        closer = distance < nearest
        nearest[closer] = distance[closer]
        pick = torch.max(nearest, -1)[1]
    return picks


def sample_stacked(xyz, first=0, start=1e10, measure=squared, keep=torch.minimum):
    batch, count, _ = xyz.shape
    nearest, picks = (
        torch.full((batch, count), start),
        [torch.full((batch,), first, dtype=torch.long)],
    )
    for _ in range(3):
        nearest = keep(nearest, measure(xyz, xyz[torch.arange(batch), picks[-1]].unsqueeze(1)))
        picks.append(nearest.argmax(-1))
    return torch.stack(picks, 1)


def sample_gathered(xyz):
    batch, count, _ = xyz.shape
    nearest = torch.full((batch, count), float("inf"))
    picks = [torch.zeros(batch, 1, dtype=torch.long)]
    for _ in range(3):
        distance = squared(xyz, xyz.gather(1, picks[-1].unsqueeze(2).expand(-1, -1, 3)))
        nearest = torch.where(distance < nearest, distance, nearest)
        picks.append(nearest.argmax(1, keepdim=True))
    return torch.cat(picks, 1)


def ball_in_place(xyz, centres):
    (batch, count, _), queries = xyz.shape, centres.shape[1]
    hits = torch.arange(count).view(1, 1, count).repeat(batch, queries, 1)
    hits[squared(centres[:, :, None], xyz[:, None]) > 0.4**2] = count
    hits = hits.sort(dim=-1)[0][:, :, :4]
    first, missing = hits[:, :, :1].repeat(1, 1, 4), hits == count
    hits[missing] = first[missing]
    return hits


def ball_where(xyz, centres, test=torch.lt, descending=False):
    count = xyz.shape[1]
    inside = test(squared(xyz[:, None], centres[:, :, None]), 0.25)
    return torch.where(inside, torch.arange(count), count).sort(-1, descending)[0][..., :4]


def nearest_by_sort(xyz, centres):
    return squared(xyz[:, None], centres[:, :, None]).sort(-1)[1][..., :3]


def unique(rows, mask=None, fill=0, spare=0):
    found = torch.unique(rows if mask is None else rows[mask], dim=0)
    padded = torch.full((rows.shape[0] + spare, rows.shape[1]), fill, dtype=rows.dtype)
    valid = torch.zeros(rows.shape[0] + spare, dtype=torch.bool)
    padded[: found.shape[0]], valid[: found.shape[0]] = found, True
    return padded, valid


def grid(features, cells, feature_mask=None, cell_mask=None, fill=0.0):
    dense = torch.full((2, 4, 3, features.shape[1]), fill)
    cells = cells if cell_mask is None else cells[cell_mask]
    features = features if feature_mask is None else features[feature_mask]
    dense[cells[:, 0], cells[:, 1], cells[:, 2]] = features
    return dense


def pillars(features, cells, mask):
    canvas, kept = torch.zeros(features.shape[1], 24), cells[mask]
    canvas[:, (kept[:, 0] * 4 + kept[:, 1] % 4) * 3 + kept[:, 2]] = features[mask].relu().t()
    return canvas


def assign(x, y, mask):
    x = x.clone()
    x[mask] = y[mask]
    return x


def clouds(count=20):
    return torch.rand(2, count, 3), torch.rand(2, 5, 3)


def flags(count=12, kept=7):
    return torch.randperm(count) < kept


def rows():
    return torch.randint(-1, 2, (12, 2))


def scattered():
    """Distinct cells with a spare column, some counted from the end."""
    cells = torch.stack(torch.unravel_index(torch.randperm(24)[:12], (2, 4, 3)), 1)
    cells[::3, 1] -= 4
    return torch.randn(12, 3), torch.cat([cells, torch.full((12, 1), 99)], 1)


def spellings():
    having, cloud = functools.partial, clouds()[:1]
    pair = torch.randn(12, 3), torch.randn(12, 3)
    return {
        "sample_in_place": (sample_in_place, cloud),
        "sample_stacked": (sample_stacked, cloud),
        "sample_gathered": (sample_gathered, cloud),
        "near_sample_from_1": (having(sample_stacked, first=1), cloud),
        "near_sample_capped": (having(sample_stacked, start=0.1), cloud),
        "near_sample_l1": (
            having(sample_stacked, measure=lambda a, b: (a - b).abs().sum(-1)),
            cloud,
        ),
        "near_sample_maximum": (having(sample_stacked, keep=torch.maximum), cloud),
        "ball_in_place": (ball_in_place, clouds()),
        "ball_where": (ball_where, clouds()),
        "near_ball_outside": (having(ball_where, test=torch.gt), clouds()),
        "near_ball_descending": (having(ball_where, descending=True), clouds()),
        "sort_for_nearest": (nearest_by_sort, clouds(3900)),
        "unique_masked": (unique, (rows(), flags())),
        "unique_unmasked": (unique, (rows(),)),
        "unique_filled": (having(unique, fill=-7), (rows(), flags())),
        "unique_longer": (having(unique, spare=3), (rows(), flags())),
        "grid_two_masks": (grid, (*scattered(), flags(), flags())),
        "grid_feature_mask": (grid, (scattered()[0], scattered()[1][:7], flags())),
        "grid_cell_mask": (
            lambda f, c, m: grid(f, c, None, m),
            (torch.randn(7, 3), scattered()[1], flags()),
        ),
        "grid_pillars": (pillars, (*scattered(), flags())),
        "near_grid_filled": (having(grid, fill=1.0), (*scattered(), flags(), flags())),
        "assign_rows": (assign, (*pair, flags())),
        "assign_elements": (assign, (*pair, torch.rand(12, 3) > 0.5)),
        "assign_in_order": (
            lambda x, y, m: x.masked_scatter(m, y),
            (*pair, torch.rand(12, 3) > 0.5),
        ),
    }


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def record(name, function, inputs, form):
    folder = FOLDER / f"{name}_{form}"
    folder.mkdir(parents=True)
    outputs = function(*inputs)
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    feed, expected = (
        {f"{letter}{position}": it.numpy() for position, it in enumerate(tensors)}
        for letter, tensors in [("x", inputs), ("y", outputs)]
    )
    axes = {
        name: {axis: f"{name}_{axis}" for axis in range(max(it.ndim - 1, 1))}
        for name, it in feed.items()
    }
    torch.onnx.export(
        Module(function),
        inputs,
        folder / "model.onnx",
        input_names=list(feed),
        output_names=list(expected),
        opset_version={"static": 11, "dynamic": 17}[form],
        dynamic_axes=axes if form == "dynamic" else None,
        dynamo=False,
    )
    np.savez_compressed(folder / "inputs.npz", **feed)
    np.savez_compressed(folder / "expected.npz", **expected)


if __name__ == "__main__":
    torch.manual_seed(0)
    shutil.rmtree(FOLDER, ignore_errors=True)
    for name, (function, inputs) in spellings().items():
        for form in ("static", "dynamic"):
            record(name, function, inputs, form)
