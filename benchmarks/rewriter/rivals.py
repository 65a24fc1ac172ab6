"""Rivals that have no command of their own: `rivals.py NAME MODEL OUT`.

Each imports only what it needs, since that is part of its time.
"""

import sys


def infer_shapes(model: str, out: str) -> None:
    """What `fix` does to a model that needs no change."""
    import onnx.shape_inference

    onnx.shape_inference.infer_shapes_path(model, out, data_prop=True)


def fold_constants(model: str, out: str) -> None:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = out
    onnxruntime.InferenceSession(model, options)


if __name__ == "__main__":
    name, *files = sys.argv[1:]
    {"infer_shapes": infer_shapes, "fold_constants": fold_constants}[name](*files)
