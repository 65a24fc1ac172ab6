"""Runs the plugins and their rivals on the same inputs, checks their values and prints a table:
times if there is a GPU, else the PTX executor's counts. docs/performance.md has the method.
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

import counting
import toolkit
import totals
from operators import COUNTED, TIMED
from operators._workload import Workload
from plugin_build import PREBUILT, PTX_MODULES, cargo_build, has_gpu

ARCHITECTURES = [75, 89, 90, 120]
COUNTS = {
    "Instructions": "warp_instructions",
    "Longest block": "longest_block_instructions",
    "Load sectors": "global_load_sectors",
    "Store sectors": "global_store_sectors",
    "Bank conflicts": "shared_bank_conflicts",
    "Barriers": "barriers",
}


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")


def print_times(chosen: list[Workload], whole: list[totals.Network]) -> None:
    import timing  # It needs PyTorch, which counting does not.

    print(f"Median microseconds on {timing.gpu_name()}, and how many times the plugin's that is.")
    print_heading("Workload", "Plugin", "Baseline", "Rivals", "Share of copy bandwidth")
    for work in list[Workload | totals.Network]([*chosen, *whole]):
        times = timing.time(work) if isinstance(work, Workload) else timing.time_network(work)
        own, baseline, rivals, copy = times
        cells = (f"{name} {beside(it, own)}" for name, it in rivals.items())
        share = f"{copy / own:.0%}" if copy else ""
        print_row(work, f"{own:,.1f}", beside(baseline, own), "; ".join(cells), share)


def beside(other: float | str | None, own: float) -> str:
    return f"{other:,.1f} ({other / own:,.1f}x)" if isinstance(other, float) else other or ""


def print_counts(chosen: list[Workload], whole: list[totals.Network]) -> None:
    print("Counts on the PTX executor, not times, in thousands: the plugin's / the baseline's.")
    print_heading("Workload", *COUNTS)
    for work in list[Workload | totals.Network]([*chosen, *whole]):
        _, *contenders = (
            counting.count(work) if isinstance(work, Workload) else counting.count_network(work)
        )
        cells = ([thousands(it[name]) for it in contenders if it] for name in COUNTS.values())
        print_row(work, *map(" / ".join, cells))


def thousands(count: int) -> str:
    return f"{count / 1000:,.0f}" if count >= 10_000 else f"{count / 1000:.2g}"


def print_resources() -> None:
    reports = [toolkit.resources(PTX_MODULES, it) for it in ARCHITECTURES]
    print_heading("Registers / local bytes, from ptxas", *(f"sm_{it}" for it in ARCHITECTURES))
    for kernel in sorted(reports[0]):
        print_row(kernel, *("{} / {}".format(*report[kernel]) for report in reports))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", help="their names, or Networks; by default all")
    parser.add_argument("--counts", action="store_true", help="count even if there is a GPU")
    arguments = parser.parse_args()
    if unknown := set(arguments.operators) - {"Networks", *(it.op for it in TIMED)}:
        parser.error(f"there is no workload for {', '.join(sorted(unknown))}")
    if not PREBUILT:
        cargo_build("trtmend-plugins")

    def choose(candidates: list[Workload]) -> list[Workload]:
        return [it for it in candidates if it.op in (arguments.operators or [it.op])]

    has_networks = "Networks" in (arguments.operators or ["Networks"])
    if has_gpu() and not arguments.counts:
        print_times(choose(TIMED), totals.TIMED * has_networks)
    else:
        print_counts(choose(COUNTED), totals.COUNTED * has_networks)
        print_resources()


if __name__ == "__main__":
    main()
