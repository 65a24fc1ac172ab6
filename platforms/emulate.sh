#!/usr/bin/env bash
# Runs the aarch64 command and the library's host tests in QEMU, after tests/run.sh has made .venv.
# With TENSORRT_INCLUDE_DIR, the library and the host are built for that release, such as 8.5.
# Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

TRTMEND_PREBUILT=$(mktemp --directory)
trap 'rm -r "$TRTMEND_PREBUILT"' EXIT
(unset TENSORRT_INCLUDE_DIR && cargo build --quiet --release --locked)
cp "${CARGO_TARGET_DIR:-target}/release/trtmend" "$TRTMEND_PREBUILT/trtmend-native"

source platforms/linux.sh aarch64
cargo build --quiet --release --locked
cp "${CARGO_TARGET_DIR:-target}/$CARGO_BUILD_TARGET/release/trtmend" "$TRTMEND_PREBUILT"
PYTHONPATH=tests .venv/bin/python -c 'import sys, plugin_build; plugin_build.pack(sys.argv[1])' \
    "$TRTMEND_PREBUILT"

suites=(platforms/test_emulated_command.py tests/plugins/test_jetson.py)
[ -v TENSORRT_INCLUDE_DIR ] || suites+=(tests/plugins/test_{life_cycle,refusals,sizes}.py)
export CC=$compiler-gcc TRTMEND_PREBUILT TRTMEND_HOST_WRAPPER=$EMULATOR
.venv/bin/pytest --quiet --numprocesses auto "${suites[@]}" "$@"
