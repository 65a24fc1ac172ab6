"""Exports real architectures, fixes them for TensorRT-RTX, and checks values and builds.

The exit status is 1 unless each export passes when fixed, or fails unfixed and is refused.
"""

import argparse
import collections
import re
import sys
from pathlib import Path

from harness import executable
from rtx import Rtx

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/zoo.md"
RESULTS = "## Results\n"


def summary(results):
    failing = [it for it in results.values() if it.before != "passes"]
    counts = collections.Counter(it.after for it in failing)
    broken = sum(it.before == "passes" != it.after for it in results.values())
    return (
        f"Of {len(results)} exports, {len(results) - len(failing)} pass as they are, and `fix` "
        f"spoils or refuses {broken} of those.\nOf the other {len(failing)}, "
        f"{counts.pop('passes', 0)} pass when fixed, {counts.pop('refused', 0)} are refused, and "
        f"{counts.total()} fail although `fix` found no blocker.\n"
    )


def table(results):
    words = {"passes": "builds", "refused": "refused"}
    rows = collections.defaultdict(dict)
    for export, it in results.items():
        is_repaired = it.after == "passes" != it.before
        cell = "repaired" if is_repaired else words.get(it.after, "**fails**")
        rows[export.network.name, export.network.source][export.exporter] = cell
    lines = ["| Network | From | TorchScript | Dynamo | Published file |", "|---|---|---|---|---|"]
    for (name, source), cells in rows.items():
        verdicts = (cells.get(it, "") for it in ("torchscript", "dynamo", "published"))
        lines.append(f"| {' | '.join([f'`{name}`', source, *verdicts])} |")
    return "\n".join(lines) + "\n"


def main():
    # The process that builds imports this file too, and has no use for PyTorch.
    from export import EXPORTS
    from verdict import judge_before_and_after

    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("pattern", nargs="?", default="", help="only exports whose name matches this")
    cli.add_argument("--trtmend", type=Path, help="the command; by default, cargo builds it")
    cli.add_argument("--cache", type=Path, default=ROOT / "target/zoo")
    cli.add_argument("--update-docs", action="store_true", help=f"write the table in {PAGE.name}")
    arguments = cli.parse_args()
    chosen = [it for name, it in EXPORTS.items() if re.search(arguments.pattern, name)]
    if not chosen:
        cli.error(f"no export matches {arguments.pattern!r}")
    if arguments.update_docs and len(chosen) < len(EXPORTS):
        cli.error("--update-docs needs the whole zoo")
    command = arguments.trtmend or executable()

    results = {}
    with Rtx() as rtx:
        for export in chosen:
            try:
                it = judge_before_and_after(export.save(arguments.cache), command, rtx)
            except Exception as error:
                print(f"{export.name}: not judged: {one_line(repr(error))}", flush=True)
                continue
            results[export] = it
            print(f"{export.name}: {it.before}, then {it.after} {one_line(it.cause)}", flush=True)
    print(summary(results), end="")
    is_complete = len(results) == len(chosen)
    if arguments.update_docs and is_complete:
        method = PAGE.read_text().partition(RESULTS)[0]
        PAGE.write_text("\n".join([method + RESULTS, summary(results), table(results)]))
    sys.exit(not (is_complete and all(it.is_truthful for it in results.values())))


def one_line(text):
    return " ".join(text.split())[:400]


if __name__ == "__main__":
    main()
