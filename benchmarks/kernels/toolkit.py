"""NVIDIA's compilers: from the test tools' wheel if it is installed, else from PATH."""

import contextlib
import re
import subprocess
import tempfile
from importlib.metadata import PackageNotFoundError, files
from pathlib import Path
from typing import NamedTuple


class Resources(NamedTuple):
    registers: int
    local_bytes: int
    """The stack frame, and what is spilled and loaded back."""


def run(tool: str, *arguments: str | Path) -> str:
    with contextlib.suppress(PackageNotFoundError):
        tool = next(str(it.locate()) for it in files("nvidia-cuda-nvcc") or [] if it.name == tool)
    return subprocess.check_output([tool, *arguments], stderr=subprocess.STDOUT, text=True)


def compile_to_ptx(source: Path) -> bytes:
    with tempfile.NamedTemporaryFile() as ptx:
        run("nvcc", "-ptx", "-arch=compute_75", "-Werror=all-warnings", source, "-o", ptx.name)
        return Path(ptx.name).read_bytes()


def resources(modules: list[Path], gpu: int) -> dict[str, Resources]:
    """What ptxas gives each kernel on one architecture."""
    with tempfile.NamedTemporaryFile() as cubin:
        options = ("-v", "-Werror", f"-arch=sm_{gpu}", "-o", cubin.name)
        report = "".join(run("ptxas", *options, ptx) for ptx in modules)
    entry = (
        r"entry function '(\w+)'.*?(\d+) bytes stack frame, (\d+) bytes spill stores, "
        r"(\d+) bytes spill loads.*?Used (\d+) registers"
    )
    return {
        name: Resources(int(registers), sum(map(int, local)))
        for name, *local, registers in re.findall(entry, report, re.S)
    }
