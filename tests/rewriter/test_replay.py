"""A run can be replayed patch by patch."""

import onnx
import pytest

from cases import Case
from harness import assert_equal, normal, parse, run

RTX = "--target=rtx1.7"

DETERMINANT = parse("g (float[2, 2] x) => (float y) { y = Det(x) }")


def test_the_log_numbers_every_patch_and_changes_nothing(trtmend):
    model = Case("net_pointnet2_custom_torch28").model
    plain, logged = trtmend.attempt(model, RTX), trtmend.attempt(model, RTX, "--log")
    patches = logged.report.pop("patches")
    assert [it["number"] for it in patches] == list(range(1, len(patches) + 1))
    assert logged.model == plain.model
    assert logged.report["changes"] == plain.report["changes"]
    assert "patches" not in plain.report

    steps = {"dead-code", "opset-import"}
    edits = {(it["rule"], edit["node"]) for it in plain.report["changes"] for edit in it["edits"]}
    assert {it for it in edits if it[0] not in steps} <= {
        (it["rule"], it["node"]) for it in patches
    }
    outputs = {it.name: list(it.output) for it in onnx.load(model).graph.node}
    assert patches[0]["replaced"] == outputs[patches[0]["node"]]


def test_the_text_report_shows_the_log(trtmend):
    said = trtmend("check", trtmend.save(DETERMINANT), "--log").stdout
    first = said.partition("\nPatches:\n")[2].splitlines()[0]
    assert first.startswith("  1. ") and "y (Det)" in first


def test_a_stopped_run_is_the_start_of_the_whole_one_and_stays_valid(trtmend):
    model = parse(
        """g (float[2, 3] x, float[2, 3] z) => (float[1, 2, 3] y) {
            a = Round(x) b = Sign(z) c = Mod <fmod = 1> (a, b) d = Unsqueeze <axes = [0]> (c)
            e = Hardmax <axis = 1> (d) f = Softmax <axis = 1> (d) y = Add(e, f) }""",
        opset=11,
    )
    feed = {"x": normal(2, 3) * 9, "z": normal(2, 3, seed=1)}
    flags = "--target=trt8.0", "--log"
    whole = trtmend.fix(model, *flags).report["patches"]
    assert len(whole) > 3
    for last in range(len(whole) + 1):
        stopped = trtmend.attempt(model, *flags, f"--stop-after={last}")
        patches = stopped.report["patches"]
        assert patches[:last] == whole[:last]
        assert {it["rule"] for it in patches[last:]} <= {"outdated-node"}
        assert_equal(stopped.run(feed), run(model, feed), 1e-6)


def test_a_stopped_run_still_rewrites_nodes_for_the_opset_that_it_raised(trtmend):
    case = Case("three_interpolate_custom_domain_torch28")
    whole = trtmend.fix(case.model, "--log").report["patches"]
    first = next(it["number"] for it in whole if it["rule"] == "three-interpolate")
    stopped = trtmend.attempt(case.model, f"--stop-after={first}")
    assert "outdated-node" in stopped.rules
    case.assert_right(stopped.run(case.feed))


def test_what_is_left_undone_says_why(trtmend):
    [rule] = trtmend.fix(DETERMINANT, "--log").rules[:1]
    disabled = trtmend.blocker(DETERMINANT, "--disable", rule)
    assert disabled["remedy"] == f"Leave out `--disable {rule}`." and not disabled["fixable"]
    assert "stopped after patch 0" in trtmend.blocker(DETERMINANT, "--stop-after=0")["cause"]


@pytest.mark.parametrize(
    "typed", ["Three_Interpolate", " three-interpolate", "tile,three-interpolate"]
)
def test_a_disabled_custom_node_stays_unknown(trtmend, typed):
    model = Case("three_interpolate_custom_domain_torch28").model
    fixed = trtmend.attempt(model, "--disable", typed, "--disable=custom-node")
    assert [it["check"] for it in fixed.report["blockers"]] == ["unknown-operator"]


def test_the_next_command_replays_the_same_run(trtmend):
    command = trtmend.check(DETERMINANT, "--disable=tile", "--stop-after=900")["next_command"]
    assert command.endswith("--disable=tile --stop-after=900")


@pytest.mark.parametrize("flag", ["--disable", "--apply"])
def test_an_unknown_rule_suggests_the_nearest(trtmend, flag):
    assert "Did you mean slice-bounds?" in trtmend.error(DETERMINANT, flag, "slice-bound")
    assert "a step of every run" in trtmend.error(DETERMINANT, flag, "dead-code")


def test_a_rule_can_be_applied_where_the_target_does_not_need_it(trtmend):
    model, feed = parse("g (float[4] x) => (float[4] y) { y = Round(x) }"), {"x": normal(4) * 9}
    assert trtmend.fix(model).ops == ["Round"]
    fixed = trtmend.attempt(model, "--apply=missing-function")
    assert "Round" not in fixed.ops and fixed.report["builds"]
    assert_equal(fixed.run(feed), run(model, feed))
