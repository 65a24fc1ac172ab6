"""Records what is written for each new operator: a fixed model, and V2 and V3 state.

Users keep such files, so every later release must open them: a recording is never replaced.
Its arguments are the coming release, and then any operators whose format has changed:
`PYTHONPATH=tests:tests/rewriter python tests/stored/record.py 0.2.0`.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from harness import Trtmend, one_node
from operators import EXAMPLES
from plugin_host import Driver, Host

STORED = Path(__file__).parent

release, *changed = sys.argv[1:]
with tempfile.TemporaryDirectory() as scratch, Host(driver=Driver.NONE) as host:
    trtmend = Trtmend(Path(scratch))
    for case in EXAMPLES:
        folder = STORED / release / case.op
        if folder.exists() or (case.op not in changed and any(STORED.glob(f"*/{case.op}"))):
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
