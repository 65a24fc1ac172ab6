"""Records what this release writes for each operator: a fixed model, and V2 and V3 state.

Users keep such files, so every later release must open them: a recording is never replaced.
Run it at each release, with `PYTHONPATH=tests:tests/rewriter python tests/stored/record.py`.
"""

import shutil
import tempfile
import tomllib
from pathlib import Path

from harness import Trtmend, one_node
from operators import EXAMPLES
from plugin_build import ROOT
from plugin_host import Driver, Host

release = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
with tempfile.TemporaryDirectory() as scratch, Host(driver=Driver.NONE) as host:
    trtmend = Trtmend(Path(scratch))
    for case in EXAMPLES:
        folder = Path(__file__).parent / release / case.op
        if folder.exists():
            continue
        model, _ = one_node(
            f"trtmend::{case.op}", case.attributes, case.inputs, case.expected, True
        )
        fixed = trtmend.fix(model)
        folder.mkdir(parents=True)
        shutil.copy(fixed.path, folder / "fixed.onnx")
        host.load()
        for interface, version in [("v2", "1"), ("v3", "2")]:
            [field] = host.build(case.op, version, case.attributes, case.inputs).state
            (folder / f"{interface}.state").write_bytes(field.data)
