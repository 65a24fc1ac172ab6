"""Follows docs/own-operator.md, and holds what comes out to TensorRT and to NumPy."""

import itertools
import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

import manual
from operators import EXAMPLES, MODULES
from plugin_build import ROOT, binaries, cargo_build
from plugin_host import NAMESPACE, Driver, Host, HostError

pytestmark = pytest.mark.xdist_group("own operator")

PAGE = "docs/own-operator.md"
EXAMPLE = ROOT / "examples/plugin"
OP = "example::SearchSorted"
# Each file, and some text that only its block on the page has.
FILES = {
    "src/kernel.rs": "module!",
    "src/lib.rs": "library!",
    "tests/kernel.rs": "#[test]",
    "build.rs": "exclude-libs",
    "src/main.rs": "to_json",
}
COMPILE_KERNELS, BUILD = (manual.block(PAGE, it) for it in ("plugins/ptx", "cargo build"))


def attempt(script, folder):
    """In a target folder of its own: it would put an unoptimized executor in the place of ours."""
    release = binaries().library.parent
    target = release.parent / "outside"
    if not target.exists():
        target.mkdir()
        # These have the compiler of kernels and Rust's core library built already.
        for shared in "debug", "ptx":
            (release.parent / shared).mkdir(exist_ok=True)
            (target / shared).symlink_to(f"../{shared}")
    return manual.run(
        script,
        folder,
        TRTMEND=ROOT,
        CARGO_TARGET_DIR=target,
        CARGO_PROFILE_DEV_DEBUG=os.environ.get("CARGO_PROFILE_DEV_DEBUG", "line-tables-only"),
        # Optimizing the dependencies again would take minutes, and has no bearing on the kernel.
        CARGO_PROFILE_RELEASE_OPT_LEVEL=0,
        PATH=f"{release}{os.pathsep}{os.environ['PATH']}",
    )


def succeed(script, folder):
    done = attempt(script, folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def crate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader") / "search-sorted"
    succeed(manual.block(PAGE, "cargo new"), folder.parent)
    for name, text in FILES.items():
        (folder / name).write_text(manual.block(PAGE, text))
    succeed(COMPILE_KERNELS + BUILD, folder)
    return folder


@pytest.fixture
def library(crate):
    return crate / "libsearch_sorted.so"


def sample(batch, edges, values, types=("f4", "f4")):
    """With ties, both zeros, and values that are not finite."""
    rng, numbers = np.random.default_rng(0), [*np.arange(-9, 9) / 2, -0.0, np.inf, -np.inf]
    return [
        np.sort(rng.choice(numbers, (batch, edges))).astype(types[0]),
        rng.choice([*numbers, np.nan, 0.25], (batch, values)).astype(types[1]),
    ]


def reference(edges, values, right):
    side = "right" if right else "left"
    rows = [np.searchsorted(*it, side) for it in zip(edges, values, strict=True)]
    return np.array(rows, np.int32).reshape(values.shape)


def assert_right(host, version, inputs, right):
    [places] = host.call(OP, version, {"right": right}, inputs).outputs
    np.testing.assert_array_equal(places, reference(*inputs, right), strict=True)


def test_the_example_has_fewer_than_150_lines_and_no_cpp():
    names = {str(it.relative_to(EXAMPLE)) for it in EXAMPLE.rglob("*") if it.is_file()}
    written = {it for it in names if not it.startswith(("target/", "Cargo.lock", "src/kernel.ptx"))}
    assert written == {"Cargo.toml", *FILES}
    assert sum(len((EXAMPLE / it).read_text().splitlines()) for it in written) < 150


def test_the_page_leads_to_the_example(crate):
    for name in [*FILES, "src/kernel.ptx"]:
        assert (crate / name).read_text() == (EXAMPLE / name).read_text(), name


def test_the_example_passes_the_projects_lints():
    shutil.copy(ROOT / "Cargo.lock", EXAMPLE)
    succeed("cargo fmt --check; cargo clippy --all-targets -- --deny warnings", EXAMPLE)


def test_cargo_test_runs_the_kernel(crate):
    assert "standard_library ... ok" in succeed(manual.block(PAGE, "cargo test"), crate)


@pytest.mark.parametrize("right", [0, 1])
def test_the_kernel_gives_numpys_places(device, library, version, right):
    device.load(library)
    for sizes in [(3, 17, 200), (1, 1, 1), (2, 0, 5), (2, 5, 0), (0, 5, 5)]:
        for types in itertools.product(["f4", "f2"], repeat=2):
            assert_right(device, version, sample(*sizes, types), right)


def test_the_contract_guards_the_kernel(host, library, version):
    host.load(library)
    with pytest.raises(HostError, match=r"SearchSorted plugin.*axis 0 of `values` is 3"):
        host.call(OP, version, {}, [sample(2, 4, 4)[0], sample(3, 4, 4)[1]])


@pytest.mark.parametrize("ways", [*itertools.product(["loadLibrary", "dlopen"], repeat=2)], ids=str)
@pytest.mark.parametrize("order", [1, -1], ids=["ours first", "ours last"])
def test_the_library_loads_beside_ours(major, runtime, library, order, ways):
    with Host(major, Driver.EXECUTOR) as host:
        for path, way in zip([binaries().library, library][::order], ways, strict=True):
            listed = host.load_into(runtime, [way], path)
        names = [("SearchSorted", "example"), *((op, NAMESPACE) for op in MODULES)]
        # TensorRT has a few creators of its own, in no namespace.
        listed = sorted(it for it in listed if it[2])
        assert listed == sorted([op, it, space] for op, space in names for it in "12")
        host.use_context()
        for version, ours in zip("12", EXAMPLES, strict=False):
            assert_right(host, version, sample(2, 9, 40), 1)
            ours.assert_right(host.call(ours.op, version, ours.attributes, ours.inputs).outputs)


def test_the_library_exports_nothing_that_could_stand_in_for_ours(library):
    defined = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    assert defined.split()[2::3] == ["getCreators", "setLoggerFinder"]


def test_the_fixed_model_calls_the_plugin_and_falls_back_rightly(crate):
    cargo_build("trtmend", "trtmend-plugins")
    script = manual.block(PAGE, "import onnx")
    subprocess.run([sys.executable, "-c", script], cwd=crate, check=True)
    assert attempt("trtmend fix model.onnx -o unknown.onnx", crate).returncode == 1
    assert "libsearch_sorted.so" in succeed(manual.block(PAGE, "trtmend fix"), crate)

    nodes = onnx.load(crate / "fixed.onnx").graph.node
    [call] = [it for it in nodes if f"{it.domain}::{it.op_type}" == OP]
    assert onnx.helper.get_node_attr_value(call, "plugin_namespace") == b"example"
    edges, values = sample(3, 17, 200)
    session = onnxruntime.InferenceSession(crate / "fixed.onnx")
    [places] = session.run(None, {"edges": edges, "values": values})
    np.testing.assert_array_equal(places, reference(edges, values, 1).astype("i8"), strict=True)


@pytest.fixture
def edit(crate, tmp_path):
    """Replaces text in a copy of the crate, and gives that copy."""
    copy = shutil.copytree(crate, tmp_path / "search-sorted", copy_function=shutil.copyfile)
    manifest = (crate / "Cargo.toml").read_text()
    (copy / "Cargo.toml").write_text(manifest.replace('path = "..', f'path = "{crate}/..'))

    def edit(name, old, new):
        text = (copy / name).read_text()
        assert old in text
        (copy / name).write_text(text.replace(old, new))
        return copy

    return edit


def test_a_kernel_that_can_panic_is_refused(edit):
    copy = edit("src/kernel.rs", "/ p.values_per_row", "/ p.edges_per_row")
    done = attempt(COMPILE_KERNELS, copy)
    assert (done.returncode, "a kernel can panic" in done.stderr) == (1, True)


def test_a_changed_kernel_is_compiled_again_and_may_have_60_kib_of_shared_memory(edit):
    """That is more than a block gets unless the library asks the driver for it."""
    through_shared = """{
        let own = trtmend_device::Shared::dynamic().from(60 * trtmend_device::thread_in_block());
        own.store(59, p.edges.read(row + middle).to_bits());
        f32::from_bits(own.load(59))
    }"""
    edit("src/kernel.rs", "p.edges.read(row + middle)", through_shared)
    copy = edit("src/lib.rs", "(search.threads)", "(search.threads).shared_bytes(60 << 10)")
    assert "kernel.rs has changed since kernel.ptx" in attempt(BUILD, copy).stderr
    assert "is stale" in attempt(f"{COMPILE_KERNELS.strip()} -- --check", copy).stderr
    succeed(COMPILE_KERNELS + BUILD, copy)
    with Host() as host:
        host.load(copy / "libsearch_sorted.so")
        host.use_context()
        assert_right(host, "2", sample(3, 17, 200), 0)
