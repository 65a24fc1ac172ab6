"""Parses and builds models with the real TensorRT-RTX, which needs no GPU for that."""

import multiprocessing
import signal
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

SECONDS_FOR_A_BUILD = 120


class RejectedError(Exception):
    pass


class Rtx:
    """Builds in a process of its own, since TensorRT may abort it."""

    def __enter__(self):
        self.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        return self

    def __exit__(self, *_):
        self.pool.shutdown()

    def build(self, path, feed, outputs, profile=None):
        """Builds for `feed` or `profile`, and holds the engine to the shapes of `outputs`."""
        try:
            shapes = self.pool.submit(_build, str(path), feed, profile or {}).result()
        except BrokenProcessPool as error:
            self.__enter__()
            raise RejectedError("TensorRT ended its process") from error
        for name, expected in outputs.items():
            pairs = zip(shapes[name], expected.shape, strict=True)
            assert all(built in (-1, length) for built, length in pairs), (name, shapes[name])


def _build(path, feed, profile):
    # Some models make the builder loop forever. The signal ends the process.
    signal.alarm(SECONDS_FOR_A_BUILD)
    try:
        return _shapes_of_engine(path, feed, profile)
    finally:
        signal.alarm(0)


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
    for position in range(network.num_inputs):
        tensor = network.get_input(position)
        value = feed.get(tensor.name, list(feed.values())[position])
        if tensor.is_shape_tensor and value.dtype.kind == "i":
            values = value.ravel().tolist()
            bounds.set_shape_input(tensor.name, values, values, values)
        elif -1 in tuple(tensor.shape):
            shapes = profile.get(tensor.name, dict.fromkeys(["min", "opt", "max"], value.shape))
            bounds.set_shape(tensor.name, shapes["min"], shapes["opt"], shapes["max"])
    config = builder.create_builder_config()
    config.add_optimization_profile(bounds)
    config.num_compute_capabilities = 1
    config.set_compute_capability(trt.ComputeCapability.SM89, 0)
    if builder.build_serialized_network(network, config) is None:
        raise RejectedError("\n".join(errors))
    outputs = map(network.get_output, range(network.num_outputs))
    return {tensor.name: tuple(tensor.shape) for tensor in outputs}
