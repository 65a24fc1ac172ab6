#!/usr/bin/env bash
# Fuzzes the reader of models with the rules, or the reader of plugin state, on stable Rust.
# Further arguments go to libFuzzer, such as more folders of seeds.
# The corpus and the findings are kept in target/fuzzing.
set -euo pipefail
cd "$(dirname "$0")/.."

usage="usage: $0 model|state SECONDS [ARGUMENT...]"
name=${1:?$usage} seconds=${2:?$usage}
shift 2

host=$(rustc --print host-tuple)
coverage=(level=3 inline-8bit-counters pc-table trace-compares)
# With a --target, the flags leave the build scripts alone.
RUSTFLAGS="-Cpasses=sancov-module ${coverage[*]/#/-Cllvm-args=-sanitizer-coverage-}" \
    cargo build --profile fuzz --target "$host" --package trtmend-fuzz --features libfuzzer

work=target/fuzzing/$name
mkdir -p "$work/corpus" "$work/findings"
pattern=$([ "$name" = model ] && echo '*.onnx' || echo '*.state')
find tests -name "$pattern" -size -16k | while read -r seed; do
    cp "$seed" "$work/corpus/${seed//\//-}"
done

"target/$host/fuzz/fuzz-$name" -max_total_time="$seconds" -max_len=16384 -timeout=20 \
    -rss_limit_mb=1024 -artifact_prefix="$work/findings/" "$work/corpus" "$@"
