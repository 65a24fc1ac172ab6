"""Counts a workload on the PTX executor. Counts are not times."""

from collections import Counter
from typing import NamedTuple

import numpy as np

import baselines
from operators import MODULES
from operators._workload import Workload
from plugin_host import Driver, Host
from totals import Network


class Counted(NamedTuple):
    outputs: list[np.ndarray]
    plugin: dict[str, int]
    baseline: dict[str, int]
    """Empty if the operator has none."""


def count_plugin(workload: Workload) -> Counted:
    with Host(driver=Driver.EXECUTOR) as host:
        host.load()
        host.use_context()
        execution = host.call(workload.op, "2", workload.attributes, workload.inputs)
    return Counted(execution.outputs, execution.counts, {})


def count(workload: Workload) -> Counted:
    """Runs the plugin and its baseline, whose values must agree. Without one, the reference's."""
    counted = count_plugin(workload)
    if not (prepare := baselines.of(workload)):
        expected = MODULES[workload.op].reference(*workload.inputs, **workload.attributes)
        workload.check(counted.outputs, expected)
        return counted
    device = baselines.load(Driver.EXECUTOR)
    inputs = map(device.upload, workload.inputs)
    outputs, enqueue = prepare(device, *inputs, **workload.attributes)
    before = device.counters()
    enqueue()
    counts = {name: total - before[name] for name, total in device.counters().items()}
    workload.check(counted.outputs, [device.download(it) for it in outputs])
    device.free_all()
    return counted._replace(baseline=counts)


def count_network(network: Network) -> Counted:
    """The sums over its plugins."""
    sums = Counter[str]()

    def run(workload: Workload) -> list[np.ndarray]:
        outputs, counts, _ = count_plugin(workload)
        sums.update(counts)
        return outputs

    return Counted(network(run), sums, {})
