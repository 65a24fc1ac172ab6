"""C++ applications, built against an installed prefix and run in real TensorRT without a GPU."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import manual
from cpp_tools import CMAKE, CUDA, headers, lay_out_rtx
from operators import EXAMPLES
from plugin_build import LIBRARY, ROOT, has_gpu

pytestmark = pytest.mark.xdist_group("cpp")

WARNINGS = ["-Wall", "-Wextra", "-Werror"]
POINTNET = ROOT / "examples/pointnet.onnx"
OPERATORS = sorted({case.op for case in EXAMPLES})
EVERY_PLUGIN = [f"{op} {version}" for op in OPERATORS for version in "12"]


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def lean(major):
    [runtime] = Path(sys.prefix).glob(f"tensorrt-lean/{major}/*/libnvinfer_lean.so.{major}")
    return runtime


def cmake(source, folder, **settings):
    settings["CMAKE_CXX_FLAGS"] = " ".join(WARNINGS)
    output_of(CMAKE, "-S", source, "-B", folder, *(f"-D{k}={v}" for k, v in settings.items()))
    output_of(CMAKE, "--build", folder)
    return folder


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after the installation, which nothing in it may mind."""
    folder = tmp_path_factory.mktemp("install")
    output_of(ROOT / "install.sh", "first place", cwd=folder)
    return (folder / "first place").rename(folder / "prefix")


@pytest.fixture(scope="module", params=[10, 11], ids="TensorRT{}".format)
def major(request):
    return request.param


@pytest.fixture(scope="module")
def applications(prefix, major, tmp_path_factory):
    return cmake(
        ROOT / "tests/cpp",
        tmp_path_factory.mktemp("application"),
        CMAKE_PREFIX_PATH=prefix,
        HEADERS=f"{headers(f'Enterprise-{major}')};{CUDA}/include",
        RUNTIME=lean(major),
    )


@pytest.fixture(params=["plugins", "plugins_static"])
def application(applications, request):
    return applications / request.param


def plugins_after(application, *steps, **options):
    return output_of(application, *steps, input=" ".join(OPERATORS), **options).splitlines()


def test_only_the_shared_target_needs_the_shared_library(application):
    is_needed = f"[{LIBRARY}.0]" in output_of("readelf", "-d", application)
    assert is_needed == (application.name == "plugins")


@pytest.mark.parametrize(
    "steps",
    [
        "register",
        "register register",
        "register loadLibrary={} register",
        "loadLibrary={} register",
        "dlopen={} register loadLibrary={}",
    ],
)
def test_registering_mixes_with_every_way_of_loading(prefix, application, steps):
    steps = [step.format(prefix / "lib" / LIBRARY) for step in steps.split()]
    assert plugins_after(application, *steps) == EVERY_PLUGIN


def test_threads_register_while_another_loads_the_library(prefix, application):
    for _ in range(10):
        assert plugins_after(application, f"race={prefix}/lib/{LIBRARY}") == EVERY_PLUGIN


def test_a_copy_from_an_engine_loads_beside_the_applications_own(prefix, application):
    """An engine that carries the library has TensorRT load those bytes under another name."""
    with open(os.memfd_create("engine"), "wb") as copy:
        copy.write((prefix / "lib" / LIBRARY).read_bytes())
        copy.flush()
        steps = ["register", f"loadLibrary=/proc/self/fd/{copy.fileno()}"]
        assert plugins_after(application, *steps, pass_fds=[copy.fileno()]) == EVERY_PLUGIN


def fix(application, model, *options):
    done = subprocess.run([application, "fix", *options], input=model, capture_output=True)
    return done.returncode, done.stdout, *done.stderr.decode().split("\0")


def test_the_header_fixes_as_the_command_does(prefix, application, tmp_path):
    options = ["--target", "trt8.6", "--plugins=never"]
    command = [prefix / "bin/trtmend", "fix", POINTNET, "-o", "fixed.onnx", *options]
    reports = [output_of(*command, *form, cwd=tmp_path) for form in ([], ["--json"])]
    written = (tmp_path / "fixed.onnx").read_bytes()
    assert fix(application, POINTNET.read_bytes(), *options) == (0, written, *reports)


def test_the_header_reports_blockers_and_bad_input(application):
    unknown = POINTNET.read_bytes().replace(b"ThreeInterpolate", b"SomethingUnknown")
    status, model, _, report = fix(application, unknown)
    assert (status, json.loads(report)["blockers"][0]["op"]) == (1, "SomethingUnknown")
    assert b"SomethingUnknown" in model
    assert fix(application, b"") == (2, b"", "invalid model: the buffer is empty", "")
    status, model, cause, _ = fix(application, POINTNET.read_bytes(), "--target=trt6.0")
    assert (status, model, "not a target" in cause) == (2, b"", True)


@pytest.mark.system_tools
@pytest.mark.parametrize("is_static", [False, True], ids=["shared", "static"])
def test_pkg_config_gives_flags_that_link(prefix, applications, major, tmp_path, is_static):
    environment = os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    query = ["pkg-config", "--cflags", "--libs", *["--static"] * is_static, "trtmend"]
    flags = shlex.split(output_of(*query, env=environment))
    assert Path(flags[0].removeprefix("-I"), "trtmend.h").exists()
    if is_static:
        flags[flags.index("-ltrtmend_plugins")] = "-l:libtrtmend_plugins.a"
    [code] = applications.rglob("application.cpp.o")
    paths = f"-Wl,-rpath,{prefix}/lib:{lean(major).parent}"
    output_of("c++", code, *flags, lean(major), paths, "-s", "-o", tmp_path / "application")
    assert plugins_after(tmp_path / "application", "register") == EVERY_PLUGIN


def test_the_installed_command_names_the_installed_library(prefix, tmp_path):
    said = output_of(prefix / "bin/trtmend", "fix", POINTNET, "-o", tmp_path / "fixed.onnx")
    assert f"--dynamicPlugins={prefix}/lib/{LIBRARY}\n" in said


def test_the_example_and_the_manuals_code_compile_for_full_tensorrt(prefix, major):
    folders = [headers(f"Enterprise-{major}"), CUDA / "include"]
    includes = [f"-I{prefix}/include", *(f"-isystem{folder}" for folder in folders)]
    shown = manual.block("docs/cpp.md", "#include")
    for standard, code in [(17, (ROOT / "cpp/example/main.cpp").read_text()), (14, shown)]:
        flags = [f"-std=c++{standard}", *WARNINGS, *includes]
        output_of("c++", *flags, "-xc++", "-c", "-", "-o", os.devnull, input=code)


def test_the_manuals_commands_run_the_example_with_tensorrt_rtx(prefix, tmp_path):
    rtx_sdk = lay_out_rtx(tmp_path / "TensorRT")
    for name, place in {".local": prefix, "cpp": ROOT / "cpp", "examples": POINTNET.parent}.items():
        (tmp_path / name).symlink_to(place)
    script = manual.block("docs/cpp.md", "cmake -S").replace("/path/to/TensorRT", str(rtx_sdk))
    done = manual.run(
        script.replace(" --plugins=require", ""),  # TensorRT-RTX takes none.
        tmp_path,
        HOME=tmp_path,
        PATH=f"{CMAKE.parent}{os.pathsep}{os.environ['PATH']}",
        CMAKE_PREFIX_PATH=CUDA,
        CXXFLAGS=" ".join(WARNINGS),
    )
    ending = (0, "out is right") if has_gpu() else (77, "Not run: there is no GPU")
    assert (done.returncode, done.stdout.splitlines()[-1]) == ending, done.stderr
    check = [prefix / "bin/trtmend", "check", tmp_path / "pointnet.engine"]
    assert b"is a TensorRT engine" in subprocess.run(check, capture_output=True).stderr


def test_the_examples_tensors_are_pytorchs():
    case = ROOT / "tests/cases/exports/three_interpolate_default_domain_torch28"
    assert (case / "model.onnx").read_bytes() == POINTNET.read_bytes()
    recorded = {**np.load(case / "inputs.npz"), **np.load(case / "expected.npz")}
    stored = {file.stem: file.read_bytes() for file in (ROOT / "cpp/example/pointnet").iterdir()}
    assert stored == {name: array.tobytes() for name, array in recorded.items()}
