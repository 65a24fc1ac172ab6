#!/usr/bin/env bash
# Runs the kernel tests, the benchmark and compute-sanitizer on a machine that has a GPU, the CUDA
# toolkit, PyTorch and pytest, but no Rust or TensorRT.
#
#   tests/plugins/run_on_gpu.sh pack        here: builds the binaries into target/prebuilt
#   tests/plugins/run_on_gpu.sh fetch       here: downloads the rivals into that folder
#   tests/plugins/run_on_gpu.sh [STEP...]   there, in a checkout that has that folder
#
# The steps are tests, rivals, benchmark, memcheck, initcheck, racecheck and synccheck: by default, all.
# The benchmark's table and the sanitizer's logs go to $REPORTS, by default target/reports.
set -euo pipefail

cd "$(dirname "$0")/../.."
python=${PYTHON:-python3}
prebuilt=target/prebuilt
reports=${REPORTS:-target/reports}
export PYTHONPATH=tests:target/rivals

if [ "${1:-}" = pack ]; then
    mkdir -p "$prebuilt"
    "$python" -c "import plugin_build; plugin_build.pack('$prebuilt')"
    exec du -sh "$prebuilt"
fi

if [ "${1:-}" = fetch ]; then
    # pip reads a source package by running its setup.py, so this Python needs PyTorch.
    exec python3 -m pip --python "$python" download --quiet --dest "$prebuilt/rivals" --no-deps \
        --no-build-isolation --ignore-requires-python -r benchmarks/kernels/requirements.txt
fi

export TRTMEND_PREBUILT=$prebuilt
"$python" -c 'import plugin_build, sys; sys.exit(0 if plugin_build.has_gpu() else "there is no GPU")'
mkdir -p "$reports"
run_tests() { "$python" -m pytest -q tests/plugins/test_{kernels,grid_sampler,three_interpolate}.py; }

[ $# -gt 0 ] || set -- tests rivals benchmark memcheck initcheck racecheck synccheck
for step in "$@"; do
    printf '\n== %s\n' "$step"
    case $step in
    tests) run_tests ;;
    rivals)
        shopt -s nullglob
        for package in "$prebuilt"/rivals/*; do
            "$python" -m pip install --quiet --target target/rivals --no-index --no-deps \
                --no-build-isolation "$package" || echo "$package could not be installed"
        done
        ;;
    benchmark) "$python" benchmarks/kernels/run.py | tee "$reports/benchmark.md" ;;
    memcheck | initcheck | racecheck | synccheck)
        # The host answers on its standard output, so the reports go to files.
        TRTMEND_HOST_WRAPPER="compute-sanitizer --tool $step --error-exitcode 1 \
            --log-file $reports/$step.%p.log" run_tests
        ;;
    *) echo "there is no step $step" >&2 && exit 2 ;;
    esac
done
