"""One module for each operator, found by looking in this folder. Shared ones start with `_`.

Only NumPy is needed here, so that the kernel tests can run on a bare GPU machine. A module has:

- `OP`, the operator's name, and `reference`, which gives its outputs in plain NumPy.
- `CASES`, seeded calls for its kernels and its fallback alike. At least one is an example.
- `too_large(length)`, which yields attributes and inputs whose counts reach `length`.
- If it takes masks, `MASKS`: how many of its last inputs they are.
- If it has them, `REAL_SIZES`, cases that the fallback must cope with, and the workloads of the
  benchmark: `TIMED` at full size for a GPU, and `COUNTED`, reduced for the PTX executor.
"""

import importlib
import pkgutil

_names = [it.name for it in pkgutil.iter_modules(__path__) if not it.name.startswith("_")]
_modules = [importlib.import_module(f"{__name__}.{name}") for name in _names]

MODULES = {module.OP: module for module in _modules}
CASES = [case for module in _modules for case in module.CASES]
EXAMPLES = [case for case in CASES if case.is_example]
REAL_SIZES, TIMED, COUNTED = (
    [it for module in _modules for it in getattr(module, name, [])]
    for name in ("REAL_SIZES", "TIMED", "COUNTED")
)
