#!/usr/bin/env bash
# Has rustup fetch the pinned Rust if it must, and prints a line for each thing that tests/run.sh
# needs, does not find and cannot fetch. A line ends with Debian's [package], if there is one.
# The arguments are those of tests/run.sh.
set -euo pipefail
cd "$(dirname "$0")/.."

has() { type -P "$1" >/dev/null; }
works() { "$@" >/dev/null 2>&1; }
in_python() { works python3 -c "import os, sys, sysconfig; $1"; }

rust=$(sed -n 's/^channel = "\(.*\)"/\1/p' rust-toolchain.toml)
has_rustc() { [[ $(rustc --version 2>/dev/null) == "rustc $rust "* ]] && has cargo; }
has_linters() { works cargo fmt --version && works cargo clippy --version; }
if has rustup && ! { has_rustc && has_linters; }; then
    rustup toolchain install "$rust" --profile minimal --component clippy,rustfmt >&2 || true
fi
has_rustc || echo "Rust $rust exactly, which rustup installs"
has_linters || echo "rustfmt and clippy for Rust $rust"
# The kernels are compiled with the source of Rust's core library.
has rustup || has micromamba || [ -d "$(rustc --print sysroot 2>/dev/null)/lib/rustlib/src" ] ||
    echo "rust-src for Rust $rust, or rustup or micromamba to fetch it"

in_python 'assert sys.version_info >= (3, 11)' || echo "Python 3.11 or later, as python3"
in_python 'import ensurepip, venv' || echo "Python's venv module [python3-venv]"
in_python 'os.stat(sysconfig.get_path("include") + "/Python.h")' ||
    echo "Python's headers [python3-dev]"

{ has cc && has c++ && has g++; } || echo "a C and C++17 compiler [g++]"
{ has nm && has readelf; } || echo "nm and readelf [binutils]"

# Any choice of markers may bring in the tests that are marked system_tools.
if [[ " $*" == *" -m"* ]]; then
    for tool in pkg-config strace time valgrind; do
        has "$tool" || echo "$tool [$tool]"
    done
fi
