"""The options of `export`, and the kinds of model that it takes."""

import collections
import dataclasses
import weakref

import pytest
import torch
from torch import nn
from torch.jit._script import script

import trtmend
from exporting import Lambda
from trtmend.torch import ops


class Masked(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout())

    def forward(self, x, unused=None, mask=None, scale=1.0, extra=None):
        y = self.layers(x) * scale
        return {"masked": y * mask, "rest": [extra["a"] + extra["b"], None]}


def test_keywords_containers_and_modes(export):
    def make_inputs():
        return torch.rand(2, 3), torch.rand(2, 4), {"a": torch.rand(2), "b": torch.rand(2)}

    model = Masked()
    model.layers[1].eval()
    x, mask, extra = make_inputs()
    kwargs = {"extra": extra, "scale": 3.0, "mask": mask}
    exported = export(model, (x,), kwargs=kwargs, output_names=["masked", "sum"])
    assert exported.inputs == ["x", "mask", "extra_a", "extra_b"]
    assert [it.name for it in exported.graph.output] == ["masked", "sum"]
    assert "layers.0.weight" in [it.name for it in exported.graph.initializer]
    assert [it.training for it in model.layers] == [True, False, True]
    x, mask, extra = other = make_inputs()
    exported.gives(other, model.eval()(x, None, mask, 3.0, extra))


def test_a_last_dict_holds_keywords(trace):
    class Model(nn.Module):
        def forward(self, x, mask=None, y=None):
            return x - y

    assert trace(Model(), (torch.rand(2), {"y": torch.rand(2)})).inputs == ["x", "y"]


class Easy(dict):
    def __init__(self, **items):
        super().__init__(items)
        vars(self).update(items)


@dataclasses.dataclass(frozen=True, slots=True)
class Camera:
    focal: torch.Tensor
    name: str = "front"


class Graph:
    """It keeps its tensors as PyG's Data does, in a private store that points back."""

    def __init__(self, **tensors):
        self._store = Easy()
        self._store._mapping, self._store._parent = tensors, weakref.ref(self)

    def __getattr__(self, name):
        return self._store._parent()._store._mapping[name]


Pair = collections.namedtuple("Pair", "left right")


def test_any_container_holds_inputs_and_names_outputs(export):
    class Model(nn.Module):
        def forward(self, pair, graph, batch):
            batch["seen"] = True
            scaled = graph.pos * batch.camera.focal + batch["shift"] * batch.shift
            return {"scaled": scaled, "eyes": Pair(pair.left - graph.x, pair.right * 2)}

    def make_inputs(*tensors):
        a, b, c, d, e, f = tensors
        return Pair(a, b), Graph(pos=c, x=d), Easy(camera=Camera(e), shift=f)

    example = make_inputs(*[torch.rand(3)] * 6)  # One tensor in several places is several inputs.
    exported, other = export(Model(), example), list(torch.rand(6, 3))
    names = "pair_left pair_right graph_pos graph_x batch_camera_focal batch_shift"
    assert exported.inputs == names.split() and "seen" not in example[2]
    assert [it.name for it in exported.graph.output] == ["scaled", "eyes_left", "eyes_right"]
    exported.gives(other, Model()(*make_inputs(*other)))


@pytest.mark.parametrize(
    "axes",
    [
        {"dynamic_axes": {"data_cloud": (-2,), "total": {0: "n"}}},
        {"dynamic_shapes": {"data": {"cloud": {0: "n"}, "bias": None}}},
        {"dynamic_shapes": [{"cloud": [torch.export.Dim.AUTO, None], "bias": None}]},
    ],
)
def test_the_ways_to_name_a_dynamic_axis(export, axes):
    class Model(nn.Module):
        def forward(self, data):
            return {"total": data["cloud"] + data["bias"]}

    data = {"cloud": torch.rand(5, 3), "bias": torch.rand(3)}
    exported = export(Model(), (data,), max_shapes={"data_cloud": (9, 3)}, **axes)
    other = {"cloud": torch.rand(7, 3), "bias": torch.rand(3)}
    exported.gives(other, Model()(other))
    line = "--optShapes=data_cloud:5x3 --maxShapes=data_cloud:9x3"
    assert line in exported.report.next_command and line in str(exported.report)


def test_the_file_holds_no_source(export):
    class Secret(nn.Linear):
        def forward(self, x):
            return super().forward(x).cumsum(0)  # a trade secret

    path = export.folder / "model.onnx"
    trtmend.torch.export(Secret(2, 2), torch.rand(2), f=path, dynamo=export.dynamo, verbose=True)
    assert not [it for it in (b"secret", b".py", b"forward") if it in path.read_bytes()]


def test_a_blocker_has_the_users_line(trace):
    trace.dynamo = True
    with pytest.warns(UserWarning, match=r"(?s)NonZero.*test_export.py.*x.nonzero\(\)"):
        trace.attempt(lambda x: x.nonzero(), torch.randn(5).relu(), target="trt7.0", verify=False)


def test_dynamic_axes_under_either_exporter(export, rtx):
    model = nn.Conv1d(2, 3, 3)
    options = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch", 2: "length"}}}
    exported = export(model, torch.rand(2, 2, 8), **options)
    assert "the largest sizes (batch=4, length=16)" in exported.report.verification
    other = torch.rand(3, 2, 5)
    exported.gives(other, model(other))
    exported.builds(rtx, other)


def test_pooling_over_a_whole_axis_stays_dynamic(trace):
    def model(x, y):
        pool = nn.functional
        return (
            pool.max_pool2d(x, kernel_size=[1, x.size(3)]),
            pool.avg_pool2d(x, x.shape[2:]),
            pool.max_pool1d(y, y.size(-1)),
            pool.max_pool2d(x, [1, 2]),
        )

    example = torch.rand(2, 3, 4, 5), torch.rand(2, 3, 5)
    exported = trace(model, example, **trace.dynamic({0: "batch", 3: "n"}, {2: "m"}))
    other = torch.rand(1, 3, 4, 7), torch.rand(2, 3, 2)
    exported.gives(other, model(*other))


def test_dynamic_shapes_choose_dynamo_and_bound_the_verification(trace):
    shapes = {"input": {0: torch.export.Dim("batch", max=5)}}
    exported = trace(nn.Linear(2, 2), torch.rand(3, 2), dynamic_shapes=shapes)
    assert "the largest sizes (batch=5)" in exported.report.verification


def test_the_callers_tensors_are_left_alone(export):
    x = torch.rand(3)
    before = x.clone()
    exported = export(lambda a, b: a.mul_(2) - b, (x, x))
    assert torch.equal(x, before)
    exported.gives((x, x * 3), -x)


@pytest.mark.parametrize(
    "compile", [script, lambda it: torch.jit._trace.trace(it, torch.rand(1, 3))]
)
def test_a_scripted_model_takes_the_torchscript_exporter(export, compile):
    model = compile(nn.Sequential(nn.Linear(3, 2), nn.ReLU()))
    other = torch.randn(4, 3)
    export(model, torch.randn(4, 3)).gives(other, model(other))


def test_our_nodes_beside_a_scripted_submodule(trace):
    layer = script(nn.Linear(3, 3))
    model = Lambda(lambda x: ops.three_nn(layer(x), x)[0], layer=layer)
    assert trace(model, torch.rand(1, 5, 3)).plugins == ["ThreeNN"]


@pytest.mark.parametrize(("shape", "opset"), [((4, 5), 11), ((3, 4, 5), 17)])
def test_grid_sample_at_an_opset_without_it(trace, rtx, shape, opset):
    def make_inputs():
        return torch.rand(1, 2, *shape), torch.rand(1, *shape, len(shape)) * 2 - 1

    def model(image, grid):
        return nn.functional.grid_sample(image, grid, padding_mode="border", align_corners=True)

    exported, other = trace(model, make_inputs(), opset_version=opset), make_inputs()
    exported.gives(other, model(*other))
    exported.builds(rtx, other)


@pytest.mark.parametrize(
    ("options", "plugins"),
    [
        ({"target": "rtx1.7"}, []),
        ({"plugins": "require"}, ["ThreeNN"]),
        ({"target": "trt10.0"}, ["ThreeNN"]),
    ],
)
def test_every_plugin_form_is_verified(trace, options, plugins):
    assert (
        trace(ops.three_nn, (torch.rand(1, 4, 3), torch.rand(1, 5, 3)), **options).plugins
        == plugins
    )


def test_blockers_are_reported_and_the_file_is_written(trace):
    with pytest.warns(UserWarning, match="has blockers for trt7.0"):
        exported = trace.attempt(lambda x: x.nonzero(), torch.randn(5).relu(), target="trt7.0")
    assert [it.op for it in exported.report.blockers] == ["NonZero"] and exported.path.exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"input_names": ["a", "b"]}, "more input_names"),
        ({"verify_inputs": [(torch.rand(1), torch.rand(1))]}, "Each of verify_inputs"),
        ({"verify_inputs": torch.rand(2, 3)}, "a list"),
        ({"dynamic_axes": {"x": [0]}}, "dynamic_axes names x"),
        ({"dynamic_shapes": {"x": {0: "n"}}}, "dynamic_shapes names x"),
        ({"dynamic_axes": {"input": [1]}}, "input has 1 axes"),
        ({"output_names": ["a", "b"]}, "only 1 outputs"),
        ({"f": "other.onnx"}, "one path"),
        ({"libraries": {"torch": "mmcv"}}, "no imported copy of mmcv"),
        ({"target": "trt99"}, "trt99"),
    ],
)
def test_bad_options_are_named(trace, options, cause):
    assert cause in trace.error(nn.ReLU(), torch.rand(3), trtmend.Error, **options)
