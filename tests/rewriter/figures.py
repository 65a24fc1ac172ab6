"""Draws the manual's pictures, as SVG."""

import math
import re
from html import escape

import onnx

from plugin_build import ROOT

GREY, RED, GREEN, BLUE = "#eceff1", "#ffcdd2", "#c8e6c9", "#90caf9"


def picture(width, height, parts):
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
    style = 'font-family="sans-serif" font-size="13">'
    return "\n".join([f"{head} {style}", box(0, 0, width, height, "white"), *parts, "</svg>\n"])


def box(x, y, width, height, fill):
    return f'<rect x="{x:.0f}" y="{y}" width="{width:.0f}" height="{height}" rx="4" fill="{fill}"/>'


def text(x, y, words, anchor="middle"):
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def line(x, y, to_x, to_y):
    return f'<path d="M{x:.0f} {y}L{to_x:.0f} {to_y}" stroke="#90a4ae"/>'


def panel(middle, title, sources, lines, fill, reader):
    """One node, under those that it reads and above the one that reads it."""
    yield text(middle, 22, title)
    for place, source in enumerate(sources):
        x = middle + (place - (len(sources) - 1) / 2) * 70
        yield from [line(x, 64, middle, 90), box(x - 32, 38, 64, 26, GREY), text(x, 56, source)]
    yield box(middle - 125, 90, 250, 46, fill)
    yield from (text(middle, 109 + 17 * row, it) for row, it in enumerate(lines))
    yield line(middle, 136, middle, 156)
    yield from [box(middle - 32, 156, 64, 26, GREY), text(middle, 174, reader)]


def graph(trtmend):
    """The bundled model around its blocker: as it is, and fixed with and without plugins."""
    source = ROOT / "examples/pointnet.onnx"
    [op] = [it["op"] for it in trtmend.check(source)["blockers"]]

    def around(model):
        [node] = [it for it in model.graph.node if it.op_type == op]
        makers = {name: it.op_type for it in model.graph.node for name in it.output}
        [reader] = [it.op_type for it in model.graph.node if node.output[0] in it.input]
        return [makers[it] for it in node.input], reader, node.domain

    before, reader, _ = around(onnx.load(source))
    after, _, domain = around(trtmend.fix(source).model)
    nodes = trtmend.fix(source, "--target=rtx1.7").model.graph.node
    count = sum(it.name.startswith(f"/{op}") for it in nodes)
    panels = [
        ("Before", before, [op, "Plugin not found"], RED),
        ("After, for TensorRT", after, [f"{domain}::{op}", "our CUDA kernel"], GREEN),
        (
            "After, for TensorRT-RTX",
            after,
            [f"{count} standard nodes", "that compute the same"],
            GREEN,
        ),
    ]
    drawn = (panel(150 + 290 * place, *it, reader) for place, it in enumerate(panels))
    return picture(880, 196, (part for parts in drawn for part in parts))


def speed():
    """A bar for each row of the benchmark's table of times, on a logarithmic scale."""
    page = (ROOT / "docs/performance.md").read_text()
    table = page.partition("## Times on a GPU")[2].partition("\n## ")[0]
    rows = [it.split("|")[1:-1] for it in table.splitlines() if re.match(r"\|.*x\)", it)]
    left, decade, bottom = 310, 125, 44 + 22 * len(rows)
    parts = [text(440, 20, "Times as fast as the strongest rival that was timed, on an H100")]
    for power in range(4):
        x = left + decade * power
        parts += [line(x, 34, x, bottom), text(x, bottom + 16, f"{10**power}x")]
    for row, (workload, _, *rivals, _) in enumerate(rows):
        ratios = (re.findall(r"([\d.]+)x\)", it) for it in rivals)
        named = zip(ratios, ["our plain baseline", "PyTorch"], strict=True)
        ratio, rival = min(((float(it[0]), name) for it, name in named if it), key=lambda it: it[0])
        y, width = 40 + 22 * row, max(2, decade * math.log10(ratio))
        parts += [text(left - 8, y + 13, workload.strip(), "end")]
        parts += [box(left, y, width, 16, BLUE if rival == "PyTorch" else "#cfd8dc")]
        parts += [text(left + width + 6, y + 13, f"{ratio}x {rival}", "start")]
    return picture(880, bottom + 26, parts)
