"""Where the wheel's command and plugin library were installed."""

import functools
import shutil
import sys
from importlib import metadata
from pathlib import Path

from ._report import Error

COMMAND = "trtmend.exe" if sys.platform == "win32" else "trtmend"
LIBRARY = "libtrtmend_plugins.so"


@functools.cache
def command_path() -> Path:
    try:
        recorded = [it.locate() for it in metadata.files("trtmend") or [] if it.name == COMMAND]
    except metadata.PackageNotFoundError:
        recorded = []
    # `pip install --target` moves the scripts after it has recorded them. A checkout has no record.
    moved = Path(__file__).parents[1] / "bin" / COMMAND
    for candidate in [*recorded, moved, shutil.which("trtmend")]:
        if candidate and Path(candidate).is_file():
            return Path(candidate).resolve()
    raise Error("The trtmend command is missing. Install the package again.")


def plugin_library_path() -> Path:
    """The plugin library, as trtexec's `--dynamicPlugins` takes it."""
    if sys.platform != "linux":
        raise Error("The plugin library is for Linux. Install trtmend where the engine is built.")
    path = command_path().with_name(LIBRARY)
    if not path.is_file():
        raise Error(f"{path} is missing. Install the package again.")
    return path
