# shellcheck shell=bash
# Sourced with x86_64 or aarch64, from the root of the checkout: has cargo build what runs on old
# releases of Linux too. It fetches the compiler from conda-forge, and QEMU for aarch64.

# JetPack 5 has glibc 2.31.
GLIBC=2.28
platform=linux-${1/x86_64/64}
tools=$PWD/.venv/$platform
packages=("gxx_impl_$platform=14" "sysroot_$platform=$GLIBC")
[ "$1" = x86_64 ] || packages+=(qemu-execve-aarch64)
[ -d "$tools" ] || micromamba create --quiet --yes --channel=conda-forge --prefix="$tools" "${packages[@]}"
# This compiler would have every binary look for libraries in its own folder.
sed -i -E 's/-rpath [^ }]+//' "$tools"/lib/gcc/*/*/specs

source platforms/rust_target.sh "$1-unknown-linux-gnu"
compiler=$tools/bin/$1-conda-linux-gnu
target=$1_unknown_linux_gnu
export "CC_$target=$compiler-gcc" "CXX_$target=$compiler-g++" "AR_$target=$compiler-ar"
export "CARGO_TARGET_${target^^}_LINKER=$compiler-gcc"
# A board's libstdc++ may be older than this compiler's.
export "CXXSTDLIB_$target=static:-bundle=stdc++"
if [ "$1" = aarch64 ]; then
    export QEMU_LD_PREFIX=$tools/$1-conda-linux-gnu/sysroot
    ln -sf "$tools"/lib/gcc/*/*/lib{gcc_s.so.1,stdc++.so.6} "$QEMU_LD_PREFIX/lib64"
    export EMULATOR=$tools/bin/qemu-execve-aarch64
fi
