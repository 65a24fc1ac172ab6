"""A model's arguments and results, and the flat lists of tensors that an ONNX file has instead."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ._errors import ExportError
from ._tree import (
    SYMBOLS,
    Attribute,
    Path,
    distinct,
    leaves,
    name_of,
    tensors_in,
    with_tensors,
)

Model = Callable[..., Any]


@dataclass(frozen=True)
class Call:
    """Its tensors are the graph's inputs, in the order of `forward`. The rest is constant."""

    parameters: list[str]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @staticmethod
    def of(model: Model, args: Any, kwargs: Mapping[str, Any] | None = None) -> "Call":
        parameters = _parameters(model)
        args = args if type(args) is tuple or _is_spread(args, model) else (args,)
        # As in torch.onnx.export, a last dict may hold the keyword arguments.
        last = args[-1] if args and kwargs is None else None
        if type(last) is dict and last.keys() <= set(parameters[len(args) - 1 :]):
            args, kwargs = args[:-1], last
        given = dict(kwargs or {})
        in_order = {name: given[name] for name in parameters if name in given} | given
        return Call(parameters, tuple(args), in_order)

    @property
    def tensors(self) -> list[Tensor]:
        return tensors_in((self.args, self.kwargs))

    @property
    def arguments(self) -> dict[str, Any]:
        extra = [f"args_{number}" for number in range(len(self.args))]
        return dict(zip(self.parameters + extra, self.args, strict=False)) | self.kwargs

    @property
    def paths(self) -> list[Path]:
        """For each tensor, its parameter and then any keys or positions within that."""
        return [path for path, leaf in leaves(self.arguments) if isinstance(leaf, Tensor)]

    @property
    def names(self) -> list[str]:
        return distinct(map(name_of, self.paths))

    def run(self, model: Model, tensors: Sequence[Tensor]) -> dict[Path, Tensor]:
        """With these in place of its own tensors."""
        args, kwargs = with_tensors((self.args, self.kwargs), tensors)
        return _outputs_in(model(*args, **kwargs))


def copies(tensors: Sequence[Tensor]) -> list[Tensor]:
    """They are distinct, and the model may overwrite them."""
    return [it.detach().clone() for it in tensors]


def output_name(path: Path) -> str:
    """After the keys of a dict or the fields of a record, where there are any."""
    return name_of(path if path and not isinstance(path[0], int) else ("output", *path))


def _outputs_in(result: object) -> dict[Path, Tensor]:
    """The graph's outputs: every tensor, and every number that is not an object's own affair."""
    outputs = {}
    for path, leaf in leaves(result):
        is_private = any(isinstance(key, Attribute) and key[0] == "_" for key in path)
        is_flag = isinstance(leaf, bool) and any(isinstance(key, Attribute) for key in path)
        if isinstance(leaf, Tensor):
            outputs[path] = leaf
        elif is_private or is_flag or isinstance(leaf, str | torch.device | torch.dtype | None):
            continue
        elif isinstance(leaf, (int, float, *SYMBOLS)):
            outputs[path] = torch.tensor(leaf)
        else:
            raise ExportError(
                f"The model returns a {type(leaf).__name__} as `{output_name(path)}`. "
                "Return tensors, alone or in containers."
            )
    if not outputs:
        raise ExportError("The model returns no tensor. Wrap it in a module that does.")
    return outputs


def _is_spread(args: Any, model: Model) -> bool:
    """A named tuple is one argument, unless `forward` needs several."""
    if not isinstance(args, tuple):
        return False
    try:
        inspect.signature(getattr(model, "forward", model)).bind(args)
    except (TypeError, ValueError):
        return True
    return not _parameters(model)


def _parameters(model: Model) -> list[str]:
    forward = getattr(model, "forward", model)
    if schema := getattr(forward, "schema", None):
        return [argument.name for argument in schema.arguments if argument.name != "self"]
    parameters = inspect.signature(forward).parameters.values()
    return [it.name for it in parameters if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)]
