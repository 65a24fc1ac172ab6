"""The child process of `trtmend build`. It answers requests, one line of JSON each.

The command embeds this folder, and runs it with the user's Python, which may be as old as 3.8.
"""

from __future__ import annotations

import ctypes
import json
import os
import signal
import sys
from typing import Any

import answers
import installation
from engines import Engines

PR_SET_PDEATHSIG = 1


def main() -> None:
    # The command decides what Ctrl-C means. If it is killed, the kernel ends this process too.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))
    # TensorRT prints to standard output at times.
    channel = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def tell(kind: str, content: Any) -> None:
        channel.write(f"\n{json.dumps({kind: content})}\n")
        channel.flush()

    try:
        trt, release = installation.find(sys.argv[1:])
        engines = Engines(trt, release, tell)
        tell("reply", release)
        actions: dict[str, Any] = {
            "build": engines.build,
            "shapes": engines.output_shapes,
            "read": answers.describe_inputs,
            "obstacle": answers.obstacle,
            "compare": lambda **request: answers.compare(engines, **request),
        }
        for line in sys.stdin:
            [(action, request)] = json.loads(line).items()
            tell("reply", actions[action](**request))
    except installation.UsageError as error:
        tell("error", str(error))


if __name__ == "__main__":
    main()
