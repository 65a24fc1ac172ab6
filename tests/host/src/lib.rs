//! The host is the C++ beside this file. The package exists so that cargo builds it, with the
//! right headers and only when it is stale. `tests/plugin_host.py` finds and drives it.
