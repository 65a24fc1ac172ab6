"""What earlier releases wrote, in tests/stored, still loads and gives the reference's answers."""

import onnx
import pytest

from harness import executable, run
from operators import EXAMPLES
from plugin_build import ROOT
from plugin_host import NAMESPACE, Driver, Field, Host

RECORDINGS = sorted(it.parent for it in ROOT.glob("tests/stored/*/*/fixed.onnx"))
UNTYPED_BYTES = 8
every_recording = pytest.mark.parametrize(
    "folder", RECORDINGS, ids=lambda it: f"{it.parent.name}-{it.name}"
)


@pytest.fixture(scope="module")
def host():
    executable()
    with Host(driver=Driver.EXECUTOR) as host:
        host.load()
        host.use_context()
        yield host


def recorded_case(folder):
    """The operator's first example, and the attributes of the recorded plugin node."""
    [node] = [it for it in onnx.load(folder / "fixed.onnx").graph.node if it.domain == NAMESPACE]
    stored = {it.name: onnx.helper.get_attribute_value(it) for it in node.attribute}
    assert (stored.pop("plugin_namespace"), stored.pop("plugin_version")) == (b"trtmend", b"2")
    return next(it for it in EXAMPLES if it.op == folder.name), stored


def test_every_operator_is_recorded():
    assert {it.name for it in RECORDINGS} == {it.op for it in EXAMPLES}, "run stored/record.py"


@every_recording
def test_a_fixed_model_runs_on_the_plugin_and_can_be_fixed_again(trtmend, host, folder):
    case, attributes = recorded_case(folder)
    case.assert_right(host.call(case.op, "2", attributes, case.inputs).outputs)
    path = folder / "fixed.onnx"
    assert trtmend.check(path)["blockers"] == []
    feed = {f"x{position}": it for position, it in enumerate(case.inputs)}
    case.assert_right(run(path, feed).values())
    case.assert_right(trtmend.fix(path, "--plugins=never").run(feed).values())


@every_recording
@pytest.mark.parametrize(("interface", "version"), [("v2", "1"), ("v3", "2")])
def test_an_engines_state_runs(host, folder, interface, version):
    case, attributes = recorded_case(folder)
    host.build(case.op, version, attributes, case.inputs)
    state = (folder / f"{interface}.state").read_bytes()
    host.deserialize([Field("trtmend_state", UNTYPED_BYTES, len(state), state)])
    case.assert_right(host.run(case.inputs).outputs)
