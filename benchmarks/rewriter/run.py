"""Times `trtmend fix`, as a whole process, beside other ONNX tools and `cp`. Prints Markdown.

The nodes that each tool removes show whether two times are for the same work.
"""

import argparse
import functools
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import onnx

import models

TOOLS = {
    "trtmend": "{trtmend} fix model.onnx -o out/model.onnx",
    "onnxsim": "{bin}/onnxsim model.onnx out/model.onnx",
    "onnxslim": "{bin}/onnxslim model.onnx out/model.onnx",
    "Polygraphy": "{bin}/polygraphy surgeon sanitize --fold-constants model.onnx -o out/model.onnx",
    "ONNX Runtime": "{bin}/python {here}/rivals.py fold_constants model.onnx out/model.onnx",
    "onnx": "{bin}/python {here}/rivals.py infer_shapes model.onnx out/model.onnx",
    "cp": "cp model.onnx weights.bin out",
}
SIMPLIFIERS = ["onnxsim", "onnxslim", "Polygraphy", "ONNX Runtime"]

WORKLOADS: dict[str, tuple[Callable[[Path], None], list[str]]] = {
    # `fix` finds nothing to change here, so a tool that simplifies would do more work.
    "all-MiniLM-L6-v2": (models.minilm, ["onnx"]),
    "10,000 nodes": (functools.partial(models.shape_arithmetic, nodes=10_000), SIMPLIFIERS),
    "100,000 nodes": (functools.partial(models.shape_arithmetic, nodes=100_000), []),
    "2.5 GiB of external weights": (models.external_weights, ["cp"]),
}

# A child's peak memory starts at its parent's, so a small process does the starting.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, it, os.devnull, os.O_WRONLY, 0) for it in (1, 2)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


def measure(command: list[str], folder: Path) -> tuple[float, float]:
    """The seconds and the peak resident MiB of one run, into an empty folder."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "out").mkdir()
    subprocess.run(["sync"], check=True)
    said = subprocess.check_output([sys.executable, "-S", "-c", LAUNCHER, *command], cwd=folder)
    seconds, memory = map(float, said.split())
    return seconds, memory


def count_nodes(folder: Path) -> int:
    graph = onnx.load(folder / "model.onnx", load_external_data=False).graph
    return sum(node.op_type != "Constant" for node in graph.node)


def take_turns(
    commands: dict[str, list[str]], folder: Path, seconds: float
) -> dict[str, list[tuple[float, float]]]:
    """Measures the tools in rotation, so that a slow spell of the machine falls on all of them."""
    runs: dict[str, list[tuple[float, float]]] = {tool: [] for tool in commands}
    while due := [
        tool for tool, done in runs.items() if len(done) < 3 or sum(it[0] for it in done) < seconds
    ]:
        for tool in due:
            runs[tool].append(measure(commands[tool], folder))
    return runs


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--trtmend", type=Path, default=Path("target/release/trtmend"))
    cli.add_argument("--seconds", type=float, default=10, help="repeat each tool for this long")
    cli.add_argument("--alone", action="store_true", help="leave out the other ONNX tools")
    arguments = cli.parse_args()
    places = {"trtmend": arguments.trtmend.resolve(), "bin": Path(sys.executable).parent}
    places["here"] = Path(__file__).resolve().parent

    print("| Model | Tool | Nodes removed | Seconds | Times trtmend's | Peak MiB |")
    print("|---|---|---|---|---|---|")
    for name, (write, rivals) in WORKLOADS.items():
        tools = ["trtmend", *(it for it in rivals if it == "cp" or not arguments.alone)]
        commands = {it: [word.format(**places) for word in shlex.split(TOOLS[it])] for it in tools}
        with tempfile.TemporaryDirectory() as scratch:
            folder, removed = Path(scratch), {}
            write(folder)
            # Untimed: the first runs after a model is written take up to three times as long.
            for tool, command in commands.items():
                measure(command, folder)
                removed[tool] = count_nodes(folder) - count_nodes(folder / "out")
            runs = take_turns(commands, folder, arguments.seconds)
        times = {}
        for tool in tools:
            times[tool], memory = (statistics.median(it) for it in zip(*runs[tool], strict=True))
            figures = f"{times[tool]:.3f} | {times[tool] / times['trtmend']:.3g} | {memory:.0f}"
            print(f"| {name} | {tool} | {removed[tool]} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
