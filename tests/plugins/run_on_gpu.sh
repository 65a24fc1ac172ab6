#!/usr/bin/env bash
# Runs the kernel tests, the benchmark and compute-sanitizer on a machine that has a GPU, the CUDA
# toolkit, PyTorch and pytest, but no Rust or TensorRT.
#
#   tests/plugins/run_on_gpu.sh pack        here: builds the binaries into target/prebuilt
#   tests/plugins/run_on_gpu.sh [STEP...]   there, in a checkout that has that folder
#
# The steps are tests, benchmark, memcheck, initcheck, racecheck and synccheck: by default, all.
# The benchmark's table and the sanitizer's logs go to $REPORTS, by default target/reports.
set -euo pipefail

cd "$(dirname "$0")/../.."
python=${PYTHON:-python3}
prebuilt=target/prebuilt
reports=${REPORTS:-target/reports}
export PYTHONPATH=tests

if [ "${1:-}" = pack ]; then
    mkdir -p "$prebuilt"
    "$python" -c "import plugin_build; plugin_build.pack('$prebuilt')"
    exec du -sh "$prebuilt"
fi

export TRTMEND_PREBUILT=$prebuilt
"$python" -c 'import plugin_build, sys; sys.exit(0 if plugin_build.has_gpu() else "there is no GPU")'
mkdir -p "$reports"
run_tests() { "$python" -m pytest -q tests/plugins/test_{kernels,grid_sampler,three_interpolate}.py; }

[ $# -gt 0 ] || set -- tests benchmark memcheck initcheck racecheck synccheck
for step in "$@"; do
    printf '\n== %s\n' "$step"
    case $step in
    tests) run_tests ;;
    benchmark) "$python" benchmarks/kernels/run.py | tee "$reports/benchmark.md" ;;
    memcheck | initcheck | racecheck | synccheck)
        # The host answers on its standard output, so the reports go to files.
        TRTMEND_HOST_WRAPPER="compute-sanitizer --tool $step --error-exitcode 1 \
            --log-file $reports/$step.%p.log" run_tests
        ;;
    *) echo "there is no step $step" >&2 && exit 2 ;;
    esac
done
