"""The command's contract with people and with programs: exit status, report and next command."""

import json
import re
import shlex
import shutil
import subprocess

import pytest

from harness import executable, parse
from plugin_build import LIBRARY, ROOT

RELU = "g (float[n,3] x, float[2] s) => (float[n,3] y) { y = Relu(x) }"


@pytest.fixture
def pointnet(tmp_path):
    return shutil.copy(ROOT / "examples/pointnet.onnx", tmp_path / "my model.onnx")


def test_following_the_reports_leads_to_a_build(trtmend, pointnet):
    report = trtmend.check(pointnet)
    [blocker] = report["blockers"]
    assert (blocker["node"], blocker["fixable"]) == ("/ThreeInterpolate", True)
    assert list(trtmend.folder.iterdir()) == [pointnet]
    program, *arguments = shlex.split(report["next_command"])
    assert program == "trtmend"
    fixed = trtmend.report(*arguments)
    assert fixed["changes"] == report["changes"]
    assert shlex.split(fixed["next_command"]) == [
        "trtexec",
        f"--onnx={trtmend.folder}/my model.fixed.onnx",
        f"--saveEngine={trtmend.folder}/my model.fixed.engine",
        f"--dynamicPlugins={executable().removesuffix('trtmend')}{LIBRARY}",
    ]


def test_the_json_fields(trtmend, pointnet):
    report = trtmend.check(pointnet)
    fields = ["target", "builds", "changes", "assumptions", "blockers", "warnings", "next_command"]
    assert list(report) == fields
    assert list(report["changes"][0]) == ["rule", "grade", "why", "edits"]
    assert list(report["changes"][0]["edits"][0]) == ["node", "op", "what"]
    assert list(report["blockers"][0]) == ["check", "node", "op", "cause", "remedy", "fixable"]


def test_fix_writes_what_it_can_when_blockers_remain(trtmend):
    model = parse("g (float[2] x) => (float[2] y) { t = Tile(x, one) y = Unheard(t) }", one=[1])
    assert trtmend.blocker(model)["op"] == "Unheard"
    assert trtmend.attempt(model).ops == ["Unheard"]


def test_warnings_fail_only_a_strict_run(trtmend, pointnet):
    fix = ["fix", pointnet, "-o", "out.onnx", "--target=trt8.4"]
    assert [it["check"] for it in trtmend.report(*fix)["warnings"]] == ["library-too-new"]
    assert (trtmend(*fix).returncode, trtmend(*fix, "--strict").returncode) == (0, 1)


def test_bounds_reach_the_command(trtmend):
    report = trtmend.fix(parse(RELU), "--min-shapes=x:1x3,s:2", "--max-shapes=x:8x3").report
    assert report["next_command"].endswith("--minShapes=x:1x3 --optShapes=x:8x3 --maxShapes=x:8x3")
    assert report["assumptions"] == []
    assert "--max-shapes" in trtmend.fix(parse(RELU)).report["assumptions"][0]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target=trt6.0"], "not a target"),
        (["--target=rtx1.7", "--plugins=require"], "takes none"),
        (["--min-shapes=z:1x3"], "the inputs are"),
        (["--max-shapes=x:1x4"], "cannot be 1x4"),
        (["--min-shapes=x:9x3", "--max-shapes=x:8x3"], "exceeds its largest"),
        (["--map=a::B=Nothing"], "the operators are"),
    ],
)
def test_bad_options_write_nothing(trtmend, flags, message):
    assert message in trtmend.error(parse(RELU), *flags)


def test_missing_files_and_folders(trtmend):
    assert "cannot read" in trtmend.error(trtmend.folder / "missing.onnx")
    done = trtmend("fix", trtmend.save(parse(RELU)), "-o", "missing/out.onnx")
    assert (done.returncode, "cannot write" in done.stderr) == (2, True)


def test_names_from_the_model_stay_text(trtmend):
    model = parse("g (float[n,n] x) => (float y) { y = Unheard(x) }")
    name = "$(x) '\n\x1b[2J\x9b\u202e"
    model.graph.node[0].name = model.graph.node[0].input[0] = model.graph.input[0].name = name
    path = trtmend.save(model)
    said = trtmend("check", path).stdout + trtmend("check", path, "--json").stdout
    model.graph.node[0].op_type, model.graph.input[0].name = name, "other"
    assert all(line.isprintable() for line in (said + trtmend.error(model)).split("\n"))
    command = json.loads(trtmend("check", path, "--json").stdout)["next_command"]
    assert f"--maxShapes={name}:1x1" in shlex.split(command)


@pytest.mark.parametrize("command", ["", "check", "fix", "explain"])
def test_the_examples_in_the_help_work(trtmend, command):
    trtmend.save(parse(RELU.replace("n,3", "n,3,m"))).rename(trtmend.folder / "model.onnx")
    examples = re.findall(r"^  trtmend (.*)", trtmend(*command.split(), "--help").stdout, re.M)
    assert examples
    for example in examples:
        done = trtmend(*shlex.split(example))
        assert done.returncode == 0, (example, done.stderr)


def test_bash_completes_options_and_their_values(trtmend):
    ask = """
    complete_() { COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _trtmend "$1" "${@: -1}" "${@: -2:1}"; }
    complete_ trtmend fix --min && echo "${COMPREPLY[@]}"
    complete_ trtmend check --plugins n && echo "${COMPREPLY[@]}"
    """
    script = trtmend("completions", "bash").stdout + ask
    assert subprocess.check_output(["bash", "-c", script]).split() == [b"--min-shapes", b"never"]


def test_explain_lists_the_names_that_it_knows(trtmend):
    assert "| `padding_mode` |" in trtmend("explain", "GridSampler").stdout
    done = trtmend("explain", "nothing")
    assert (done.returncode, "slice-bounds" in done.stderr) == (2, True)


def test_a_report_leads_with_its_verdict_and_folds_routine_changes(trtmend):
    command = "fix", ROOT / "examples/pointnet.onnx", "-o", "fixed.onnx"
    short, long = trtmend(*command).stdout, trtmend(*command, "--verbose").stdout
    assert short.startswith("The model has no known blockers for trt10.7.\n\nChanged:\n  three-")
    [folded] = [it for it in short.splitlines() if "opset-import" in it]
    assert "dead-code" in folded and "the opset was raised" not in short
    for change in trtmend.report(*command)["changes"]:
        assert all(edit["what"] in long for edit in change["edits"])
