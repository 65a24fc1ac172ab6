"""Looks for wrong values: fixes random graphs, and compares them in ONNX Runtime before and after.

python tests/rewriter/search.py 3000

With --build, it looks for those that TensorRT-RTX rejects although `fix` found no blocker.
"""

import argparse
import collections
import functools
import sys
import tempfile
from pathlib import Path

from onnxruntime.capi import onnxruntime_pybind11_state as runtime

sys.path.append(str(Path(__file__).parents[1]))

from harness import Trtmend, assert_equal, runner
from random_graphs.chain import INVALID, Chain, chain
from rtx import RejectedError, Rtx

OLD_TARGETS = ["trt7.0", "trt7.2", "trt8.2", "trt8.4"]
NEW_TARGETS = ["trt8.6", "trt10.3", "rtx1.7", "trt10.7", "rtx1.7", "trt11.0", "rtx1.7"]


def valid_feeds(sketch):
    run = runner(sketch.model)
    for feed in sketch.feeds():
        try:
            yield feed, run(feed)
        except INVALID:
            continue


def compare(trtmend, seed, counts):
    """Says what went wrong. What `fix` writes despite blockers must keep its values too."""
    sketch = Chain(seed)
    source, feeds = trtmend.save(sketch.model), list(valid_feeds(sketch))
    counts["graphs"] += 1
    for target in (it[seed // 2 % len(it)] for it in (OLD_TARGETS, NEW_TARGETS)):
        try:
            fixed = trtmend.attempt(source, f"--target={target}", "--plugins=never")
            counts["refusals" if fixed.report["blockers"] else "fixes"] += 1
            try:
                run = runner(fixed.path)
            except runtime.NotImplemented:
                # A node that stays a blocker may have a type for which ONNX Runtime has no kernel.
                if not fixed.report["blockers"]:
                    raise
                counts["refusals that cannot run"] += 1
                continue
            for feed, expected in feeds:
                counts["comparisons"] += 1
                counts["with an empty output"] += any(it.size == 0 for it in expected.values())
                assert_equal(run(feed), expected, chain.tolerance)
        except (AssertionError, *INVALID) as error:
            counts["wrong"] += 1
            yield f"seed {seed}, {target}, {source}: {' '.join(str(error).split())[:400]}"


def build(trtmend, seed, counts, rtx):
    sketch = Chain(seed)
    fixed = trtmend.attempt(sketch.model, "--target=rtx1.7")
    counts["graphs"] += 1
    if fixed.report["blockers"] or fixed.report["warnings"]:
        return
    counts["builds"] += 1
    try:
        rtx.build(fixed.path, sketch.feed, {})
    except RejectedError as error:
        counts["wrong"] += 1
        yield f"seed {seed}, {fixed.path}: {' '.join(str(error).split())[:400]}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--build", action="store_true")
    arguments, counts = parser.parse_args(), collections.Counter(wrong=0)
    folder = Path(tempfile.mkdtemp(prefix="trtmend-search-"))
    trtmend = Trtmend(folder)
    with Rtx() as rtx:
        judge = functools.partial(build, rtx=rtx) if arguments.build else compare
        for seed in range(arguments.first, arguments.first + arguments.count):
            earlier = set(folder.iterdir())
            if faults := list(judge(trtmend, seed, counts)):
                print(*faults, sep="\n", flush=True)
            else:
                for path in set(folder.iterdir()) - earlier:
                    path.unlink()
    print(", ".join(f"{count} {what}" for what, count in counts.items()))
    if not counts["wrong"]:
        folder.rmdir()
    return int(counts["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
