"""The models in tests/cases, with their recorded inputs and answers."""

import json

import numpy as np

from harness import assert_equal
from plugin_build import ROOT

CASES = {
    it.name: it
    for it in sorted((ROOT / "tests/cases").glob("*/*/"))
    if (it / "model.onnx").exists()
}

TOLERANCE = {"float16": 1e-2, "other": 1e-4}


class Case:
    def __init__(self, name):
        self.folder = CASES[name]
        self.model = self.folder / "model.onnx"
        self.feed = dict(np.load(self.folder / "inputs.npz"))
        self.expected = dict(np.load(self.folder / "expected.npz"))
        profile = self.folder / "profile.json"
        self.profile = json.loads(profile.read_text()) if profile.exists() else {}

    @property
    def bounds(self):
        return self.shapes("min", "max")

    def shapes(self, *ends):
        """The profile as flags."""

        def spell(end):
            return ",".join(f"{k}:{'x'.join(map(str, it[end]))}" for k, it in self.profile.items())

        return [f"--{end}-shapes={spell(end)}" for end in ends if self.profile]

    def assert_right(self, outputs):
        is_half = any(it.dtype == np.float16 for it in self.expected.values())
        assert_equal(outputs, self.expected, TOLERANCE["float16" if is_half else "other"])
