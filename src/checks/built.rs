//! What only the real builder, or a run of its engine, can show. `trtmend build` reports these.

use crate::engine::{Check, Judge};

pub static BUILD_FAILED: Check = Check {
    name: "build-failed",
    blocks: true,
    doc: "\
TensorRT's parser or builder rejects the model, crashes or runs out of time, and no other spelling
helps. The finding has its message, and the fewest nodes that were seen to fail alike.",
    judge: Judge::Built,
};

pub static WRONG_SHAPE: Check = Check {
    name: "wrong-shape",
    blocks: true,
    doc: "TensorRT builds an engine, but gives an output another shape than the model has. The engine is not kept.",
    judge: Judge::Built,
};

pub static WRONG_VALUES: Check = Check {
    name: "wrong-values",
    blocks: true,
    doc: "\
The engine fails or gives other values on inputs that ONNX Runtime takes. The finding names the first
tensor that differs. The engine is not kept.",
    judge: Judge::Built,
};

pub static ENGINE_NOT_RUN: Check = Check {
    name: "engine-not-run",
    blocks: false,
    doc: "There is a GPU, but the engine could not be compared with ONNX Runtime, as when Polygraphy is missing.",
    judge: Judge::Built,
};

pub static LIBRARY_MISSING: Check = Check {
    name: "library-missing",
    blocks: false,
    doc: "\
The model has plugin nodes, but their library was not loaded. `libtrtmend_plugins.so` is sought beside
the command and in `../lib`, and `--load` names any other.",
    judge: Judge::Built,
};
