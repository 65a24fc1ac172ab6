"""Writes pytorch_answers.npz, which holds the reference to PyTorch without installing it."""

import itertools
from pathlib import Path

import numpy as np
import torch

INTERPOLATIONS = ["bilinear", "nearest", "bicubic"]
PADDINGS = ["zeros", "border", "reflection"]


def grid_sample_answers(rng: np.random.Generator) -> dict[str, np.ndarray]:
    answers: dict[str, np.ndarray] = {}
    for name, sizes in {"image": (5, 8), "column": (4, 1), "volume": (3, 4, 5)}.items():
        rank = len(sizes)
        image = rng.standard_normal((2, 2, *sizes), np.float32)
        grid = rng.uniform(-3.5, 3.5, (2, *[1] * (rank - 2), 4, 10, rank)).astype(np.float32)
        grid[..., 0, :, :] /= 3.5
        # Multiples of 1/8 land on pixel centres, edges and the ties between two pixels.
        grid[..., 1, :, :] = rng.integers(-10, 11, grid[..., 1, :, :].shape) / 8
        answers |= {f"{name}.input": image, f"{name}.grid": grid}
        for mode, padding, align in itertools.product(
            range(3 if rank == 2 else 2), range(3), (0, 1)
        ):
            answers[f"{name}.output.{mode}{padding}{align}"] = torch.nn.functional.grid_sample(
                torch.from_numpy(image),
                torch.from_numpy(grid),
                INTERPOLATIONS[mode],
                PADDINGS[padding],
                bool(align),
            ).numpy()
    return answers


def three_interpolate_answers(rng: np.random.Generator) -> dict[str, np.ndarray]:
    features = rng.standard_normal((2, 3, 7), np.float32)
    indices = rng.integers(0, 7, (2, 9, 3))
    weights = rng.standard_normal((2, 9, 3), np.float32)
    flat = torch.from_numpy(indices).reshape(2, 1, 27).expand(2, 3, 27)
    neighbours = torch.from_numpy(features).gather(2, flat).reshape(2, 3, 9, 3)
    output = torch.einsum("bcmj,bmj->bcm", neighbours, torch.from_numpy(weights)).numpy()
    arrays = {"features": features, "indices": indices, "weights": weights, "output": output}
    return {f"points.{name}": array for name, array in arrays.items()}


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    np.savez_compressed(
        Path(__file__).with_name("pytorch_answers.npz"),
        allow_pickle=False,
        **grid_sample_answers(generator),
        **three_interpolate_answers(generator),
    )
