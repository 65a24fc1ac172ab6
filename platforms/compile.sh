#!/usr/bin/env bash
# Checks that the command compiles for each platform that is named, and for aarch64 the plugin
# library too, with its C++. Nothing is linked or run.
set -euo pipefail
cd "$(dirname "$0")/.."

check() (
    case $1 in
    aarch64) source platforms/linux.sh aarch64 && set -- --package=trtmend-plugins ;;
    windows) source platforms/rust_target.sh x86_64-pc-windows-msvc && set -- ;;
    macos) source platforms/rust_target.sh aarch64-apple-darwin && set -- ;;
    *) echo "usage: $0 [aarch64] [windows] [macos]" >&2 && exit 2 ;;
    esac
    cargo check --quiet --locked --package=trtmend "$@"
)

[ $# != 0 ] || set -- aarch64 windows macos
for name; do
    check "$name"
    echo "It compiles for $name."
done
