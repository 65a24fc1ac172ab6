"""Models that keep something from one frame to the next."""

import copy
import weakref
from collections import deque

import numpy as np
import pytest
import torch
from torch import nn

from exporting import Lambda
from harness import run


class Smoother(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("average", torch.full([3], 0.5))
        self.register_buffer("age", torch.zeros(()))

    def forward(self, x):
        self.age += 1
        self.average.mul_(0.75).add_(x / 4)
        return self.average / self.age


class Recurrent(nn.Module):
    """Its memory is made by the first frame."""

    def __init__(self):
        super().__init__()
        self.cell, self.memory, self.calls = nn.LSTMCell(3, 2), None, 0

    def forward(self, x):
        self.calls += 1
        if self.memory is None:
            self.memory = torch.zeros(1, 2), torch.zeros(1, 2)
        self.memory = self.cell(x[None], self.memory)
        return self.memory[0] * 2


class Window(nn.Module):
    def __init__(self):
        super().__init__()
        self.past = deque([torch.zeros(3) + it for it in range(4)], maxlen=4)

    def forward(self, x):
        oldest = self.past[0]
        self.past.append(x)
        return x - oldest


STREAMS = {
    "buffers": (lambda: nn.Sequential(nn.Tanh(), Smoother()), ["1_average", "1_age"]),
    "made by the first frame": (Recurrent, ["memory_0", "memory_1"]),
    "a queue": (Window, ["past_0", "past_1", "past_2", "past_3"]),
}


@pytest.mark.parametrize("kind", STREAMS)
def test_state_goes_in_and_out(export, kind):
    make, names = STREAMS[kind]
    model = make().eval()
    fresh = copy.deepcopy(model)
    exported = export.attempt(model, torch.rand(3))
    report = exported.report
    assert report.verified and report.state == {it: f"{it}_next" for it in names}
    assert report.state_path == str(export.folder / "model.state.npz")
    state = dict(np.load(report.state_path))
    for frame in torch.randn(9, 3):
        outputs = run(exported.path, {exported.inputs[0]: frame.numpy(), **state})
        state = {name: outputs[source] for name, source in report.state.items()}
        expected = fresh(frame).detach()
        np.testing.assert_allclose(outputs["output"], expected, 1e-5, 1e-6)
        assert torch.equal(model(frame), expected)  # The export has left it as it was.


GRIDS = {}


class Forgetful(nn.Module):
    """It changes a lot, but no frame's result depends on another."""

    def __init__(self):
        super().__init__()
        self.layer, self.table, self.log, self.mask = nn.Linear(3, 3), None, [], torch.eye(3)
        self.register_buffer("scratch", torch.zeros(3))

    def forward(self, x):
        self.layer.weight.data *= self.mask
        if self.table is None:
            self.table = torch.arange(3.0)
        grid = GRIDS.setdefault(str(x.shape), torch.linspace(0, 1, x.shape[0]))
        self.features = self.layer(x)
        self.scratch.copy_(x)
        self.log.append(x.mean())
        return self.features * self.table + grid + self.scratch


def test_caches_and_logs_are_no_state(export):
    model = Forgetful()
    weight = model.layer.weight.detach().clone()
    exported, other = export(model, torch.rand(3)), torch.rand(3)
    assert exported.inputs == ["x"] and exported.report.state == {}
    assert (model.table, model.log, GRIDS, hasattr(model, "features")) == (None, [], {}, False)
    assert torch.equal(model.layer.weight, weight) and not model.scratch.any()
    exported.gives(other, model(other))
    GRIDS.clear()


class Stepping(nn.Module):
    def __init__(self, step, **attributes):
        super().__init__()
        self.step = step
        vars(self).update(attributes)

    def forward(self, x):
        return self.step(self, x)


def first_frame_differs(self, x):
    flow = x * 0 if self.previous is None else x - self.previous
    self.previous = x
    return flow + x


def with_a_flag(self, x):
    result = x * 2 if self.is_first else x + self.previous
    self.previous, self.is_first = x, False
    return result


def every_hundredth(self, x):
    self.count += 1
    return x * 2 if self.count % 100 == 0 else x + 1


def all_frames(self, x):
    self.frames.append(x)
    return torch.stack(self.frames).mean(0)


def after_warming_up(self, x):
    self.frames.append(x)
    return x - self.frames[-20] if len(self.frames) >= 20 else x + 1


def longer_and_longer(self, x):
    self.keys = torch.cat([self.keys, x])
    return self.keys.sum()


@pytest.mark.parametrize(
    ("step", "attributes", "words"),
    [
        (first_frame_differs, {"previous": None}, ["self.previous is None", "register_buffer"]),
        (with_a_flag, {"previous": torch.zeros(3), "is_first": True}, ["if self.is_first"]),
        (every_hundredth, {"count": 0}, ["self.count % 100", "Keep it in a tensor"]),
        (all_frames, {"frames": []}, ["torch.stack(self.frames)", "fixed number"]),
        (after_warming_up, {"frames": []}, ["len(self.frames)", "grows"]),
        (longer_and_longer, {"keys": torch.zeros(0)}, ["torch.cat([self.keys", "[0] to"]),
    ],
)
def test_state_that_cannot_be_carried(export, step, attributes, words):
    model = Stepping(step, **copy.deepcopy(attributes))
    message = export.error(model, torch.rand(3), verify=False)
    assert all(it in message for it in words), message
    assert all(repr(getattr(model, name)) == repr(it) for name, it in attributes.items())


def test_state_outside_the_model(export):
    last = torch.zeros(3)

    def model(x):
        nonlocal last
        change = x - last
        last = x
        return change

    assert "change = x - last" in export.error(Lambda(model), torch.rand(3), verify=False)


def test_state_that_follows_a_dynamic_axis(trace):
    def step(self, x):
        self.total = x if self.total is None else self.total + x
        return self.total * 2

    options = {"dynamic_axes": {"x": [0]}}
    assert "follows a dynamic axis" in trace.error(
        Stepping(step, total=None), torch.rand(3), **options
    )


def test_an_input_that_the_model_keeps_is_no_state(export):
    class Record:
        def __init__(self, points):
            self.points, self.owner = points, weakref.ref(self)

    class Net(torch.nn.Module):
        def forward(self, data):
            self.input = data
            return self.input.owner().points * 2

    assert export(Net(), (Record(torch.rand(3)),)).report.state == {}
