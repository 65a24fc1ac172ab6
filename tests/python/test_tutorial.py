"""The tutorial, from the PyTorch model to the engine that the C++ application builds."""

import os
import sys
from pathlib import Path

import manual
from cpp_tools import CMAKE, CUDA, lay_out_rtx
from plugin_build import ROOT, has_gpu
from tutorial import PAGE, follow_to_the_engine


def test_it_leads_to_an_engine_in_a_cpp_application(tmp_path):
    path = os.pathsep.join(
        [str(Path(sys.executable).parent), *os.get_exec_path(), str(CMAKE.parent)]
    )
    follow_to_the_engine(tmp_path, PATH=path, PYTHONPATH=ROOT / "python")
    assert {it.name for it in (tmp_path / "tensors").iterdir()} == {"points.bin", "scores.bin"}

    places = {"TRTMEND": ROOT, "TENSORRT": lay_out_rtx(tmp_path / "rtx"), "CMAKE_PREFIX_PATH": CUDA}
    script = manual.block(PAGE, "cmake -S")
    done = manual.run(script, tmp_path, PATH=path, CMAKE_GENERATOR="Ninja", **places)
    ending = (0, "scores is right") if has_gpu() else (77, "Not run: there is no GPU")
    assert (done.returncode, done.stdout.splitlines()[-1]) == ending, done.stderr
    assert (tmp_path / "app.engine").stat().st_size
