"""The manual's commands for measuring the kernels."""

import os
import shlex
import shutil
import sys

import manual
from plugin_build import ROOT

PAGE = "docs/performance.md"


def test_the_packed_files_give_the_manuals_counts_without_rust(tmp_path):
    pack, _ = manual.block(PAGE, "run_on_gpu.sh").splitlines()
    packed = manual.run(pack, PYTHON=sys.executable)
    assert packed.returncode == 0, packed.stderr
    prebuilt = ROOT / "target/prebuilt"
    assert sum(it.stat().st_size for it in prebuilt.iterdir()) < 50 << 20

    script = manual.block(PAGE, "kernels/run.py").replace("[OPERATOR...]", "--counts Voxelize")
    script = script.replace(".venv/bin/python", shlex.quote(sys.executable))
    # Hidden, since cargo's folder may also be that of the shell and the compiler.
    for name in ("cargo", "rustc"):
        (tmp_path / name).symlink_to(shutil.which("false"))
    path = os.pathsep.join([str(tmp_path), *os.get_exec_path()])
    done = manual.run(script, TRTMEND_PREBUILT=prebuilt, PATH=path)
    assert done.returncode == 0, done.stderr
    [row] = [it for it in done.stdout.splitlines() if it.startswith("| Voxelize")]
    assert row in (ROOT / PAGE).read_text().splitlines()
