"""Writing never damages a model, and weights of any size pass through in little memory."""

import errno
import itertools
import os
import pty
import re
import resource
import signal
import subprocess

import onnx
import pytest

from external_data import with_external_data
from harness import assert_equal, executable, parse, run

RELU = parse("g (float[1] x) => (float[1] y) { y = Relu(x) }")


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("output", ["model.onnx", "other.onnx"])
def test_the_inputs_weights_are_never_overwritten(trtmend, tmp_path, output):
    source, examples = with_external_data(tmp_path, location=f"{output}.data")
    weights = (tmp_path / f"{output}.data").read_bytes()
    assert trtmend("fix", source, "-o", output).returncode == 0
    assert (tmp_path / f"{output}.data").read_bytes() == weights
    for feed, expected in examples:
        assert_equal(run(tmp_path / output, feed), expected)


def test_the_input_is_not_taken_for_a_place_to_write(trtmend, tmp_path):
    source, examples = with_external_data(tmp_path, location="weights")
    source = source.rename(tmp_path / "out.data")
    done = trtmend("fix", source, "-o", "weights")
    assert (done.returncode, "holds the input's weights" in done.stderr) == (2, True)
    assert trtmend("fix", source, "-o", "out").returncode == 0
    for model, (feed, expected) in itertools.product([source, tmp_path / "out"], examples):
        assert_equal(run(model, feed), expected)


def test_the_output_has_ordinary_permissions_or_those_that_it_had(trtmend):
    source = trtmend.save(RELU)
    assert trtmend.fix(source).path.stat().st_mode == source.stat().st_mode
    source.chmod(0o600)
    assert trtmend("fix", source, "-o", source).returncode == 0
    assert source.stat().st_mode & 0o777 == 0o600


@pytest.fixture
def replacing(trtmend, tmp_path):
    """A command that replaces an earlier result, that result, and the old and new examples."""
    first, old = with_external_data(tmp_path / "first", location="weights")
    second, new = with_external_data(tmp_path / "second", seed=5, location="weights")
    # Another layout, so that neither model can pass with the other's weights.
    model = onnx.load(second, load_external_data=False)
    model.graph.initializer.reverse()
    model.graph.node[2].attribute.reverse()
    second.write_bytes(model.SerializeToString())
    output = tmp_path / "out/model.onnx"
    output.parent.mkdir()
    assert trtmend("fix", first, "-o", output).returncode == 0
    return [executable(), "fix", second, "-o", output], output, old, new


def test_an_earlier_result_is_replaced_whole(replacing):
    command, output, _, new = replacing
    subprocess.run(command, capture_output=True, check=True)
    assert sorted(contents(output.parent)) == ["model.onnx", "model.onnx.data"]
    for feed, expected in new:
        assert_equal(run(output, feed), expected)


@pytest.mark.parametrize("room", [100, 100_000], ids=["in the model", "in the weights"])
@pytest.mark.parametrize("is_killed", [False, True], ids=["full", "killed"])
def test_a_write_that_stops_changes_nothing(replacing, room, is_killed):
    def leave_little_room():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_killed else signal.SIG_IGN)

    command, output, _, _ = replacing
    before = contents(output.parent)
    done = subprocess.run(command, capture_output=True, preexec_fn=leave_little_room)
    assert done.returncode == (-signal.SIGXFSZ if is_killed else 2)
    assert is_killed or b"cannot write" in done.stderr
    assert contents(output.parent) == before


@pytest.mark.system_tools
@pytest.mark.parametrize("rename", [1, 2, 3])
def test_a_kill_between_renames_leaves_the_old_model_or_the_new(replacing, rename):
    command, output, old, new = replacing
    kill = f"--inject=/^rename:signal=KILL:when={rename}"
    done = subprocess.run(["strace", kill, *command], capture_output=True)
    assert done.returncode == -signal.SIGKILL
    for feed, expected in old if rename == 1 else new:
        assert_equal(run(output, feed), expected)


def weights(name, size):
    return onnx.TensorProto(name=name, data_type=onnx.TensorProto.INT32, dims=[size // 4])


def peak_memory(*arguments, **options):
    """Runs the command. A child inherits its parent's peak, so GNU time comes between."""
    command = ["time", "--format=%M", "--output=/dev/stdout", executable(), *arguments]
    return int(subprocess.check_output(command, **options).split()[-1]) << 10


def everything_on(screen):
    """One read may miss what the kernel has yet to deliver. A closed terminal ends with EIO."""
    shown = b""
    with open(screen, "rb", buffering=0) as file:
        try:
            while more := file.read(4096):
                shown += more
        except OSError as error:
            if error.errno != errno.EIO:
                raise
    return shown.decode()


@pytest.mark.system_tools
def test_a_long_write_needs_little_memory_and_shows_progress_on_a_terminal(tmp_path):
    model, size = parse("g (int32[1] x) => (int32[?] y) { y = Add(x, w) }"), 300_000_000
    model.graph.initializer.append(weights("w", size))
    model.graph.initializer[0].data_location = onnx.TensorProto.EXTERNAL
    model.graph.initializer[0].external_data.add(key="location", value="weights")
    (tmp_path / "in.onnx").write_bytes(model.SerializeToString())
    with open(tmp_path / "weights", "wb") as file:
        file.truncate(size)
    fix = ["fix", "in.onnx", "-o", "out.onnx"]

    screen, terminal = pty.openpty()
    assert peak_memory(*fix, cwd=tmp_path, stderr=terminal) < size / 5
    os.close(terminal)
    shown = everything_on(screen)
    percents = [int(it) for it in re.findall(r"Writing 0.3 GB: (\d+)%", shown)]
    assert (percents, percents[0] < 20, percents[-1] > 80) == (sorted(percents), True, True)
    assert shown.endswith("\r\x1b[K")
    assert subprocess.run([executable(), *fix], cwd=tmp_path, capture_output=True).stderr == b""
    (tmp_path / "out.onnx.data").unlink()


def test_a_result_above_2_gb_moves_to_external_data(trtmend):
    """Inlining repeats a constant, so a small model can have a large result."""
    calls, size = 65, 32 << 20
    nodes = " ".join(f"v{it + 1} = own.Relu(v{it})" for it in range(calls))
    model = parse(
        f"""g (int32[?] v0) => (int32[?] v{calls}) {{ {nodes} }}
        <domain: "own", opset_import: ["": 17]>
        Relu (p) => (q) {{ c = Constant() q = Add(p, c) }}""",
        domains=["own"],
    )
    constant = weights("c", size)
    constant.raw_data = bytes(range(256)) * (size // 256)
    model.functions[0].node[0].attribute.append(onnx.helper.make_attribute("value", constant))
    path = trtmend.attempt(model).path
    data = path.with_suffix(".onnx.data")
    try:
        assert (path.stat().st_size < 1 << 20, data.stat().st_size) == (True, calls * size)
        graph = onnx.load(path, load_external_data=False).graph
        last = [*graph.initializer, *(it.t for node in graph.node for it in node.attribute)][-1]
        onnx.external_data_helper.load_external_data_for_tensor(last, str(path.parent))
        assert last.raw_data == constant.raw_data
    finally:
        data.unlink()
