#!/usr/bin/env bash
# Checks the types of the Python package and runs its tests. Arguments go to pytest.
# PyTorch pins other CUDA packages than nvcc needs, so it gets an environment of its own.
set -euo pipefail
cd "$(dirname "$0")/../.."

newest=2.16.0
version=${TORCH_VERSION:-$newest}
environment=$PWD/.venv/torch-$version

[ -x .venv/bin/pip ] || python3 -m venv .venv
# uv unpacks PyTorch's gigabytes several times faster than pip.
.venv/bin/python -m pip install --quiet uv
[ -x "$environment/bin/python" ] || .venv/bin/python -m venv --without-pip "$environment"
.venv/bin/uv pip install --quiet --python "$environment/bin/python" --only-binary=:all: \
    "torch==$version" -r tests/python/requirements.txt --constraints tests/requirements.txt
tests/plugins/install_runtimes.sh .venv/bin/python
export PATH=$environment/bin:$PATH

[ "$version" != "$newest" ] || mypy python
pytest --quiet --numprocesses auto -m "not install and not slow and not upstream" tests/python "$@"
