#!/usr/bin/env bash
# Installs the zoo's libraries into an environment of their own, and runs it. See docs/zoo.md.
set -euo pipefail
cd "$(dirname "$0")/../.."

environment=$PWD/.venv/zoo
[ -x .venv/bin/pip ] || python3 -m venv .venv
.venv/bin/python -m pip install --quiet uv
[ -x "$environment/bin/python" ] || .venv/bin/python -m venv --without-pip "$environment"
.venv/bin/uv pip install --quiet --python "$environment/bin/python" --only-binary=:all: \
    -r tests/zoo/requirements.txt --constraints tests/requirements.txt

script=zoo
if [ "${1:-}" = precision ]; then
    script=$1 && shift
    # Its own list of requirements would replace ONNX Runtime with the build for GPUs.
    .venv/bin/uv pip install --quiet --python "$environment/bin/python" --only-binary=:all: \
        --no-deps -r tests/zoo/autocast.txt
    cargo build --release --quiet
fi
PATH=$environment/bin:${CARGO_TARGET_DIR:-$PWD/target}/release:$PATH PYTHONPATH=python:tests:tests/rewriter \
    exec python "tests/zoo/$script.py" "$@"
