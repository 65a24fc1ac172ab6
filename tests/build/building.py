"""Runs `trtmend build` as a user does, with the real TensorRT-RTX or with a stand-in."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import onnx

from harness import Fixed, Trtmend, executable

STAND_IN = Path(__file__).with_name("stand_in")


@dataclass
class Built(Fixed):
    """`path` is the model that `--onnx` names."""

    engine: Path
    progress: str

    @property
    def builds(self):
        return self.report["engine"]["builds"]

    @property
    def repairs(self):
        """For each rule that the search asked for, the operators that it changed."""
        found = {
            change["rule"]: [edit["op"] for edit in change["edits"] if "builder_said" in edit]
            for change in self.report["changes"]
        }
        return {rule: ops for rule, ops in found.items() if ops}

    @property
    def blocker(self):
        return self.report["blockers"][-1]


class Builder(Trtmend):
    def __init__(self, folder):
        super().__init__(folder / "work")
        self.scratch, self.log = folder / "scratch", folder / "calls"
        self.folder.mkdir()
        self.scratch.mkdir()
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.environment = os.environ | {"PATH": path, "TMPDIR": str(self.scratch)}

    def stand_in(self, **settings):
        """Puts stand_in/tensorrt.py, which describes the settings, before the real TensorRT-RTX."""
        settings = json.dumps({"version": "10.7.0.23", "log": str(self.log)} | settings)
        self.environment |= {"PYTHONPATH": str(STAND_IN), "STAND_IN": settings}
        return self

    @property
    def calls(self):
        """What the stand-in has been asked."""
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [json.loads(line) for line in lines]

    def start(self, *arguments):
        command, pipe = [executable(), *map(str, arguments)], subprocess.PIPE
        return subprocess.Popen(
            command, stdout=pipe, stderr=pipe, text=True, cwd=self.folder, env=self.environment
        )

    def __call__(self, *arguments):
        with self.start(*arguments) as process:
            try:
                said = process.communicate(timeout=900)
            finally:
                process.kill()
        assert list(self.scratch.glob("trtmend*")) == []
        return subprocess.CompletedProcess(arguments, process.returncode, *said)

    def build(self, model, *flags):
        """There is an engine exactly if the exit status and the report say so."""
        source = self.save(model)
        engine = self.folder / f"built{next(self.numbers)}.engine"
        fixed = engine.with_suffix(".onnx")
        done = self("build", source, "-o", engine, "--onnx", fixed, "--json", *flags)
        assert done.returncode in (0, 1), done.stderr
        report = json.loads(done.stdout)
        signs = engine.exists(), fixed.exists(), report["engine"]["built"], report["builds"]
        assert {*signs, not report["blockers"]} == {done.returncode == 0}
        if fixed.exists():
            before, after = onnx.load(source).graph, onnx.load(fixed).graph
            assert (after.input, after.output) == (before.input, before.output)
        return Built(fixed, report, engine, done.stderr)

    def refusal(self, model, *flags):
        """The message for bad input, for which nothing may be written."""
        source = self.save(model)
        before = set(self.folder.iterdir())
        done = self("build", source, *([] if "-o" in flags else ["-o", "none.engine"]), *flags)
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
        assert set(self.folder.iterdir()) == before
        return done.stderr
