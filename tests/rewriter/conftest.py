import pytest

from harness import Trtmend
from rtx import Rtx


@pytest.fixture
def trtmend(tmp_path):
    return Trtmend(tmp_path)


@pytest.fixture(scope="session")
def rtx():
    with Rtx() as builder:
        yield builder
