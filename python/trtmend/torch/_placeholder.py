"""A user's function, autograd Function or module as one ONNX node."""

import functools
import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from . import _watch
from ._contract import Contract
from ._errors import ExportError
from ._node import Attribute, Node, Shape, is_capturing, is_tracing
from ._operator import DOMAIN, OPERATORS
from ._redirect import Function, Handler
from ._tracer import untraced
from ._tree import leaves, tensors_in, with_tensors

PLUGIN_LOOKUP = ("plugin_namespace", "plugin_version")
Target = TypeVar("Target", bound=Callable[..., Any])


@dataclass(frozen=True)
class Declaration:
    name: str
    inputs: Sequence[str] | None
    outputs: int | None
    attributes: Mapping[str, str]
    constants: Mapping[str, Any]
    shapes: Callable[..., Sequence[Shape]] | None


_declarations: WeakKeyDictionary[Any, Declaration] = WeakKeyDictionary()


def placeholder(
    name: str,
    *,
    inputs: Sequence[str] | None = None,
    outputs: int | None = None,
    attributes: Sequence[str] | Mapping[str, str] = (),
    constants: Mapping[str, Any] | None = None,
    shapes: Callable[..., Sequence[Shape]] | None = None,
) -> Callable[[Target], Target]:
    """Makes `export` write each call of the target as one node. Outside it, nothing changes.

    Use the result as a decorator, or call it on a function, an autograd Function, or a module or
    its class. `inputs` and `attributes` name parameters of the target or attributes of the module.

    Args:
        name: `trtmend::Operator`, or `your_domain::YourPlugin`. One that a file of `export`'s
            `operators` describes is treated as ours are, and needs no `shapes`.
        inputs: The node's inputs in order. By default, every argument that is a tensor.
        outputs: How many tensors the target must return. Each is an output of the node.
        attributes: The node's attributes, or a mapping from their names to the target's names.
        constants: Further attributes with their values, such as `{"plugin_version": "1"}`.
        shapes: For your own plugin with dynamic axes: takes the shape of each input, and gives a
            list of the outputs' shapes.
    """
    if not re.fullmatch(r"[\w.]+::\w+", name):
        raise ValueError(f"{name!r} is not of the form 'domain::Operator'")
    domain, _, op = name.partition("::")
    if domain == DOMAIN and op not in OPERATORS:
        raise ValueError(f"trtmend has no operator {op}, only {', '.join(OPERATORS)}")
    sources = attributes if isinstance(attributes, Mapping) else {it: it for it in attributes}
    declaration = Declaration(name, inputs, outputs, sources, constants or {}, shapes)

    def declare(target: Target) -> Target:
        owner = getattr(target, "__self__", None)
        if isinstance(owner, torch.nn.Module | type) and target.__name__ in ("apply", "forward"):
            _declarations[owner] = declaration
        elif inspect.isfunction(target) or inspect.isbuiltin(target) or hasattr(target, "forward"):
            _declarations[target] = declaration
        else:
            raise TypeError(f"{target!r} is not a function, an autograd Function or a module")
        return target

    return declare


def placeholder_handlers(
    outside: Sequence[Contract], only: Sequence[str] | None = None
) -> dict[Any, Handler]:
    """For one export, which knows the `outside` operators."""
    contracts = {it.name: it for it in outside}
    return {
        key: _Handler(key, it, contracts.get(it.name))
        for key, it in _declarations.items()
        if only is None or it.name in only
    }


class _Handler:
    def __init__(self, target: Any, declaration: Declaration, outside: Contract | None) -> None:
        self.target, self.declared, self.outside = target, declaration, outside
        self.results: dict[str, Any] = {}
        """The dynamo exporter's tensors have no values, so it goes by the rehearsal's results."""

    def __call__(self, original: Function, /, *args: Any, **kwargs: Any) -> Any:
        module = getattr(original, "__self__", None)
        inputs, attributes = self._operands(module, self._arguments(original, args, kwargs))
        with untraced():
            layouts = [None if it is None else ([*map(_hint, it.shape)], it.dtype) for it in inputs]
            key = repr((isinstance(module, torch.nn.Module) and id(module), layouts, attributes))
            if not is_capturing():
                self.results[key] = _watch.declared(lambda: original(*args, **kwargs), inputs)
        if key not in self.results:
            raise self._error("it is called differently in the export than in eager PyTorch")
        result = self.results[key]
        examples = tensors_in(result)
        if not examples or self.declared.outputs not in (None, len(examples)):
            raise self._error(f"it returns {len(examples)} tensors")

        domain, _, op = self.declared.name.partition("::")
        if domain == DOMAIN:
            outputs = self._checked(lambda: OPERATORS[op](inputs, attributes), examples)
        elif (contract := self.outside) and (is_tracing() or is_capturing()):
            write = functools.partial(self._outside_node, contract, inputs, attributes, examples)
            outputs = self._checked(write, examples)
        elif is_tracing() or is_capturing():
            shapes = functools.partial(self._shapes, examples)
            node = Node(self.declared.name, inputs, attributes, shapes)
            dtypes = [it.dtype for it in examples]
            outputs = node.trace(examples) if is_tracing() else node.capture(dtypes)
        else:
            return result
        return with_tensors(result, outputs)

    def _arguments(self, original: Function, args: Any, kwargs: Any) -> dict[str, Any]:
        """By name, or by position where there is none."""
        try:
            signature = inspect.signature(original)
        except ValueError:
            return {**{str(position): it for position, it in enumerate(args)}, **kwargs}
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        arguments: dict[str, Any] = dict(bound.arguments)
        for name, parameter in signature.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                arguments |= arguments.pop(name)
        return arguments

    def _operands(
        self, module: object, arguments: dict[str, Any]
    ) -> tuple[list[Tensor | None], dict[str, Attribute]]:
        def find(name: str) -> Any:
            if name in arguments:
                return arguments[name]
            if isinstance(module, torch.nn.Module) and hasattr(module, name):
                return getattr(module, name)
            raise self._error(f"it has no `{name}`; its arguments are {', '.join(arguments)}")

        inputs: list[Tensor | None] = []
        if self.declared.inputs is None:
            # An omitted tensor keeps its place, so that a later one is not taken for it.
            sources = self.declared.attributes.values()
            found = leaves([it for key, it in arguments.items() if key not in sources])
            inputs = [it for _, it in found if it is None or isinstance(it, Tensor)]
        for name in self.declared.inputs or []:
            if not isinstance(value := find(name), Tensor | None):
                raise self._error(f"its input `{name}` is a {type(value).__name__}, not a tensor")
            inputs.append(value)
        if all(it is None for it in inputs):
            raise self._error("it has no inputs")
        for name, value in arguments.items():
            left_out = [it for it in tensors_in(value) if not any(it is each for each in inputs)]
            if _watch.is_from_inputs(left_out):
                raise self._error(f"`{name}` depends on the model's inputs, but is not an input")
        values = {name: find(source) for name, source in self.declared.attributes.items()}
        values |= self.declared.constants
        return inputs, {
            key: self._attribute(key, it) for key, it in values.items() if it is not None
        }

    def _attribute(self, name: str, value: Any) -> Attribute:
        if isinstance(value, list | tuple) and value:
            items: list[Any] = [self._attribute(name, it) for it in value]
            return [*map(float, items)] if any(isinstance(it, float) for it in items) else items
        if hasattr(value, "tolist"):
            return self._attribute(name, value.tolist())
        if isinstance(value, int | torch.SymInt):
            return int(value)
        if isinstance(value, float | str):
            return value
        raise self._error(f"its attribute `{name}` is {value!r}, not numbers or strings")

    def _outside_node(
        self,
        contract: Contract,
        given: list[Tensor | None],
        attributes: Any,
        examples: list[Tensor],
    ) -> list[Tensor]:
        inputs = contract.completed(given)
        # `fix` adds these two, as the target needs them.
        own = {key: it for key, it in attributes.items() if key not in PLUGIN_LOOKUP}
        node, dtypes = contract.node(inputs, contract.settings(own)), contract.dtypes(inputs)
        with untraced():
            shapes = [None if it is None else [*map(_hint, it.shape)] for it in inputs]
            self._check_shapes(examples, node.shapes([*shapes]))
            values = [
                it.to(dtype)
                for it, dtype in zip(examples, dtypes, strict=True)
                if not is_capturing()
            ]
        return node.trace(values) if is_tracing() else node.capture(dtypes)

    def _check_shapes(self, examples: list[Tensor], shapes: Sequence[Shape]) -> None:
        given, made = (
            [[*map(_hint, it)] for it in each] for each in ([it.shape for it in examples], shapes)
        )
        if given != made:
            raise self._error(f"it returns the shapes {given}, and the operator {made}")

    def _checked(self, operator: Callable[[], Any], examples: list[Tensor]) -> list[Tensor]:
        """The operator's outputs, in the types of the target's own."""
        try:
            outputs = tensors_in(operator())
        except (TypeError, ValueError) as error:
            op = self.declared.name.partition("::")[2]
            raise self._error(f"{error}. See `trtmend explain {op}`") from error
        with untraced():
            self._check_shapes(examples, [it.shape for it in outputs])
        pairs = zip(outputs, examples, strict=True)
        return [it if it.dtype == example.dtype else it.to(example.dtype) for it, example in pairs]

    def _shapes(self, examples: list[Tensor], inputs: list[Shape | None]) -> Sequence[Shape]:
        if self.declared.shapes:
            return self.declared.shapes(*inputs)
        if all(isinstance(length, int) for shape in inputs for length in shape or []):
            return [it.shape for it in examples]
        if is_capturing():
            raise self._error("the dynamo exporter needs its `shapes`, as it has dynamic inputs")
        return [[math.nan] * it.ndim for it in examples]

    def _error(self, cause: str) -> ExportError:
        name = getattr(self.target, "__name__", type(self.target).__name__)
        return ExportError(f"{name} cannot be exported as {self.declared.name}: {cause}.")


def _hint(length: int | torch.SymInt) -> object:
    """The example's length. `int` would fix a dynamic axis to it."""
    return length if isinstance(length, int) else length.node.hint
