"""The test command names all that a machine lacks, before it does any work."""

import shutil
import subprocess
import tomllib

import pytest

from plugin_build import ROOT

RUST = tomllib.loads((ROOT / "rust-toolchain.toml").read_text())["toolchain"]["channel"]


@pytest.fixture
def tools(tmp_path):
    """The only folder on the path: a machine with a shell and no more."""
    for name in ("bash", "dirname", "sed"):
        (tmp_path / name).symlink_to(shutil.which(name))
    return tmp_path


def pretend(tool, script=""):
    tool.write_text(f"#!/usr/bin/env bash\n{script}\n")
    tool.chmod(0o755)


def run(script, tools, *arguments):
    command = [ROOT / "tests" / script, *arguments]
    return subprocess.run(command, env={"PATH": str(tools)}, capture_output=True, text=True)


def test_everything_that_is_missing_is_named_at_once(tools):
    done = run("run.sh", tools)
    assert done.returncode == 2
    wanted = [f"Rust {RUST} exactly", "clippy", "rust-src", "Python 3.11", "[python3-venv]"]
    wanted += ["[python3-dev]", "[g++]", "[binutils]"]
    assert [it for it in wanted if it not in done.stderr] == []
    assert "valgrind" not in done.stderr
    assert "[valgrind]" in run("run.sh", tools, "-m", "").stderr


@pytest.mark.parametrize("can_fetch", [True, False])
def test_another_rust_is_replaced_or_named(tools, can_fetch):
    for name in ("cargo", "python3", "cc", "c++", "g++", "nm", "readelf"):
        pretend(tools / name)
    pretend(tools / "rustc", "echo 'rustc 1.80.0 (old)'")
    pretend(tools / "rustup", 'sed -i "s/1.80.0/$3/" "$PATH/rustc"' if can_fetch else "exit 1")
    done = run("missing_tools.sh", tools)
    expected = "" if can_fetch else f"Rust {RUST} exactly, which rustup installs\n"
    assert (done.returncode, done.stdout) == (0, expected)
