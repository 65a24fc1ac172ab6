#!/usr/bin/env bash
# Installs the test tools into .venv, then runs the lints and tests. Needs no GPU.
# Arguments go to pytest: -m '' adds the tests that download a model or need system tools.
set -euo pipefail
cd "$(dirname "$0")/.."

step() { printf '\n== %s\n' "$*"; }

step "Tools"
missing=$(tests/missing_tools.sh "$@")
if [ -n "$missing" ]; then
    printf 'Install these first (Debian and Ubuntu have the packages in brackets):\n%s\n' "$missing" >&2
    exit 2
fi
[ -x .venv/bin/pip ] || python3 -m venv .venv
export PATH=$PWD/.venv/bin:$PATH
pip install --quiet --only-binary=:all: -r tests/requirements.txt
pip install --quiet --no-deps -r tests/plugins/requirements.txt -r tests/ptx-executor/requirements.txt
tests/plugins/install_runtimes.sh python
packages=$(python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
export NVCC=$packages/nvidia/cu13/bin/nvcc LIBCLANG_PATH=$packages/clang/native CXXFLAGS=-Werror
export CUTLASS_INCLUDE=$packages/cutlass_library/source/include
# Unlike make, Ninja comes with the tools above.
export CMAKE_GENERATOR=Ninja

step "Format and lints"
cargo fmt --all --check
find benchmarks cpp plugins tests \( -name '*.cpp' -o -name '*.h' -o -name '*.cu' -o -name '*.cuh' \) -print0 |
    xargs -0 clang-format --dry-run -Werror
ruff format --check
ruff check
mypy
cargo clippy --workspace --all-targets --locked -- --deny warnings

step "Generated files"
cargo xtask ptx --check
cargo xtask bindings --check

step "Rust tests"
cargo test --workspace --locked

step "Models, plugins and TensorRT"
cargo build --release --locked
pytest --quiet --numprocesses auto --dist loadgroup "$@"

step "The Python package"
tests/python/run.sh
