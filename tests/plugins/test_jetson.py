"""What JetPack 5 and DRIVE OS 6 have: CUDA 11.4, the V2 interface, and no 64-bit integers."""

import re
from dataclasses import replace

import numpy as np
import pytest

from operators import EXAMPLES
from plugin_build import PTX_MODULES
from plugin_host import Driver, Host

NEWEST_PTX_OF_CUDA_11_4 = (7, 4)


@pytest.fixture(scope="module")
def board():
    with Host(driver=Driver.CUDA_11) as host:
        host.load()
        host.use_context()
        yield host


def call(host, case):
    inputs = [it.astype(np.int32) if it.dtype == np.int64 else it for it in case.inputs]
    case = replace(case, make_inputs=lambda _: inputs)
    execution = host.call(case.op, "1", case.attributes, inputs)
    case.assert_right(execution.outputs)
    return execution.counts


def test_the_driver_can_compile_all_ptx():
    for module in PTX_MODULES:
        [version] = re.findall(r"^\.version (\d+)\.(\d+)", module.read_text(), re.M)
        assert tuple(map(int, version)) <= NEWEST_PTX_OF_CUDA_11_4, module


@pytest.mark.parametrize("case", EXAMPLES, ids=str)
def test_every_operator_runs(board, case):
    counts = call(board, case)
    assert counts["module_loads"] == counts["allocations"] == counts["synchronizations"] == 0


def test_a_context_with_a_destroyed_ones_handle_gets_its_own_kernels(board):
    case = next(it for it in EXAMPLES if it.op == "GridSampler")
    call(board, case)
    loads = board.counters()["module_loads"]
    call(board, case)
    assert board.counters()["module_loads"] == loads
    board.destroy_contexts()
    board.use_context()
    call(board, case)
    assert board.counters()["module_loads"] == loads + 1
