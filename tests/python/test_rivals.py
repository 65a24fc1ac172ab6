"""The benchmark's calls of its rivals, on the CPU, against our kernels on the PTX executor."""

import pytest

import counting
import rivals
import totals
from operators import COUNTED


@pytest.mark.parametrize(
    "rival",
    [
        pytest.param(
            it, marks=[pytest.mark.upstream] * (it.module != "torch"), id=f"{it.op}-{it.module}"
        )
        for it in rivals.RIVALS
    ],
)
def test_a_rival_does_the_same_work(rival):
    workload = next(it for it in COUNTED if it.op == rival.op)
    ours = counting.count_plugin(workload).outputs
    rival.checked_call(workload, ours, "cpu")
    with pytest.raises(AssertionError):
        rival.checked_call(workload, [it * 0 for it in ours], "cpu")


def test_the_sparse_backbone_gives_what_spconv_does():
    network = totals.SparseBackbone(80)
    rivals.sparse_backbone(network, counting.count_network(network).outputs, "spconv", "cpu")
