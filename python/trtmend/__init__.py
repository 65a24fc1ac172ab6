"""Rewrites ONNX models that TensorRT rejects so that they build, with the same answers.

`trtmend.torch`, which needs PyTorch, does the export as well.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from ._command import build, check, fix
from ._installation import plugin_library_path
from ._plugins import load_plugins
from ._report import BuildReport, Change, Edit, Engine, Error, Finding, Narrowing, Report

__all__ = [
    "BuildReport",
    "Change",
    "Edit",
    "Engine",
    "Error",
    "Finding",
    "Narrowing",
    "Report",
    "build",
    "check",
    "fix",
    "load_plugins",
    "plugin_library_path",
]

if TYPE_CHECKING:
    from . import torch as torch
else:

    def __getattr__(name: str) -> ModuleType:
        if name == "torch":
            return import_module(".torch", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
