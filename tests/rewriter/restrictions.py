"""Reads each restriction and its smallest model from the manual."""

import re
from dataclasses import dataclass

import onnx.parser

from plugin_build import ROOT

RTX = "rtx1.7"
DYNAMIC_LENGTH = {"min": 2, "opt": 4, "max": 8}


def shapes(tensor, end):
    return [it.dim_value or DYNAMIC_LENGTH[end] for it in tensor.type.tensor_type.shape.dim]


@dataclass
class Restriction:
    page: str

    def field(self, name):
        return re.search(rf"^- {name}: (.*)\.$", self.page, re.M)[1]

    @property
    def model(self):
        return onnx.parser.parse_model(re.search(r"```onnx\n(.*)```", self.page, re.S)[1])

    @property
    def is_doubtful(self):
        return "may be rejected" in self.page

    @property
    def rules(self):
        return set(re.findall("`(.*?)`", self.field("Repaired by")))

    @property
    def target(self):
        """TensorRT-RTX 1.7 if that has the restriction, else the last release that has."""
        if re.search(r"RTX from [\d.]+$|explain targets", self.field("Releases")):
            return RTX
        major, minor = map(int, (self.lifted_in or "trt11.9")[3:].split("."))
        return f"trt{major}.{minor - 1}" if minor else f"trt{major - 1}.9"

    @property
    def lifted_in(self):
        end = re.match(r"TensorRT from [\d.]+, before ([\d.]+)", self.field("Releases"))
        return end and "trt" + end[1]

    @property
    def flags(self):
        def spell(end):
            inputs = self.model.graph.input
            lengths = {it.name: shapes(it, end) for it in inputs if shapes(it, end)}
            return ",".join(f"{name}:{'x'.join(map(str, it))}" for name, it in lengths.items())

        bounds = [f"--{end}-shapes={spell(end)}" for end in ("min", "max") if spell(end)]
        return ["--target", self.target, "--plugins=never", *bounds]

    def is_reported(self, report):
        if "explain targets" in self.field("Releases"):
            return any(it["check"] == "unsupported-operator" for it in report["blockers"])
        cause = re.search(r"(?:is rejected|is wrong): (.*)\.$", self.page, re.M)[1]
        return any(it["cause"].startswith(cause) for it in report["blockers"])


# test_docs.py holds this page to the command.
PAGES = (ROOT / "docs/reference/restrictions.md").read_text().split("\n## ")[1:]
RESTRICTIONS = {page.split()[0]: Restriction(page) for page in PAGES}
