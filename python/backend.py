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

# Under `data` of pyproject.toml. It is installed beside the command, which looks there.
SCRIPTS = Path("target/wheel/scripts")


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    if not Path("python/trtmend/torch/ops/_folders").is_dir():
        raise OSError("This checkout lacks its links. Clone it with `-c core.symlinks=true`.")
    SCRIPTS.mkdir(parents=True, exist_ok=True)
    if sys.platform == "linux":
        shutil.copy(plugin_library(), SCRIPTS)
    return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))


def plugin_library() -> str:
    build = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    messages = map(json.loads, subprocess.check_output(build).splitlines())
    files: list[str] = [file for it in messages for file in it.get("filenames", [])]
    return next(it for it in files if it.endswith("/libtrtmend_plugins.so"))
