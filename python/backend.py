"""maturin's build backend, after a cargo build: maturin itself compiles only the command."""

import subprocess
from collections.abc import Mapping
from typing import Any

import maturin
from maturin import get_requires_for_build_wheel, prepare_metadata_for_build_wheel

__all__ = ["build_wheel", "get_requires_for_build_wheel", "prepare_metadata_for_build_wheel"]


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    # The link in python/data leads into `target`, whatever CARGO_TARGET_DIR says.
    subprocess.run(["cargo", "build", "--release", "--locked", "--target-dir=target"], check=True)
    return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))
