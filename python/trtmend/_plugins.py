"""Loads the plugin library into TensorRT's Python API."""

import importlib
import importlib.util
import sys
from typing import Any

from ._installation import plugin_library_path
from ._report import Error

NAMESPACE = "trtmend"
PACKAGES = ["tensorrt", "tensorrt_lean", "tensorrt_dispatch"]
RTX_TAKES_NONE = (
    "TensorRT-RTX cannot run plugins, and needs none: it builds a fixed model's standard operators."
)


def load_plugins(registry: Any = None) -> None:
    """Registers trtmend's plugins. Call it before parsing a model or deserializing an engine.

    `registry` is an `IPluginRegistry`; by default the global one of the TensorRT that is imported,
    or else installed. Further calls do nothing.
    """
    if registry is None:
        registry = _tensorrt().get_plugin_registry()
    # Its parser would abort the process on finding a plugin.
    if "tensorrt_rtx" in type(registry).__module__:
        raise Error(RTX_TAKES_NONE)
    if not hasattr(registry, "all_creators"):
        raise Error("The plugin library needs TensorRT 10 or later.")
    if any(creator.plugin_namespace == NAMESPACE for creator in registry.all_creators):
        return
    if not registry.load_library(str(plugin_library_path())):
        raise Error(f"TensorRT could not load {plugin_library_path()}. Its log has the cause.")


def _tensorrt() -> Any:
    for name in [*PACKAGES, *(f"{it}_bindings" for it in PACKAGES)]:
        if name in sys.modules:
            return sys.modules[name]
    for name in PACKAGES:
        if importlib.util.find_spec(name):
            return importlib.import_module(name)
    has_rtx = importlib.util.find_spec("tensorrt_rtx_bindings")
    raise Error(RTX_TAKES_NONE if has_rtx else "TensorRT's Python package is not installed.")
