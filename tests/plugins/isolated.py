"""Runs a program that uses the real TensorRT, in a process of its own."""

import os
import subprocess
import sys

from plugin_build import binaries


def run_python(program, *arguments, **environment):
    """TensorRT may abort, and no two of its versions share a process.

    The program's first argument is the library's path.
    """
    command = [sys.executable, "-c", program, binaries().library, *arguments]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )
