import pytest

from building import Builder


@pytest.fixture
def trtmend(tmp_path):
    return Builder(tmp_path)
