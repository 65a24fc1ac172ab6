# shellcheck shell=bash
# Sourced with a Rust target, from the root of the checkout: has cargo build for that target.

rustup target add "$1" >/dev/null 2>&1 || true
if [ ! -d "$(rustc --print=target-libdir --target="$1")" ]; then
    # As for the kernels, the standard library is then compiled from its source.
    __CARGO_TESTS_ONLY_SRC_ROOT=$(cargo xtask rust-source)
    export __CARGO_TESTS_ONLY_SRC_ROOT RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std
fi
export CARGO_BUILD_TARGET=$1
