"""Finds the plugin library, and builds the C++ host and the PTX executor that run it."""

import ctypes
import functools
import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
LIBRARY = "libtrtmend_plugins.so"
EXECUTOR = "libptx_executor.so"
PTX_MODULES = sorted(ROOT.glob("plugins/*/src/**/kernel.ptx"))

PREBUILT = os.environ.get("TRTMEND_PREBUILT")
"""A folder that has all the binaries, for a machine without Rust."""


@dataclass(frozen=True)
class Binaries:
    library: Path
    executor: Path
    hosts: dict[int, Path]
    """By TensorRT's major version."""


def cargo_build(*packages: str) -> list[dict[str, Any]]:
    """Brings the packages up to date, and returns cargo's messages."""
    environment = dict(os.environ)
    if folder := environment.get("CARGO_TARGET_DIR"):
        environment["CARGO_TARGET_DIR"] = str(Path(folder).resolve())
    command = ["cargo", "build", "--release", "--quiet", "--message-format=json-render-diagnostics"]
    command += [f"--package={package}" for package in packages]
    output = subprocess.check_output(command, cwd=ROOT, env=environment, text=True)
    return [json.loads(line) for line in output.splitlines()]


@functools.cache
def binaries() -> Binaries:
    if PREBUILT:
        release = hosts = Path(PREBUILT).resolve()
    else:
        for message in cargo_build("plugin-host", "ptx-executor"):
            if "#plugin-host@" in message.get("package_id", "") and "out_dir" in message:
                hosts = Path(message["out_dir"])
            for file in map(Path, message.get("filenames", [])):
                if file.name == EXECUTOR:
                    release = file.parent
    if not (release / LIBRARY).exists():
        raise FileNotFoundError(f"there is no {release / LIBRARY}: run `cargo build --release`")
    by_major = {int(host.name.rpartition("-")[2]): host for host in hosts.glob("plugin-host-*")}
    return Binaries(release / LIBRARY, release / EXECUTOR, by_major)


def pack(folder: str) -> None:
    """Fills a folder for TRTMEND_PREBUILT."""
    cargo_build("trtmend-plugins")
    built = binaries()
    for file in (built.library, built.executor, *built.hosts.values()):
        shutil.copy(file, folder)


@functools.cache
def has_gpu() -> bool:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return not hasattr(driver, "ptxExecutorCounters") and driver.cuInit(0) == 0
