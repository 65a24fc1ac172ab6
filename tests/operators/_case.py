import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Case:
    op: str
    label: str
    attributes: dict
    make_inputs: Callable
    """From a seeded generator to a list of arrays."""
    reference: Callable
    """From the inputs and, by keyword, the attributes to a list of arrays."""
    tolerance: float = 0.0
    """Relative and absolute, for float outputs. Without one, all values must be equal."""
    is_example: bool = False
    """Also taken through the plugin's whole life, and built by TensorRT-RTX."""

    def __str__(self):
        return f"{self.op}-{self.label}"

    @functools.cached_property
    def inputs(self):
        return self.make_inputs(np.random.default_rng(list(self.label.encode())))

    @functools.cached_property
    def expected(self):
        return self.reference(*self.inputs, **self.attributes)

    def assert_right(self, outputs):
        for got, expected in zip(outputs, self.expected, strict=True):
            if self.tolerance and expected.dtype.kind == "f":
                bounds = (self.tolerance, self.tolerance)
                np.testing.assert_allclose(got, expected, *bounds, strict=True)
            else:
                np.testing.assert_array_equal(got, expected, strict=True)
