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

PYTHONPATH=tests:tests/rewriter exec "$environment/bin/python" tests/zoo/zoo.py "$@"
