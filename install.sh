#!/usr/bin/env bash
# Builds trtmend, and installs the command, the libraries, the header, the CMake and pkg-config
# files and the shell completions into PREFIX. The installed folder can be moved.
set -euo pipefail

if [ $# != 1 ] || [[ $1 == -* ]]; then
    echo "usage: $0 PREFIX" >&2
    exit 2
fi
prefix=$(realpath --canonicalize-missing "${DESTDIR:-}$1")
cd "$(dirname "$0")"

command=$(cargo build --release --locked --message-format=json-render-diagnostics |
    sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')
built=$(dirname "$command")
# release.sh names an emulator for a command of another architecture.
trtmend() { ${EMULATOR:+"$EMULATOR"} "$command" "$@"; }
version=$(trtmend --version)
version=${version#trtmend }
library=libtrtmend_plugins

# Installs standard input under a name within the prefix.
put() { install -D --mode=644 /dev/stdin "$prefix/$1"; }
fill_in() { sed "s/@VERSION@/$version/; s/@MAJOR@/${version%%.*}/" "cpp/package/$1" | put "$2/$1"; }

install -D "$command" "$prefix/bin/trtmend"
install -D "$built/$library.so" "$prefix/lib/$library.so.$version"
ln -sf "$library.so.$version" "$prefix/lib/$library.so.${version%%.*}"
ln -sf "$library.so.$version" "$prefix/lib/$library.so"
put "lib/$library.a" <"$built/$library.a"
put include/trtmend.h <cpp/include/trtmend.h
put share/doc/trtmend/LICENSE <LICENSE
fill_in trtmendConfig.cmake lib/cmake/trtmend
fill_in trtmendConfigVersion.cmake lib/cmake/trtmend
fill_in trtmend.pc lib/pkgconfig
trtmend completions bash | put share/bash-completion/completions/trtmend
trtmend completions zsh | put share/zsh/site-functions/_trtmend
trtmend completions fish | put share/fish/vendor_completions.d/trtmend.fish
echo "Installed trtmend $version in $prefix"
