#!/usr/bin/env bash
# Installs TensorRT's lean runtimes, which test_lean_runtimes.py loads the library into.
# Their packages have the same names, so each gets a folder inside the virtual environment.
set -euo pipefail

python=${1:?usage: $0 PYTHON_OF_THE_VIRTUAL_ENVIRONMENT}
prefix=$("$python" -c 'import sys; print(sys.prefix)')

for version in 10.16.1.11 11.4.0.106; do
    folder=$prefix/tensorrt-lean/${version%%.*}
    [ -d "$folder/tensorrt_lean_cu12_libs-$version.dist-info" ] && continue
    "$python" -m pip install --quiet --upgrade --no-deps --only-binary=:all: --target "$folder" \
        "tensorrt-lean-cu12-libs==$version" "tensorrt-lean-cu12-bindings==$version"
done
