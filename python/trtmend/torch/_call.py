"""A model's arguments and results, and the flat lists of tensors that an ONNX file has instead."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from ._errors import ExportError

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
        args = args if isinstance(args, tuple) else (args,)
        # As in torch.onnx.export, a last dict may hold the keyword arguments.
        last = args[-1] if args and kwargs is None else None
        if isinstance(last, dict) and last.keys() <= set(parameters[len(args) - 1 :]):
            args, kwargs = args[:-1], last
        given = dict(kwargs or {})
        in_order = {name: given[name] for name in parameters if name in given} | given
        return Call(parameters, args, in_order)

    @property
    def tensors(self) -> list[Tensor]:
        return tensors_in((self.args, self.kwargs))

    @property
    def names(self) -> list[str]:
        """A name for each tensor: its parameter's, then any keys or positions within that."""
        extra = [f"args_{number}" for number in range(len(self.args))]
        arguments = dict(zip(self.parameters + extra, self.args, strict=False)) | self.kwargs
        return [
            "_".join(str(key).strip("[]'.") for key in path)
            for path, leaf in pytree.tree_flatten_with_path(arguments)[0]
            if isinstance(leaf, Tensor)
        ]

    def with_tensors(self, tensors: Sequence[Tensor]) -> "Call":
        rest = iter(tensors)
        args, kwargs = pytree.tree_map_only(Tensor, lambda _: next(rest), (self.args, self.kwargs))
        return Call(self.parameters, args, kwargs)

    def copy(self) -> "Call":
        """With tensors of its own, which are distinct and which the model may overwrite."""
        return self.with_tensors([tensor.detach().clone() for tensor in self.tensors])

    def run(self, model: Model) -> list[Tensor]:
        return outputs_in(model(*self.args, **self.kwargs))


def outputs_in(result: object) -> list[Tensor]:
    """The graph's outputs: every tensor and number."""
    leaves = [it for it in pytree.tree_leaves(result) if it is not None]
    for leaf in leaves:
        if not isinstance(leaf, Tensor | int | float | torch.SymInt):
            raise ExportError(
                f"The model returns a {type(leaf).__name__}. "
                "Return tensors, alone or in tuples, lists and dicts."
            )
    return [it if isinstance(it, Tensor) else torch.tensor(it) for it in leaves]


def tensors_in(tree: object) -> list[Tensor]:
    return [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, Tensor)]


def _parameters(model: Model) -> list[str]:
    forward = getattr(model, "forward", model)
    if schema := getattr(forward, "schema", None):
        return [argument.name for argument in schema.arguments if argument.name != "self"]
    parameters = inspect.signature(forward).parameters.values()
    return [it.name for it in parameters if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)]
