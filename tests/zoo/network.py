"""How a network of the zoo is declared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import onnx
from torch import nn

TORCHSCRIPT, DYNAMO, PUBLISHED = "torchscript", "dynamo", "published"
BOTH = (TORCHSCRIPT, DYNAMO)
OURS = "written here"
"""The source of a network that no library has, and that follows a published design."""


@dataclass(frozen=True)
class Input:
    axes: tuple
    """Each is a length, or the name of a dynamic one."""
    draw: Callable
    """Takes a random generator, the shape and all named lengths."""

    def sample(self, random, lengths):
        return np.asarray(self.draw(random, [lengths.get(it, it) for it in self.axes], lengths))

    @property
    def dynamic(self):
        return {axis: it for axis, it in enumerate(self.axes) if isinstance(it, str)}


def normal(*axes):
    return Input(axes, lambda random, shape, _: random.standard_normal(shape, np.float32))


def pixels(*axes):
    return Input(axes, lambda random, shape, _: random.random(shape, np.float32))


def indices(*axes, below):
    """`below` is a number, or the name of a length."""
    return Input(
        axes, lambda random, shape, lengths: random.integers(lengths.get(below, below), size=shape)
    )


def padding_mask(*axes):
    """Ones, but for the last place of the last row."""

    def draw(_random, shape, _lengths):
        mask = np.ones(shape, np.int64)
        mask[-1, -1] = 0
        return mask

    return Input(axes, draw)


def lively(model):
    """Keeps activations from fading layer by layer, which would leave all scores tied."""
    for layer in model.modules():
        if isinstance(layer, nn.Conv1d | nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight)
    return model


@dataclass(frozen=True)
class Published:
    model: onnx.ModelProto
    unsteady: Sequence[str] = ()
    """Outputs that rounding alone changes beyond any tolerance, so they are only built."""


@dataclass(frozen=True, eq=False)
class Network:
    make: Callable
    """Returns a module and how to call it, or a `Published` file."""
    source: str
    inputs: dict[str, Input]
    exporters: tuple[str, ...]
    opset: int
    lengths: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    """The least value of each named length, the one that is traced, and the greatest."""

    @property
    def name(self):
        return self.make.__name__

    def feed(self, size, seed):
        lengths = {name: values[size] for name, values in self.lengths.items()}
        random = np.random.default_rng([seed, size])
        return {name: it.sample(random, lengths) for name, it in self.inputs.items()}


NETWORKS: list[Network] = []


def network(source, inputs, exporters=BOTH, opset=17, **lengths):
    """Adds the decorated function to the zoo. `opset` is for the TorchScript exporter."""

    def add(make):
        NETWORKS.append(Network(make, source, inputs, exporters, opset, lengths))
        return make

    return add
