#!/usr/bin/env bash
# Makes a manylinux wheel and a C++ archive in dist/ for each architecture, so that their users need
# no Rust. It runs on x86-64 Linux, and needs Rust, Python and micromamba.
set -euo pipefail
cd "$(dirname "$0")"

[ $# != 0 ] || set -- x86_64 aarch64
if [[ ! "$* " =~ ^((x86_64|aarch64) )+$ ]]; then
    echo "usage: $0 [x86_64] [aarch64]" >&2
    exit 2
fi

[ -x .venv/bin/pip ] || python3 -m venv .venv
work=$(mktemp --directory)
trap 'rm -r "$work"' EXIT
mkdir -p dist

release() (
    source platforms/linux.sh "$1"
    ./install.sh "$work/$1"
    # Only a compiler as new as ours could link it.
    rm "$work/$1"/lib/*.a
    if readelf --dynamic "$work/$1"/{bin/trtmend,lib/*.so} | grep PATH; then
        echo "error: a binary names a folder of this machine" >&2
        exit 1
    fi
    name=$(${EMULATOR:+"$EMULATOR"} "$work/$1/bin/trtmend" --version | tr ' ' -)-linux-$1
    tar --create --gzip --owner=0 --group=0 --file="dist/$name.tar.gz" \
        --directory="$work" --transform="s/^$1/$name/" "$1"
    .venv/bin/pip wheel --quiet --no-deps --wheel-dir=dist . \
        --config-settings="maturin.build-args=--compatibility=manylinux_${GLIBC/./_}"
)

for architecture; do
    release "$architecture"
done
ls dist
