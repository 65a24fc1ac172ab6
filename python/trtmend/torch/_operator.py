"""Runs one of trtmend's operators in plain PyTorch or, under an exporter, writes its node."""

import json
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from torch import Tensor

from . import _decisions, _watch
from ._contract import Contract
from ._node import is_capturing, is_tracing
from ._tracer import unseen
from ._tree import tensors_in

DOMAIN = "trtmend"


class Operator:
    def __init__(self, declared: Mapping[str, Any]) -> None:
        self.contract = Contract(declared)
        module = f".ops._folders.{declared['function']}.reference"
        self.reference = import_module(module, __package__).reference

    def __call__(self, inputs: Sequence[Tensor | None], attributes: Mapping[str, Any]) -> Any:
        settings = self.contract.settings(attributes)
        inputs = self.contract.completed(inputs)

        def reference(*given: Tensor | None) -> Any:
            with unseen():
                return self.reference(*given, **settings)

        def compute() -> Any:
            with unseen():
                return _watch.declared(lambda: reference(*inputs), inputs)

        if not is_tracing() and not is_capturing():
            if _watch.is_active():
                return compute()
            if _decisions.is_active():
                return _decisions.as_one(reference, inputs)
            return self.reference(*inputs, **settings)
        node = self.contract.node(inputs, settings)
        if is_tracing():
            outputs = node.trace(tensors_in(compute()))
        else:
            outputs = node.capture(self.contract.dtypes(inputs))
        return outputs[0] if len(outputs) == 1 else tuple(outputs)


OPERATORS: dict[str, Operator] = {}


def register(contracts: Path) -> None:
    """The file has a contract on each line."""
    declared = map(json.loads, contracts.read_text("utf-8").splitlines())
    OPERATORS.update((it["name"], Operator(it)) for it in declared)


def call(name: str, arguments: Mapping[str, Any]) -> Any:
    """`arguments` has every input and attribute."""
    operator = OPERATORS[name]
    inputs = operator.contract.inputs
    attributes = {key: it for key, it in arguments.items() if key not in inputs}
    return operator([arguments[it] for it in inputs], attributes)
