"""From a PyTorch model to a file that TensorRT builds. docs/pytorch.md is the manual."""

try:
    import torch as _torch  # noqa: F401
except ModuleNotFoundError as error:
    error.msg += ". trtmend.torch needs the package's `torch` extra."
    raise

from . import ops
from ._errors import ExportError, VerificationError
from ._export import export
from ._job import ExportReport
from ._placeholder import placeholder

__all__ = ["ExportError", "ExportReport", "VerificationError", "export", "ops", "placeholder"]
