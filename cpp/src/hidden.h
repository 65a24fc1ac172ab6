// Included before every file of the library, so that it exports nothing that C++ declares. That
// covers the bridge's Rust functions, which rustc would export: the linker takes the stricter view.
#pragma once

// The C library's declarations must stay visible.
#include <cstdlib>
#include <cstring>
#include <string>

#pragma GCC visibility push(hidden)
