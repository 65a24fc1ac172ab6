from contextvars import ContextVar

opset_in_use: ContextVar[int | None] = ContextVar("opset", default=None)
"""None for the exporter's default, which is 18 or later."""


def has_opset(least: int) -> bool:
    return (opset_in_use.get() or least) >= least
