"""Parses and builds models with the real TensorRT-RTX, which needs no GPU for that."""

import multiprocessing
import signal
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import onnx

DYNAMIC, UNTOLD = -1, None
SECONDS_FOR_A_BUILD = 120


class RejectedError(Exception):
    pass


class ShapeError(AssertionError):
    pass


class Rtx:
    """Builds in a process of its own, since TensorRT may abort it."""

    def __enter__(self):
        self.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        return self

    def __exit__(self, *_):
        self.pool.shutdown()

    def build(self, path, feed, outputs, profile=None):
        """Builds for `feed` or `profile`. For `feed`, TensorRT must infer the shapes of `outputs`.

        It may leave a length open only if ONNX cannot tell it from the inputs' shapes either.
        """
        try:
            shapes = self.pool.submit(_build, str(path), feed, profile or {}).result()
        except BrokenProcessPool as error:
            self.__enter__()
            raise RejectedError("TensorRT ended its process") from error
        for name, expected in outputs.items():
            built, wanted = shapes[name], list(expected.shape)
            if DYNAMIC in built and len(built) == len(wanted):
                fixed = _axes_that_cannot_vary(path, feed, name)
                for axis, length in enumerate(built):
                    if length == DYNAMIC and axis not in fixed:
                        wanted[axis] = DYNAMIC
            if len(built) != len(wanted) or any(
                length not in (right, UNTOLD) for length, right in zip(built, wanted, strict=True)
            ):
                raise ShapeError(f"TensorRT gives {name} the shape {built}, not {expected.shape}")


def _axes_that_cannot_vary(path, feed, output):
    model = onnx.load(path)
    graph = model.graph
    # What the file declares may be true of one feed alone.
    del graph.value_info[:]
    for info in graph.output:
        info.type.tensor_type.ClearField("shape")
    for info in graph.input:
        if info.name in feed:
            tensor = info.type.tensor_type
            shape = feed[info.name].shape
            info.type.CopyFrom(onnx.helper.make_tensor_type_proto(tensor.elem_type, shape))
    inferred = onnx.shape_inference.infer_shapes(model, data_prop=True).graph.output
    [dims] = [it.type.tensor_type.shape.dim for it in inferred if it.name == output]
    return {axis for axis, dim in enumerate(dims) if dim.HasField("dim_value")}


def _build(path, feed, profile):
    # Some models make the builder loop forever. The signal ends the process. It counts
    # processor time, so that a busy machine changes no verdict.
    signal.setitimer(signal.ITIMER_PROF, SECONDS_FOR_A_BUILD)
    try:
        return _shapes_of_engine(path, feed, profile)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _shapes_of_engine(path, feed, profile):
    import tensorrt_rtx_libs  # noqa: F401, I001 (loads the libraries that the bindings need)
    import tensorrt_rtx_bindings as trt

    errors = []

    class Logger(trt.ILogger):
        def log(self, severity, message):
            if int(severity) <= int(trt.ILogger.ERROR):
                errors.append(message)

    logger = Logger()
    builder = trt.Builder(logger)
    network = builder.create_network(0)
    parser = trt.OnnxParser(network, logger)
    if not parser.parse_from_file(path):
        raise RejectedError(str(parser.get_error(0)))

    bounds = builder.create_optimization_profile()
    inputs = [
        (tensor, feed.get(tensor.name, list(feed.values())[position]))
        for position, tensor in enumerate(map(network.get_input, range(network.num_inputs)))
    ]
    for tensor, value in inputs:
        if tensor.is_shape_tensor and value.dtype.kind == "i":
            values = value.ravel().tolist()
            bounds.set_shape_input(tensor.name, values, values, values)
        elif DYNAMIC in tuple(tensor.shape):
            shapes = profile.get(tensor.name, dict.fromkeys(["min", "opt", "max"], value.shape))
            bounds.set_shape(tensor.name, shapes["min"], shapes["opt"], shapes["max"])
    config = builder.create_builder_config()
    config.add_optimization_profile(bounds)
    config.num_compute_capabilities = 1
    config.set_compute_capability(trt.ComputeCapability.SM89, 0)
    if builder.build_serialized_network(network, config) is None:
        raise RejectedError("\n".join(errors))

    def shapes():
        outputs = map(network.get_output, range(network.num_outputs))
        return {tensor.name: tuple(tensor.shape) for tensor in outputs}

    # Asking the engine for its shapes needs a GPU, but the network infers them anew on a change.
    general = shapes()
    for tensor, value in inputs:
        if DYNAMIC in tuple(tensor.shape):
            tensor.shape = value.shape
    try:
        return shapes()
    except RuntimeError:
        # A float input that decides a size is allowed only while its shape is dynamic.
        return {
            name: tuple(UNTOLD if it == DYNAMIC else it for it in shape)
            for name, shape in general.items()
        }
