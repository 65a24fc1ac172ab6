"""Small random models around each family of rules. A maker adds nodes to a `Sketch`."""

from . import (
    contributed,
    control_flow,
    data_dependent,
    definitions,
    integers,
    layout,
    quantized,
    spatial,
)
from .sketch import MAKERS, Sketch

__all__ = [
    "MAKERS",
    "Sketch",
    "contributed",
    "control_flow",
    "data_dependent",
    "definitions",
    "integers",
    "layout",
    "quantized",
    "spatial",
]
