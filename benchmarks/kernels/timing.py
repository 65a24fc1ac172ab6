"""Times a workload on a GPU.

Every contender is captured in a CUDA graph, several calls in a row, so that no time is the host's.
The exceptions are the rivals that wait for the GPU.
"""

import functools
import statistics
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

import baselines
import rivals
from operators._workload import Workload
from plugin_host import Driver, Host
from totals import Network, SparseBackbone

CALLS_IN_A_GRAPH = 10
TIMED_LAUNCHES = 9

COPYING_OPERATORS = {"GroupPoints", "ThreeInterpolate", "CreateVoxelGrid", "GridSampler"}


class Times(NamedTuple):
    """Median microseconds for one call."""

    plugin: float
    baseline: float | None
    rivals: dict[str, float | str]
    """By their modules: a time, or why there is none."""
    copy: float | None
    """Of a copy that reads and writes as many bytes in all as the inputs and outputs have."""


def gpu_name() -> str:
    return str(torch.cuda.get_device_name())


def time_eagerly(call: Callable[[], Any]) -> float:
    times = []
    call()
    for _ in range(TIMED_LAUNCHES):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        call()
        end.record()
        end.synchronize()
        times.append(1000 * float(start.elapsed_time(end)))
    return statistics.median(times)


def time_in_graph(call: Callable[[], Any], calls: int) -> float:
    stream = torch.cuda.ExternalStream(baselines.load(Driver.REAL).stream.value)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        for _ in range(calls):
            call()
    return time_eagerly(graph.replay) / calls


def time_plugin(workload: Workload, calls: int) -> tuple[list[np.ndarray], float]:
    with Host(driver=Driver.REAL) as host:
        host.load()
        host.use_context()
        host.deserialize(host.build(workload.op, "2", workload.attributes, workload.inputs).state)
        execution = host.run(workload.inputs, captured_calls=calls, timed_launches=TIMED_LAUNCHES)
    return execution.outputs, statistics.median(execution.nanoseconds) / 1000 / calls


def time_rival(checked_call: Callable[[], rivals.Call], calls: int | None = None) -> float | str:
    """In a graph of so many `calls`, or eagerly. One that does other work gets no time."""
    try:
        call = checked_call()
    except ImportError:
        return "is missing"
    except AssertionError:
        return "gives other values"
    return time_in_graph(call, calls) if calls else time_eagerly(call)


def time(workload: Workload) -> Times:
    """Runs every contender. The baseline's values must be the plugin's."""
    calls = 1 if workload.is_slow else CALLS_IN_A_GRAPH
    outputs, plugin = time_plugin(workload, CALLS_IN_A_GRAPH)
    baseline = copy = None
    if prepare := baselines.of(workload):
        device = baselines.load(Driver.REAL)
        inputs = map(device.upload, workload.inputs)
        buffers, enqueue = prepare(device, *inputs, **workload.attributes)
        enqueue()
        workload.check(outputs, [device.download(it) for it in buffers])
        baseline = time_in_graph(enqueue, calls)
        device.free_all()
    times = {
        rival.module: time_rival(
            functools.partial(rival.checked_call, workload, outputs, "cuda"),
            None if rival.waits else calls,
        )
        for rival in rivals.RIVALS
        if rival.op == workload.op
    }
    if workload.op in COPYING_OPERATORS:
        words = sum(it.nbytes for it in (*workload.inputs, *outputs)) // 8
        source, target = (torch.randn(words, device="cuda") for _ in range(2))
        copy = time_in_graph(lambda: target.copy_(source), calls)
    return Times(plugin, baseline, times, copy)


def time_network(network: Network) -> Times:
    """The sum of its plugins' times, beside a rival's time for all the same work."""
    parts = []

    def run(workload: Workload) -> list[np.ndarray]:
        outputs, microseconds = time_plugin(workload, CALLS_IN_A_GRAPH)
        parts.append(microseconds)
        return outputs

    outputs, times = network(run), {}
    if isinstance(network, SparseBackbone):
        rival = "spconv_triton"
        times[rival] = time_rival(lambda: rivals.sparse_backbone(network, outputs, rival, "cuda"))
    return Times(sum(parts), None, times, None)
