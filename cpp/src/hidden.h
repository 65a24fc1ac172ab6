// Included before every file of the library, so that it exports nothing that C++ declares.
#pragma once

// The C library's declarations must stay visible.
#include <cassert>
#include <cstdlib>
#include <cstring>
#include <string>

#pragma GCC visibility push(hidden)
