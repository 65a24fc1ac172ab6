#!/usr/bin/env bash
# Runs the kernel tests on a machine that has a GPU, NumPy and pytest, but no Rust or TensorRT.
# NOT YET RUN ON A GPU. Only `pack`, and the tests from its folder on the executor, have been run.
#
#   tests/plugins/run_on_gpu.sh pack    here: builds the binaries into target/prebuilt
#   tests/plugins/run_on_gpu.sh         there, in a checkout that has that folder
set -euo pipefail

cd "$(dirname "$0")/../.."
python=${PYTHON:-python3}
prebuilt=target/prebuilt
export PYTHONPATH=tests

if [ "${1:-}" = pack ]; then
    mkdir -p "$prebuilt"
    exec "$python" -c "import plugin_build; plugin_build.pack('$prebuilt')"
fi

export TRTMEND_PREBUILT=$prebuilt
"$python" -c 'import plugin_build, sys; sys.exit(0 if plugin_build.has_gpu() else "there is no GPU")'
tests=(tests/plugins/test_{kernels,grid_sampler,three_interpolate}.py)
"$python" -m pytest -q "${tests[@]}"
for tool in memcheck initcheck racecheck synccheck; do
    # The host answers on its standard output, so the reports go to files.
    TRTMEND_HOST_WRAPPER="compute-sanitizer --tool $tool --error-exitcode 1 \
        --log-file ${OUT:-$prebuilt}/$tool.%p.log" "$python" -m pytest -q "${tests[@]}"
done
