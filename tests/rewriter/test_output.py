"""Writing never damages a model, and weights of any size pass through in little memory."""

import errno
import os
import pty
import re
import resource
import shutil
import signal
import subprocess

import onnx
import pytest

from external_data import with_external_data
from harness import assert_equal, executable, parse, run

RELU = parse("g (float[1] x) => (float[1] y) { y = Relu(x) }")


def contents(folder, pattern="*"):
    return {file.name: file.read_bytes() for file in folder.glob(pattern)}


def mode(path):
    return path.stat().st_mode & 0o777


def assert_answers(model, examples):
    for feed, expected in examples:
        assert_equal(run(model, feed), expected)


@pytest.mark.parametrize("output", ["model.onnx", "other.onnx"])
def test_the_inputs_weights_are_never_overwritten(trtmend, tmp_path, output):
    source, examples = with_external_data(tmp_path, location=f"{output}.data")
    weights = (tmp_path / f"{output}.data").read_bytes()
    assert trtmend("fix", source, "-o", output).returncode == 0
    assert (tmp_path / f"{output}.data").read_bytes() == weights
    assert_answers(tmp_path / output, examples)


def test_the_input_is_not_taken_for_a_place_to_write(trtmend, tmp_path):
    source, examples = with_external_data(tmp_path, location="weights")
    source = source.rename(tmp_path / "out.data")
    done = trtmend("fix", source, "-o", "weights")
    assert (done.returncode, "holds the input's weights" in done.stderr) == (2, True)
    assert trtmend("fix", source, "-o", "out").returncode == 0
    assert_answers(source, examples)
    assert_answers(tmp_path / "out", examples)


@pytest.mark.parametrize(
    ("model", "weights", "earlier", "umask", "expected"),
    [
        (0o644, 0o644, None, 0o022, 0o644),
        (0o644, 0o644, None, 0o077, 0o600),
        (0o644, 0o600, None, 0o022, 0o600),
        (0o600, 0o644, None, 0o022, 0o600),
        (0o640, 0o644, None, 0o002, 0o640),
        (0o444, 0o444, None, 0o022, 0o644),
        (0o644, 0o600, 0o644, 0o022, 0o600),
        (0o644, 0o644, 0o600, 0o022, 0o600),
        (0o664, 0o664, 0o664, 0o022, 0o664),
    ],
    ids=lambda it: f"{it or 0:o}",
)
def test_a_result_is_no_more_readable_than_its_source(
    tmp_path, model, weights, earlier, umask, expected
):
    source, _ = with_external_data(tmp_path, location="weights")
    results = [tmp_path / "out.onnx", tmp_path / "out.onnx.data"]
    command = [executable(), "fix", source, "-o", results[0]]
    if earlier:
        subprocess.run(command, capture_output=True, check=True)
        for it in results:
            it.chmod(earlier)
    source.chmod(model)
    (tmp_path / "weights").chmod(weights)
    subprocess.run(command, capture_output=True, check=True, umask=umask)
    assert [mode(it) for it in results] == [expected] * 2


@pytest.mark.parametrize("exists", [True, False], ids=["to a file", "dangling"])
def test_the_output_is_written_through_links(trtmend, tmp_path, exists):
    real = tmp_path / "store/real.onnx"
    real.parent.mkdir()
    if exists:
        real.write_text("earlier")
    (tmp_path / "store/inner").symlink_to("real.onnx")
    (tmp_path / "outer").symlink_to("store/inner")
    assert trtmend("fix", trtmend.save(RELU), "-o", "outer").returncode == 0
    assert (tmp_path / "outer").is_symlink() and (tmp_path / "store/inner").is_symlink()
    assert onnx.load(real) == RELU


@pytest.mark.parametrize("output", ["fifo", "to_fifo", "folder", "circle", "missing/"])
def test_only_a_regular_file_is_replaced(trtmend, tmp_path, output):
    source = trtmend.save(RELU)
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "to_fifo").symlink_to("fifo")
    (tmp_path / "circle").symlink_to("circle")
    (tmp_path / "folder").mkdir()
    before = {it: it.lstat().st_ino for it in tmp_path.rglob("*")}
    done = trtmend("fix", source, "-o", output)
    cause = "symbolic links" if output == "circle" else "not a regular file"
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert {it: it.lstat().st_ino for it in tmp_path.rglob("*")} == before


def test_the_model_does_not_replace_the_file_that_the_report_goes_to(trtmend, tmp_path):
    log, link = tmp_path / "log", tmp_path / "link"
    log.write_text("earlier")
    link.symlink_to(log)
    with log.open("a") as stdout:
        command = [executable(), "fix", trtmend.save(RELU), "-o", link]
        done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, "the report goes there" in done.stderr) == (2, True)
    assert (link.is_symlink(), log.read_text()) == (True, "earlier")


def with_room(size, is_killed=False):
    """Lets no file of a child grow past `size`, as on a full disk."""

    def limit():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_killed else signal.SIG_IGN)

    return {"preexec_fn": limit}


@pytest.mark.parametrize("words", [["check"], ["check", "--json"], ["fix", "-o", "out.onnx"]])
def test_a_report_that_cannot_be_written_has_its_own_status(trtmend, tmp_path, words):
    command = [executable(), *words, trtmend.save(RELU)]
    with (tmp_path / "report").open("w") as stdout:
        print("." * 990, file=stdout, flush=True)
        streams = {"stdout": stdout, "stderr": subprocess.PIPE}
        done = subprocess.run(command, cwd=tmp_path, **streams, **with_room(1000))
    assert (done.returncode, b"cannot write the report" in done.stderr) == (3, True)
    assert words[0] == "check" or onnx.load(tmp_path / "out.onnx") == RELU


@pytest.mark.parametrize(("op", "status"), [("Relu", 0), ("own.Unknown", 1)])
def test_a_reader_that_leaves_early_changes_nothing(trtmend, op, status):
    model = parse(f"g (float[1] x) => (float[1] y) {{ y = {op}(x) }}", domains=["own"])
    reader, writer = os.pipe()
    os.close(reader)
    command = [executable(), "check", trtmend.save(model)]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (status, b"")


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
    assert_answers(output, new)


@pytest.mark.parametrize("keep", [shutil.move, shutil.copy, os.link])
def test_a_model_that_was_kept_under_another_name_keeps_its_weights(replacing, keep):
    command, output, old, new = replacing
    keep(output, output.with_name("original.onnx"))
    for _ in range(2):
        subprocess.run(command, capture_output=True, check=True)
        assert sorted(contents(output.parent, "*.data")) == ["model.onnx.1.data", "model.onnx.data"]
        assert_answers(output.with_name("original.onnx"), old)
        assert_answers(output, new)


@pytest.mark.parametrize("earlier", [b"no model", RELU.SerializeToString()], ids=["text", "model"])
def test_a_data_file_that_the_output_does_not_refer_to_is_kept(replacing, earlier):
    command, output, _, new = replacing
    output.write_bytes(earlier)
    before = contents(output.parent, "*.data")
    subprocess.run(command, capture_output=True, check=True)
    assert contents(output.parent).items() > before.items()
    assert_answers(output, new)


def test_weights_behind_a_link_are_kept(replacing, tmp_path):
    command, output, _, new = replacing
    data = output.with_suffix(".onnx.data")
    data.symlink_to(data.rename(tmp_path / "blob"))
    before = data.read_bytes()
    subprocess.run(command, capture_output=True, check=True)
    assert (data.is_symlink(), data.read_bytes() == before) == (True, True)
    assert_answers(output, new)


@pytest.mark.parametrize("folder", ["out", "."])
def test_a_model_written_through_a_link_has_weights_under_both_names(replacing, tmp_path, folder):
    command, output, _, new = replacing
    link = tmp_path / folder / "latest.onnx"
    link.symlink_to(output)
    subprocess.run([*command[:-1], link], capture_output=True, check=True)
    assert link.is_symlink()
    for name in (link, output):
        assert list(contents(name.parent, "*.data")) == ["model.onnx.data"]
        assert_answers(name, new)


@pytest.mark.parametrize("room", [100, 100_000], ids=["in the model", "in the weights"])
@pytest.mark.parametrize("is_killed", [False, True], ids=["full", "killed"])
def test_a_write_that_stops_changes_nothing(replacing, room, is_killed):
    command, output, _, _ = replacing
    before = contents(output.parent)
    done = subprocess.run(command, capture_output=True, **with_room(room, is_killed))
    assert done.returncode == (-signal.SIGXFSZ if is_killed else 2)
    assert is_killed or b"cannot write" in done.stderr
    # Only a kill leaves its hidden, unfinished files behind.
    assert contents(output.parent, "[!.]*" if is_killed else "*") == before


@pytest.mark.system_tools
@pytest.mark.parametrize("rename", [1, 2, 3, 4])
def test_a_kill_between_renames_leaves_the_old_model_or_the_new(replacing, rename):
    command, output, old, new = replacing
    kill = f"--inject=/^rename:signal=KILL:when={rename}"
    done = subprocess.run(["strace", kill, *command], capture_output=True)
    assert done.returncode == -signal.SIGKILL
    assert_answers(output, old if rename <= 2 else new)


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
