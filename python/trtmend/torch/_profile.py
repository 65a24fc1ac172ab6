"""The lengths that the inputs may have."""

import inspect
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from .._command import Shapes
from .._report import Error
from ._call import Call, Model
from ._tree import Attribute, Path, name_of, parts_of

Sizes = tuple[int, ...]
"""A value for each of a profile's ranges."""

MOST_BYTES = 1 << 28
"""No size is tried at which one tensor of the model would be larger than this."""


@dataclass(frozen=True)
class Axis:
    """A dynamic axis. Its length is `offset + step * size`, for a size of its range."""

    position: int
    axis: int
    name: str
    declared: Any
    """As the user wrote it: a name, or one of torch.export's `Dim`s."""
    step: int = 1
    offset: int = 0

    def length(self, size: Any) -> Any:
        return self.offset + self.step * size

    @property
    def may_be_static(self) -> bool:
        return getattr(getattr(self.declared, "type", None), "name", "") == "AUTO"


@dataclass
class Range:
    """The axes that vary together, as they have one name."""

    name: str
    example: int
    least: int = 0
    most: float = math.inf
    has_least: bool = False
    """Whether the user gave it. Otherwise the model may well need more."""
    axes: list[Axis] = field(default_factory=list)


class Profile:
    def __init__(
        self,
        tensors: Sequence[Tensor],
        names: Sequence[str],
        axes: Sequence[Axis],
        min_shapes: Shapes | None,
        max_shapes: Shapes | None,
    ) -> None:
        self.shapes, self.axes = [tuple(it.shape) for it in tensors], list(axes)
        ranges: dict[tuple[str, int], Range] = {}
        for axis in axes:
            size = (self.shapes[axis.position][axis.axis] - axis.offset) // axis.step
            name = getattr(getattr(axis.declared, "root", None), "__name__", axis.name)
            found = ranges.setdefault((name, size), Range(name, size))
            found.axes.append(axis)
            least, most = (
                _bound(axis, end, shapes, names[axis.position], len(self.shapes[axis.position]))
                for end, shapes in (("min", min_shapes), ("max", max_shapes))
            )
            found.has_least |= least is not None
            least = 1 if least is None else least
            found.least = max(found.least, math.ceil((least - axis.offset) / axis.step))
            if most is not None:
                found.most = min(found.most, (most - axis.offset) // axis.step)
        self.ranges = list(ranges.values())
        self.largest = self._within(
            [2 * it.example if it.most == math.inf else it.most for it in self.ranges]
        )
        self.is_cut_short = False
        """Whether `largest` had to be less, for the sake of memory."""

    @property
    def example(self) -> Sizes:
        return tuple(it.example for it in self.ranges)

    def forget_static(self, axes: Sequence[Axis]) -> None:
        for number, it in enumerate(self.ranges):
            if any(axis in axes for axis in it.axes):
                it.least = it.most = it.example
                self.largest = (*self.largest[:number], it.example, *self.largest[number + 1 :])

    def shapes_at(self, sizes: Sizes) -> list[tuple[int, ...]]:
        shapes = [list(it) for it in self.shapes]
        for it, size in zip(self.ranges, sizes, strict=True):
            for axis in it.axes:
                shapes[axis.position][axis.axis] = axis.length(size)
        return [tuple(it) for it in shapes]

    def describe(self, sizes: Sizes) -> str:
        pairs = zip(self.ranges, sizes, strict=True)
        return ", ".join(f"{it.axes[0].name}={it.axes[0].length(size)}" for it, size in pairs)

    def halved(self) -> Sizes:
        return tuple(max(1, it.example // 2) for it in self.ranges)

    def growth(self, sizes: Sizes) -> float:
        """By what factor the input that changes most has more elements than in the example."""
        factors = [1.0] * len(self.shapes)
        for it, size in zip(self.ranges, sizes, strict=True):
            for axis in it.axes:
                factors[axis.position] *= max(1, size) / max(1, it.example)
        return max(factors) if max(factors) > 1 else min(factors)

    def limit_growth(self, factor: float) -> None:
        wanted = self.largest
        while self.growth(self.largest) > factor:
            # Multiples of the example's lengths are the likeliest to be valid.
            pairs = zip(self.largest, self.example, strict=True)
            self.largest = self._within([max(1, size * 3 // 4 // it) * it for size, it in pairs])
            if all(size <= it for size, it in zip(self.largest, self.example, strict=True)):
                break
        self.is_cut_short = self.largest != wanted

    def trials(self) -> Iterator[tuple[str, list[Sizes]]]:
        """Kinds of sizes to try. Of each kind, the first that the model takes is meant."""
        ranges = self.ranges

        def shifted(amounts: Sequence[int]) -> list[int]:
            pairs = zip(ranges, amounts, strict=False)
            return [it.example + (by if it.example + by <= it.most else -by) for it, by in pairs]

        smaller = [
            [it.least if it.has_least else it.example // share for it in ranges]
            for share in (8, 4, 2)
        ]
        evenly = [[it.example // share for it in ranges] for share in (4, 2)]
        kinds: dict[str, Sequence[Sequence[float]]] = {
            "the smallest sizes": [[it.least for it in ranges], *smaller, *evenly],
            "odd sizes": [shifted(range(1, 2 * len(ranges), 2)), shifted([1] * len(ranges))],
            "slightly smaller sizes": [[it.example - 1 for it in ranges]],
            "the largest sizes": [self.largest, *self._one_at_a_time()],
        }
        for label, candidates in kinds.items():
            sizes = dict.fromkeys(map(self._within, candidates))
            if others := [it for it in sizes if it != self.example]:
                yield label, others

    def _one_at_a_time(self) -> Iterator[Sizes]:
        for number, size in enumerate(self.largest):
            yield (*self.example[:number], size, *self.example[number + 1 :])

    def _within(self, sizes: Sequence[float]) -> Sizes:
        pairs = zip(self.ranges, sizes, strict=True)
        return tuple(int(max(it.least, min(size, it.most))) for it, size in pairs)


def _bound(axis: Axis, end: str, shapes: Shapes | None, name: str, rank: int) -> int | None:
    if len(shape := (shapes or {}).get(name, ())) == rank:
        return shape[axis.axis]
    # A `Dim` without bounds has 0 and a symbol for infinity.
    value = getattr(axis.declared, end, None)
    return int(value) if value and float(value) < 2**31 else None


def axes_of(
    model: Model, example: Call, names: Sequence[str], options: Mapping[str, Any]
) -> list[Axis]:
    """From `dynamic_shapes` or `dynamic_axes`, in any form that `torch.onnx.export` takes."""
    if (shapes := options.get("dynamic_shapes")) is not None:
        specs = _each_tensors(model, example, names, shapes)
    else:
        specs = [(options.get("dynamic_axes") or {}).get(it) for it in names]
        specs = [it if isinstance(it, Mapping | None) else dict.fromkeys(it, "") for it in specs]
    axes = []
    for position, (name, tensor, spec) in enumerate(
        zip(names, example.tensors, specs, strict=True)
    ):
        pairs = spec.items() if isinstance(spec, Mapping) else enumerate(spec or ())
        for number, (axis, it) in enumerate(it for it in pairs if not _is_static(it[1])):
            if not isinstance(axis, int) or not -tensor.ndim <= axis < tensor.ndim:
                raise Error(f"{name} has {tensor.ndim} axes, so {axis!r} cannot be dynamic.")
            label = it if isinstance(it, str) else getattr(it, "__name__", "")
            label = label or f"{name}_dynamic_axes_{number + 1}"
            line = getattr(it, "fn", lambda size: size)
            step, offset = int(line(1) - line(0)), int(line(0))
            axes.append(Axis(position, axis % tensor.ndim, label, it or label, step, offset))
    return axes


def _is_static(declared: Any) -> bool:
    kind = getattr(getattr(declared, "type", None), "name", "")
    return declared is None or isinstance(declared, int) or kind == "STATIC"


def _each_tensors(model: Model, example: Call, names: Sequence[str], shapes: Any) -> list[Any]:
    """`shapes` mirrors the arguments, by position or by name. It may also name the inputs."""
    if hasattr(shapes, "dynamic_shapes"):  # A ShapesCollection, or AdditionalInputs.
        shapes = shapes.dynamic_shapes(model, example.args, example.kwargs)
    signature = inspect.signature(getattr(model, "forward", model))
    bound = signature.bind(*example.args, **example.kwargs).arguments
    if not isinstance(shapes, Mapping):
        if len(shapes) not in (len(bound), len(example.arguments)):
            raise Error(f"dynamic_shapes needs an entry for each of {', '.join(bound)}.")
        keys = bound if len(shapes) == len(bound) else example.arguments
        shapes = dict(zip(keys, shapes, strict=True))
    shapes = dict(shapes)
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            shapes |= {f"args_{at}": it for at, it in enumerate(shapes.pop(name, None) or ())}
        elif parameter.kind is parameter.VAR_KEYWORD:
            shapes |= shapes.pop(name, None) or {}
    known = dict.fromkeys([*example.parameters, *example.arguments, *names])
    if unknown := [it for it in shapes if it not in known]:
        raise Error(f"dynamic_shapes names {unknown[0]}, which is not one of {', '.join(known)}.")
    return [
        _followed(shapes, path, example.arguments) if path[0] in shapes else shapes.get(name)
        for name, path in zip(names, example.paths, strict=True)
    ]


def _followed(spec: Any, path: Path, value: Any) -> Any:
    for key in path:
        parts = dict(parts_of(value) or [])
        value = parts[key]
        if isinstance(key, Attribute) and key[0] == "_" and key != path[-1]:
            continue
        if isinstance(spec, Mapping):
            spec = spec.get(key)
        elif spec is not None:
            if len(spec) != len(parts):
                raise Error(f"dynamic_shapes does not mirror the arguments at {name_of(path)}.")
            spec = spec[list(parts).index(key)]
    return spec
