"""Adds to each rule's text its smallest model, before and after `fix`."""

import itertools
import re
from pathlib import Path

import onnx
from onnx import helper, numpy_helper

from harness import parse
from restrictions import RESTRICTIONS

MOST_LINES = 16
MOST_ELEMENTS = 4

# One reads files that are not ONNX, and only a failed build calls for the other.
WITHOUT_EXAMPLE = {"sparse-network", "patch-left-out"}

INTRODUCTION = """
A rule is one way in which `trtmend fix` changes a model, and reports name it. Each entry says why
the rule exists and [how close its results stay](../command.md#reading-a-report). It then shows
the rule's smallest model, before and after a whole run of `fix`, in which other rules may take
part. Constants are written in place, and new values are numbered.
"""


def written_examples():
    for section in Path(__file__).with_suffix(".txt").read_text().split("\n## ")[1:]:
        heading, _, text = section.partition("\n")
        rule, opset, *flags = heading.split()
        domains = sorted(set(re.findall(r"= ([a-z][\w.]*)\.\w+ [<(]", text)))
        yield rule, parse(text, int(opset), domains=domains), flags


def examples_of_restrictions():
    for it in sorted(RESTRICTIONS.values(), key=lambda it: len(it.model.graph.node)):
        flags = [flag for flag in it.flags if flag != "--plugins=never" or "rtx" not in it.target]
        yield from ((rule, it.model, flags) for rule in sorted(it.rules))


class Listing:
    """A graph in a few lines of text."""

    def __init__(self, model, own_names):
        self.names, self.numbers = {it: it for it in own_names}, itertools.count(1)
        opset = next(it.version for it in model.opset_import if not it.domain)
        inputs = ", ".join(f"{it.name}: {self.type_of(it.type)}" for it in model.graph.input)
        body = list(self.lines(model.graph))
        if len(body) > MOST_LINES:
            body[MOST_LINES - 1 :] = [f"... and {len(body) - MOST_LINES + 1} more lines"]
        functions = (f"# and the function {it.name}" for it in model.functions)
        self.text = "\n".join([f"opset {opset}; inputs {inputs}", *body, *functions])

    @staticmethod
    def type_of(declared):
        tensor = declared.tensor_type
        dims = (it.ListFields()[0][1] if it.ListFields() else "?" for it in tensor.shape.dim)
        element = onnx.TensorProto.DataType.Name(tensor.elem_type).lower()
        return f"{element}[{', '.join(map(str, dims))}]"

    def name(self, value):
        if value not in self.names:
            self.names[value] = f"t{next(self.numbers)}"
        return self.names[value]

    @staticmethod
    def literal(value):
        if isinstance(value, onnx.TensorProto):
            value = numpy_helper.to_array(value)
            if value.size > MOST_ELEMENTS:
                return f"<{'x'.join(map(str, value.shape))} constant>"
            value = value.tolist()
        if isinstance(value, list):
            return f"[{', '.join(map(Listing.literal, value))}]"
        return f"{value:.4g}" if isinstance(value, float) else str(value).removeprefix("b")

    def lines(self, graph, indent=""):
        self.names |= {it.name: self.literal(it) for it in graph.initializer}
        for node in graph.node:
            values = {it.name: helper.get_attribute_value(it) for it in node.attribute}
            bodies = {key: it for key, it in values.items() if isinstance(it, onnx.GraphProto)}
            if node.op_type == "Constant":
                self.names[node.output[0]] = self.literal(*values.values())
                continue
            arguments = [self.name(it) if it else "_" for it in node.input]
            arguments += (f"{k}={self.literal(it)}" for k, it in values.items() if k not in bodies)
            results = ", ".join(self.name(it) if it else "_" for it in node.output)
            op = f"{node.domain}::{node.op_type}".removeprefix("::")
            yield f"{indent}{results} = {op}({', '.join(arguments)})"
            for key, body in bodies.items():
                yield f"{indent}  {key}({', '.join(self.name(it.name) for it in body.input)}):"
                yield from self.lines(body, indent + "    ")
                yield f"{indent}    return {', '.join(self.name(it.name) for it in body.output)}"


def names_in(graph):
    yield from (it.name for it in graph.input)
    for node in graph.node:
        yield from node.output
        yield from (name for it in node.attribute for name in names_in(it.g))


def page(trtmend):
    shown = {}
    for rule, model, flags in itertools.chain(written_examples(), examples_of_restrictions()):
        if rule not in shown and rule in (fixed := trtmend.attempt(model, *flags)).rules:
            own = set(names_in(model.graph))
            before, after = (Listing(it, own).text for it in (model, fixed.model))
            command = " ".join(["fix", *flags])
            shown[rule] = f"\n```text\n# Before: {before}\n\n# After `{command}`: {after}\n```\n"
    title, *entries = trtmend("explain", "rules").stdout.split("\n## ")
    missing = {it.split()[0] for it in entries} - set(shown)
    assert missing == WITHOUT_EXAMPLE, missing
    return "\n## ".join(
        [title + INTRODUCTION, *(it + shown.get(it.split()[0], "") for it in entries)]
    )
