"""Hosts for the plugin tests, and the library brought up to date for them."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent.parent))

from plugin_build import PREBUILT, cargo_build
from plugin_host import Driver, Host


@pytest.fixture(scope="session", autouse=True)
def current_library():
    if not PREBUILT:
        cargo_build("trtmend-plugins")


def ready(host):
    with host:
        host.load()
        host.use_context()
        yield host


@pytest.fixture(scope="module")
def device():
    """A host on the GPU if there is one, for tests of values."""
    yield from ready(Host())


@pytest.fixture(params=[10, 11], ids="TensorRT{}".format)
def major(request):
    return request.param


@pytest.fixture(params=["1", "2"], ids=["V2", "V3"])
def version(request):
    return request.param


@pytest.fixture
def host(major):
    """A fresh host on the executor, which counts what the library asks of the driver."""
    yield from ready(Host(major, Driver.EXECUTOR))


@pytest.fixture
def lean(major):
    folder = Path(sys.prefix, "tensorrt-lean", str(major))
    assert folder.exists(), f"run tests/plugins/install_runtimes.sh {sys.executable}"
    return folder


@pytest.fixture
def runtime(major, lean):
    return lean / "tensorrt_lean_libs" / f"libnvinfer_lean.so.{major}"
