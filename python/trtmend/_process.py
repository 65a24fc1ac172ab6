"""Runs the command, and leaves no process behind."""

import json
import os
import subprocess
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ._installation import command_path
from ._report import Error

Progress = Callable[[str], object]

NO_REPORT = 3
SECONDS_TO_CLEAN_UP = 10


def run_command(arguments: Sequence[str], progress: Progress | None = None) -> Any:
    """Gives the JSON that it prints. `progress` gets each line about a step of a build."""
    command, pipe = [os.fspath(command_path()), *arguments], subprocess.PIPE
    with (
        subprocess.Popen(
            command, stdout=pipe, stderr=pipe, encoding="utf-8", errors="replace"
        ) as process,
        ThreadPoolExecutor(1) as reader,
    ):
        try:
            assert process.stdout and process.stderr
            printed, cause = reader.submit(process.stdout.read), ""
            for line in process.stderr:
                if cause or line.startswith("error: "):
                    cause += line
                elif progress:
                    progress(line.rstrip("\n"))
            status = process.wait()
        finally:
            _stop(process)
    if status in (0, 1):
        return json.loads(printed.result())
    cause = cause.removeprefix("error: ").partition("\n\nFor more information")[0].strip()
    if status == NO_REPORT:  # An `Error` would promise that nothing was written.
        raise OSError(f"trtmend did its work and wrote its files, but: {cause}")
    raise Error(cause or f"trtmend ended with status {status}")


def _stop(process: "subprocess.Popen[str]") -> None:
    """Asks first, so that the command can end TensorRT and remove its unfinished files."""
    try:
        process.terminate()
        process.wait(SECONDS_TO_CLEAN_UP)
    except subprocess.TimeoutExpired:
        pass
    finally:
        process.kill()
        process.wait()
