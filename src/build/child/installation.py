"""Finds TensorRT's Python bindings, and a GPU."""

from __future__ import annotations

import ctypes
import importlib
import importlib.util
import os
import sys
from typing import Any

PACKAGES = {"trt": "tensorrt", "rtx": "tensorrt_rtx"}
INSTALL = {
    "trt": "`pip install tensorrt`",
    "rtx": "`pip install tensorrt-rtx`, which builds without a GPU",
}
# From CUdevice_attribute.
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76


class UsageError(Exception):
    """Something that no other spelling of the model would mend."""


def path(encoded: list[int]) -> str:
    """Paths travel as bytes, since they need not be text."""
    return os.fsdecode(bytes(encoded))


def find(products: list[str]) -> tuple[Any, dict[str, str]]:
    """The module of the first of `products` that can be imported, and its release."""
    looked_for = []
    for product in products:
        package = PACKAGES[product]
        # The package only wraps these two, which can be installed without it.
        for modules in [package], [f"{package}_libs", f"{package}_bindings"]:
            try:
                if importlib.util.find_spec(modules[-1]) is None:
                    looked_for.append(modules[-1])
                    continue
                *_, trt = map(importlib.import_module, modules)
                release = {"product": product, "version": trt.__version__}
            except Exception as error:
                looked_for.append(f"{modules[-1]} ({error})")
                continue
            # Polygraphy imports it by this name.
            sys.modules[package] = trt
            return trt, release
    raise UsageError(
        f"found no TensorRT: {sys.executable} cannot import {', '.join(looked_for)}. "
        f"Install it with {', or '.join(INSTALL[it] for it in products)}; "
        "or name a Python that has it with --python"
    )


def gpu_capability() -> tuple[int, int] | None:
    """The compute capability of the first GPU, if there is one."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    has_failed = (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), CAPABILITY_MAJOR, device)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), CAPABILITY_MINOR, device)
    )
    return None if has_failed else (major.value, minor.value)
