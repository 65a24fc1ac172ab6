"""Finds point operators that a project has written in plain PyTorch, whatever their names.

A function is known by what it computes. One that takes clouds and gives indices is called on
made-up clouds, and compared with each usual form of our operators.
"""

import gc
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import CodeType, FrameType, FunctionType
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from .._decisions import as_one
from .._redirect import Function, Handler
from .._tracer import name_of_call, unseen
from .._tree import map_tensors
from .forms import Arguments, Form, forms_of

INDICES = (torch.int32, torch.int64)


@dataclass(frozen=True)
class Recognised:
    code: CodeType
    form: Form
    others: Arguments
    """The arguments that the form has no use for, as they were when it was confirmed."""
    draws: bool

    def applies_to(self, arguments: Arguments) -> bool:
        def is_same(value: Any, other: Any) -> bool:
            return value is other or (isinstance(value, int | float | str) and value == other)

        return self.form.takes(arguments) and all(
            is_same(it, arguments[name]) for name, it in self.others.items()
        )

    def describe(self) -> str:
        code = self.code
        text = (
            f"`{code.co_name}` at {code.co_filename}:{code.co_firstlineno} is exported as "
            f"{self.form.operator}, which it matched on made-up clouds. Only points within "
            "rounding of a tie or of the radius may differ."
        )
        return text + " Its random first pick becomes point 0." * self.draws


class PlainOperators:
    def __init__(self) -> None:
        self.found: dict[FunctionType, Recognised] = {}
        self._open: dict[FrameType, Arguments] = {}
        self._calls: dict[CodeType, tuple[Arguments, torch.dtype]] = {}
        self._examined: set[CodeType] = set()

    def note(self, frame: FrameType, event: str, result: Any) -> None:
        """Listens to the watch."""
        code = frame.f_code
        if event == "declared":  # The functions that are running are not plain PyTorch.
            self._open.clear()
        elif event == "call" and code not in self._examined and code not in self._calls:
            names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            self._open[frame] = {name: frame.f_locals.get(name) for name in names}
        elif event == "return" and (arguments := self._open.pop(frame, None)):
            with unseen():
                is_indices = isinstance(result, Tensor) and result.dtype in INDICES
                if is_indices and any(forms_of(arguments, result.dtype)):
                    self._calls[code] = arguments, result.dtype

    def examine(self) -> bool:
        """After a run: whether it has shown any more."""
        before, calls, self._calls = len(self.found), self._calls, {}
        self._examined.update(calls)
        self._open.clear()
        for code, (arguments, dtype) in calls.items():
            forms = list(forms_of(arguments, dtype))
            for function in gc.get_referrers(code):
                if isinstance(function, FunctionType) and not function.__closure__:
                    self.found.update(
                        (function, it) for it in _first_match(function, arguments, forms)
                    )
        return len(self.found) > before

    def for_export(self, assume: Callable[[str], None]) -> dict[Any, Handler]:
        def replace(function: FunctionType, arguments: Arguments, _: Function) -> Tensor:
            assume(self.found[function].describe())
            return self.found[function].form.compute(arguments)

        return {it: self._handler(it, replace) for it in self.found}

    def for_reference(self) -> dict[Any, Handler]:
        """The user's function runs. Ours takes its place if rounding is all that differs."""

        def confirm(function: FunctionType, arguments: Arguments, original: Function) -> Any:
            form = self.found[function].form

            def compute(*values: Any) -> Any:
                given = dict(zip(arguments, values, strict=True))
                with _FirstPickIsZero():
                    theirs = original(**given)
                ours = form.compute(given)
                return ours if form.agree(given, ours, theirs) else theirs

            return as_one(compute, list(arguments.values()))

        return {it: self._handler(it, confirm) for it in self.found}

    def _handler(self, function: FunctionType, act: Function) -> Handler:
        signature = inspect.signature(function, follow_wrapped=False)

        def handle(original: Function, /, *args: Any, **kwargs: Any) -> Any:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            if not self.found[function].applies_to(bound.arguments):
                return original(*args, **kwargs)
            return act(function, bound.arguments, original)

        return handle


def _first_match(
    function: FunctionType, arguments: Arguments, forms: list[Form]
) -> Iterator[Recognised]:
    def matches(form: Form, probe: Arguments) -> bool:
        given = {**arguments, **probe}
        with mode:
            theirs = function(**map_tensors(Tensor.clone, given))
        ours = form.compute(given)
        return bool(form.agree(given, ours, theirs, is_exact=True))

    for form in forms:
        mode = _FirstPickIsZero()
        try:
            with torch.random.fork_rng([]):
                seed = torch.get_rng_state()
                if not all(matches(form, it) for it in form.probes(arguments)):
                    continue
                if not torch.equal(seed, torch.get_rng_state()):
                    continue
        except Exception:  # It is some other function.
            continue
        if not mode.has_drawn or form.starts_anywhere:
            others = {name: it for name, it in arguments.items() if name not in form.parameters}
            yield Recognised(function.__code__, form, others, mode.has_drawn)
            return


class _FirstPickIsZero(TorchFunctionMode):
    has_drawn = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if name_of_call(func) != "randint":
            return func(*args, **kwargs)
        self.has_drawn = True
        with torch.random.fork_rng([]):
            return func(*args, **kwargs).zero_()
