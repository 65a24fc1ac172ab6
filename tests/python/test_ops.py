"""trtmend.torch.ops, held to the same NumPy answers as the kernels."""

import inspect
import re
import subprocess

import numpy as np
import pytest
import torch

from exporting import arrays
from operators import CASES, EXAMPLES
from trtmend.torch import ops

FUNCTIONS = {name.replace("_", ""): getattr(ops, name) for name in ops.__all__}


def function_of(case):
    return lambda *inputs: FUNCTIONS[case.op.lower()](*inputs, **case.attributes)


def inputs_of(case):
    return tuple(None if it is None else torch.from_numpy(it.copy()) for it in case.inputs)


def test_each_operator_has_a_function_with_its_attributes():
    _, *sections = subprocess.check_output(["trtmend", "explain", "operators"], text=True).split(
        "\n## "
    )
    assert FUNCTIONS.keys() == {it.split()[0].lower() for it in sections}
    for section in sections:
        parameters = inspect.signature(FUNCTIONS[section.split()[0].lower()]).parameters
        attributes = re.findall(r"^\| `(\w+)`", section.partition("| Attribute")[2], re.M)
        assert attributes == [it for it in parameters if "Tensor" not in str(parameters[it])]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_values(case):
    outputs = arrays(function_of(case)(*inputs_of(case)))
    if case.op.startswith("FixedShapeUnique") and len(arrays(case.inputs)) == 1:
        outputs[1] = outputs[1].astype(np.int32)  # The cases have the plugin's type.
    case.assert_right(outputs)


@pytest.mark.parametrize("case", EXAMPLES, ids=str)
def test_a_call_becomes_one_node(export, case):
    inputs = inputs_of(case)
    exported = export(function_of(case), tuple(it.flip(-1) for it in inputs))
    assert exported.plugins == [case.op]
    case.assert_right(exported.run(inputs).values())


def test_later_nodes_see_dynamic_lengths(export):
    def model(points, features):
        picks = ops.furthest_point_sample(points, 4)
        grouped = ops.group_points(features, ops.knn(points, points, 2)[1])
        return grouped.reshape(grouped.shape[0], -1, grouped.shape[2]), picks.reshape(
            len(picks[0]), -1
        )

    options = export.dynamic({0: "batch", 1: "count"}, {0: "batch", 2: "count"})
    exported = export(model, (torch.rand(2, 9, 3), torch.rand(2, 5, 9)), **options)
    other = torch.rand(3, 14, 3), torch.rand(3, 5, 14)
    exported.gives(other, model(*other))


def test_an_omitted_mask_keeps_its_place(export):
    def model(features, cells, mask):
        return ops.create_voxel_grid(features, cells, indices_mask=mask, grid_shape=[4])

    features, cells = torch.tensor([[1.5], [2.5], [3.5]]), torch.tensor([[0], [1], [3]])
    exported = export(model, (features, cells, torch.tensor([True, True, False])))
    expected = torch.tensor([[0], [1.5], [0], [2.5]])
    exported.gives((features, cells, torch.tensor([False, True, True])), expected)


def test_gradients_flow():
    features = torch.rand(1, 2, 4, requires_grad=True)
    indices, weights = torch.tensor([[[0, 1, 1]]]), torch.tensor([[[0.5, 0.25, 1.0]]])
    ops.three_interpolate(features, indices, weights).sum().backward()
    assert features.grad.tolist() == [[[0.5, 1.25, 0, 0]] * 2]


def test_a_bad_choice_is_named():
    with pytest.raises(ValueError, match="`padding` is 'zero', not one of first_hit, minus_one"):
        ops.ball_query(torch.rand(1, 2, 3), torch.rand(1, 2, 3), 1, 1.0, padding="zero")
