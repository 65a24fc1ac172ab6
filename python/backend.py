"""maturin's build backend, after a cargo build: maturin itself compiles only the command."""

import json
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import maturin
from maturin import get_requires_for_build_wheel

__all__ = ["build_wheel", "get_requires_for_build_wheel"]

DATA = Path("target/wheel")
"""As in pyproject.toml."""
OPERATORS = Path("plugins/operators/src")


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    shutil.rmtree(DATA, ignore_errors=True)
    # In a checkout `_folders` is a link, which maturin does not follow.
    for source in OPERATORS.rglob("*.py"):
        copy = DATA / "platlib/trtmend/torch/ops/_folders" / source.relative_to(OPERATORS)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
    if sys.platform == "linux":
        # It is thus installed beside the command, which looks there.
        (DATA / "scripts").mkdir()
        shutil.copy(plugin_library(), DATA / "scripts")
    return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))


def plugin_library() -> str:
    build = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    messages = map(json.loads, subprocess.check_output(build).splitlines())
    files: list[str] = [file for it in messages for file in it.get("filenames", [])]
    return next(it for it in files if it.endswith("/libtrtmend_plugins.so"))
