"""What C++ applications are built with, out of the packages that tests/run.sh installs."""

import os
from pathlib import Path

from plugin_build import ROOT

ENVIRONMENT = ROOT / ".venv"
[PACKAGES] = ENVIRONMENT.glob("lib/python*/site-packages")
CUDA = PACKAGES / "nvidia/cu13"
CMAKE = ENVIRONMENT / "bin/cmake"


def headers(release):
    """From the crates that plugins/headers has cargo download."""
    cargo = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    return max(cargo.glob(f"registry/src/*/trtx-sys-*/TensorRT-Headers/TRT-{release}.*"))


def lay_out_rtx(folder):
    """TensorRT-RTX and the CUDA runtime, from their wheels, as NVIDIA's archives have them."""
    (folder / "lib").mkdir(parents=True)
    (folder / "include").symlink_to(headers("RTX-1"))
    for library in [*PACKAGES.glob("tensorrt_rtx_libs/lib*.so.1"), CUDA / "lib/libcudart.so.13"]:
        for name in library.name, library.stem:
            (folder / "lib" / name).symlink_to(library)
    return folder
