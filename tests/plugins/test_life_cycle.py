"""Both interfaces, called as TensorRT 10 and 11 document, through their real headers."""

import itertools

import numpy as np
import pytest

from operators import EXAMPLES
from plugin_host import DATA_TYPES, Driver, Host, HostError
from samples import assert_close, example

LINEAR = 0
every_operator = pytest.mark.parametrize("name", ["GridSampler", "ThreeInterpolate"])


def run_example(host, version, name="GridSampler"):
    attributes, inputs, expected = example(name)
    execution = host.call(name, version, attributes, inputs)
    assert_close(execution.outputs[0], expected)
    return execution


@every_operator
def test_one_engine_serves_every_smaller_shape(host, version, name):
    attributes, largest, _ = example(name, scale=3)
    engine = host.build(name, version, attributes, largest)
    assert engine.workspace == 0
    host.deserialize(engine.state)
    for scale in (2, 1, 3):
        _, inputs, expected = example(name, scale)
        assert_close(host.run(inputs).outputs[0], expected)


@every_operator
def test_static_shapes_stay_static_and_dynamic_ones_dynamic(host, version, name):
    attributes, inputs, expected = example(name, scale=2)
    static = host.build(name, version, attributes, inputs, dynamic=False)
    assert static.outputs == [(expected.dtype, list(expected.shape))]
    dynamic = host.build(name, version, attributes, inputs)
    assert dynamic.outputs == [(expected.dtype, [-1] * expected.ndim)]


@pytest.mark.parametrize(
    ("name", "choices"),
    [
        ("GridSampler", [("float32", "float16")] * 2),
        ("ThreeInterpolate", [("float32", "float16"), ("int32", "int64"), ("float32", "float16")]),
    ],
)
def test_formats_are_linear_with_the_output_like_the_first_input(host, version, name, choices):
    attributes, inputs, _ = example(name)
    assert sorted(host.build(name, version, attributes, inputs).formats) == sorted(
        [(DATA_TYPES[it], LINEAR) for it in (*types, types[0])]
        for types in itertools.product(*choices)
    )


@pytest.mark.parametrize("case", EXAMPLES, ids=str)
def test_enqueue_only_launches_on_the_callers_stream(host, version, case):
    execution = host.call(case.op, version, case.attributes, case.inputs)
    case.assert_right(execution.outputs)
    counts = execution.counts
    # A small cloud's tree is only filled with zeros.
    assert (counts["launches"] > 0) == (case.op != "PointTree")
    for forbidden in ("module_loads", "allocations", "synchronizations", "default_stream_uses"):
        assert counts[forbidden] == 0, forbidden


def test_the_builder_can_time_a_plugin_that_it_never_attached(host, version):
    attributes, inputs, expected = example("GridSampler")
    host.build("GridSampler", version, attributes, inputs)
    assert host.counters()["module_loads"] == 0
    host.initialize()
    execution = host.run(inputs)
    assert_close(execution.outputs[0], expected)
    assert execution.counts["module_loads"] == 0


def test_kernels_load_once_in_each_context(host, version):
    for context, device in [("main", 0), ("second", 0), ("other-device", 1), ("main", 0)]:
        host.use_context(context, device)
        for name in ("GridSampler", "ThreeInterpolate"):
            assert run_example(host, version, name).counts["module_loads"] == 0
    assert host.counters()["module_loads"] == 3 * 2


def test_only_the_modules_of_prepared_layers_are_loaded(host, version):
    """Knn has one more than ThreeNN, which has a tree and a sort. Voxelize sorts too."""
    examples = {case.op: case for case in EXAMPLES}
    for op, loads in [("GroupPoints", 1), ("ThreeNN", 4), ("Knn", 5), ("Voxelize", 7)]:
        host.call(op, version, examples[op].attributes, examples[op].inputs)
        assert host.counters()["module_loads"] == loads, op


def test_a_context_with_a_destroyed_ones_handle_gets_its_own_kernels(host, version):
    run_example(host, version)
    host.destroy_contexts()
    host.use_context()
    run_example(host, version)
    assert host.counters()["module_loads"] == 2


def test_a_thread_without_a_context_borrows_the_plugins(host, version):
    attributes, inputs, expected = example("GridSampler")
    host.deserialize(host.build("GridSampler", version, attributes, inputs).state)
    assert_close(host.run(inputs, on_bare_thread=True).outputs[0], expected)


def test_threads_clone_and_run_at_once_and_load_the_kernels_once(host, version):
    attributes, inputs, expected = example("GridSampler")
    host.deserialize(host.build("GridSampler", version, attributes, inputs).state)
    host.use_context("second")
    executions = host.run_clones(inputs, 8)
    assert (len(executions), host.counters()["module_loads"]) == (8, 2)
    for execution in executions:
        assert_close(execution.outputs[0], expected)


def test_a_failed_launch_is_reported_and_another_context_still_works(host, version):
    attributes, inputs, _ = example("GridSampler")
    host.deserialize(host.build("GridSampler", version, attributes, inputs).state)
    with pytest.raises(HostError, match=r"the CUDA driver failed.*ILLEGAL_ADDRESS") as failure:
        host.run(inputs, unbacked=True)
    assert failure.value.call == "enqueue"
    host.use_context("second")
    run_example(host, version)


@pytest.mark.system_tools
def test_the_whole_life_cycle_is_clean_under_valgrind():
    """Optimized Rust branches on padding, harmlessly, so the check for unset values is off."""
    valgrind = (
        "valgrind --quiet --error-exitcode=1 --undef-value-errors=no"
        " --leak-check=full --show-leak-kinds=definite --errors-for-leak-kinds=definite"
    )
    cases = [next(it for it in EXAMPLES if it.op == op) for op in ("GridSampler", "Voxelize")]
    with Host(driver=Driver.EXECUTOR, wrapper=valgrind) as host:
        host.load()
        host.use_context()
        for case, version in itertools.product(cases, "12"):
            [state] = host.build(case.op, version, case.attributes, case.inputs).state
            with pytest.raises(HostError, match="corrupt"):
                host.deserialize([state._replace(length=9, data=state.data[:9])])
            host.deserialize([state])
            for execution in host.run_clones(case.inputs, 2):
                case.assert_right(execution.outputs)


@pytest.mark.parametrize("driver", [Driver.NONE, Driver.STUB], ids=["none", "stub"])
def test_without_a_driver_a_plugin_builds_but_says_why_it_cannot_run(major, version, driver):
    attributes, inputs, _ = example("GridSampler")
    with Host(major, driver) as host:
        host.load()
        state = host.build("GridSampler", version, attributes, inputs).state
        with pytest.raises(HostError, match="there is no CUDA driver") as failure:
            host.deserialize(state)
    assert failure.value.call == {"1": "initialize", "2": "attachToContext"}[version]


def test_an_unknown_caller_is_offered_only_v3_and_errors_go_to_the_global_logger(major):
    with Host(major, Driver.NONE) as host:
        assert {version for _, version, _ in host.load(with_finder=False)} == {"2"}
        with pytest.raises(HostError, match="there is no attribute `mode`"):
            host.build("GridSampler", "2", {"mode": 1}, [])


def test_an_attribute_may_be_int32_or_int64(host, version):
    attributes, inputs, expected = example("GridSampler")
    wide = {name: np.array([value], np.int64) for name, value in attributes.items()}
    assert_close(host.call("GridSampler", version, wide, inputs).outputs[0], expected)


@pytest.mark.parametrize("version", ["1", "2"])
def test_coordinates_that_are_float32_in_the_file_are_offered_in_no_other_type(host, version):
    inputs = [np.zeros((1, 9, 3), np.float32)] * 2
    free, held = (
        host.build("ThreeNN", version, it, inputs).formats for it in ({}, {"float32_inputs": 2})
    )
    float32, float16 = 0, 1
    assert {(it[0][0], it[1][0]) for it in free} == {(a, b) for a in (0, 1) for b in (0, 1)}
    assert {(it[0][0], it[1][0]) for it in held} == {(float32, float32), (float16, float32)}
