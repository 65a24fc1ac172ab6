"""Exports a network as its users would, and records the right answers on new inputs."""

import contextlib
import hashlib
import inspect
import io
import logging
import pickle
import shutil
import warnings
from dataclasses import dataclass
from pathlib import Path

import onnx
import torch

from harness import run
from network import DYNAMO, PUBLISHED, Network
from networks import NETWORKS

LEAST, TRACED, GREATEST = range(3)


@dataclass(frozen=True)
class Export:
    network: Network
    exporter: str

    @property
    def name(self):
        return f"{self.network.name}-{self.exporter}"

    def save(self, cache):
        """The folder with model.onnx and answers.pickle, which is written unless it is there."""
        declaration = inspect.getsource(self.network.make) + torch.__version__
        folder = cache / self.name / hashlib.sha256(declaration.encode()).hexdigest()[:12]
        if not (folder / "answers.pickle").exists():
            shutil.rmtree(folder.parent, ignore_errors=True)
            folder.mkdir(parents=True)
            with quietly():
                answer = self._write(folder / "model.onnx")
                feeds = [self.network.feed(size, seed=1) for size in (LEAST, TRACED, GREATEST)]
                answers = [(feed, answer(feed)) for feed in feeds]
            (folder / "answers.pickle").write_bytes(pickle.dumps(answers))
        return folder

    def _write(self, path):
        """Writes the model, and returns the function that gives the right outputs for a feed."""
        torch.manual_seed(0)
        if self.exporter == PUBLISHED:
            published = self.network.make()
            onnx.save(published.model, path)
            return lambda feed: {
                name: it for name, it in run(path, feed).items() if name not in published.unsteady
            }

        module = Called(*self.network.make()).eval().requires_grad_(False)
        wake_zeros(module)

        def answer(feed):
            outputs = module(*map(torch.tensor, feed.values()))
            return {f"output{position}": it.numpy() for position, it in enumerate(outputs)}

        traced = self.network.feed(TRACED, seed=0)
        dynamic = {name: it.dynamic for name, it in self.network.inputs.items()}
        if self.exporter == DYNAMO:
            options = {"dynamic_shapes": (tuple(dynamic.values()),), "external_data": False}
        else:
            options = {"dynamic_axes": dynamic, "opset_version": self.network.opset}
        torch.onnx.export(
            module,
            tuple(map(torch.tensor, traced.values())),
            path,
            input_names=list(traced),
            output_names=list(answer(traced)),
            dynamo=self.exporter == DYNAMO,
            **options,
        )
        return answer


EXPORTS = {
    it.name: it for network in NETWORKS for it in (Export(network, by) for by in network.exporters)
}


def answers_in(folder: Path):
    """A feed and its right outputs, for the least, the traced and the greatest lengths."""
    return pickle.loads((folder / "answers.pickle").read_bytes())


class Called(torch.nn.Module):
    """A library's module as a function from tensors to a tuple of tensors."""

    def __init__(self, module, call):
        super().__init__()
        self.module, self.call = module, call

    def forward(self, *inputs):
        outputs = self.call(self.module, *inputs)
        return (outputs,) if isinstance(outputs, torch.Tensor) else tuple(outputs)


def wake_zeros(module):
    """Many layers start as zeros, which would hide a fault in all that comes before them."""
    for parameter in module.parameters():
        if parameter.is_floating_point() and (parameter.abs() < 1e-4).all():
            parameter.normal_(std=0.05)


@contextlib.contextmanager
def quietly():
    logging.disable(logging.ERROR)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            yield
    finally:
        logging.disable(logging.NOTSET)
