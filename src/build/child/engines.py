"""Parses and builds models with TensorRT 8 to 11, or with TensorRT-RTX."""

from __future__ import annotations

import ctypes
import math
from typing import Any, Callable

from installation import UsageError, gpu_capability, path

TURING = (7, 5)


class Engines:
    """Says through `tell` how far it has come, since TensorRT may end the process at any point."""

    def __init__(self, trt: Any, release: dict[str, str], tell: Callable[[str, Any], None]) -> None:
        class Logger(trt.ILogger):  # type: ignore[misc]
            def log(self, severity: Any, message: str) -> None:
                if int(severity) <= int(trt.ILogger.ERROR):
                    tell("logged", message)

        self.trt, self.tell, self.logger = trt, tell, Logger()
        self.is_rtx = release["product"] == "rtx"
        self.is_weakly_typed = not self.is_rtx and int(release["version"].split(".")[0]) < 10
        self.builder: Any = None
        self.libraries: set[str] = set()
        # The parser owns the weights of the last network.
        self.network: Any = None
        self.parser: Any = None

    def build(
        self,
        model: list[int],
        inputs: list[dict[str, Any]],
        libraries: list[list[int]],
        parse_only: bool,
        engine: list[int] | None,
    ) -> list[str] | None:
        """Gives `None` if all went well, else the errors that TensorRT has not logged."""
        self.prepare(libraries)
        self.tell("stage", "parse")
        self.network = self.builder.create_network(self._network_flags())
        self.parser = self.trt.OnnxParser(self.network, self.logger)
        if not self.parser.parse_from_file(path(model)):
            return [str(self.parser.get_error(it)) for it in range(self.parser.num_errors)]
        if parse_only:
            return None
        self.tell("stage", "build")
        try:
            built = self.builder.build_serialized_network(self.network, self._config(inputs))
        except (RuntimeError, ValueError) as error:
            return [str(error)]
        if built is None:
            return []
        if engine is not None:
            try:
                with open(path(engine), "wb") as file:
                    file.write(built)
            except OSError as error:
                raise UsageError(f"cannot write {path(engine)}: {error.strerror}") from error
        return None

    def output_shapes(self, inputs: list[list[int]] | None) -> dict[str, list[int]]:
        """Those of the last network, with -1 where dynamic, once its inputs have these shapes."""
        for position, shape in enumerate(inputs or []):
            self.network.get_input(position).shape = shape
        outputs = map(self.network.get_output, range(self.network.num_outputs))
        shapes = {}
        for tensor in outputs:
            try:
                shapes[tensor.name] = list(tensor.shape)
            except (RuntimeError, ValueError):
                continue  # TensorRT's own shape has no rank if it finds the inputs' impossible.
        return shapes

    def prepare(self, libraries: list[list[int]]) -> None:
        """Makes the builder and loads plugins, unless that has been done."""
        if self.builder is None:
            self.builder = self.trt.Builder(self.logger)
            # The parser makes RoiAlign and others from NVIDIA's plugins, but does not load them.
            if not self.is_rtx:
                self.trt.init_libnvinfer_plugins(self.logger, "")
        for library in map(path, libraries):
            self._load(library)

    def _load(self, library: str) -> None:
        if library in self.libraries:
            return
        self.libraries.add(library)
        try:
            # Some libraries register themselves now. The others wait to be asked.
            loaded = ctypes.CDLL(library)
        except OSError as error:
            raise UsageError(f"cannot load a plugin library: {error}") from error
        registry = self.trt.get_plugin_registry()
        if hasattr(loaded, "setLoggerFinder") and hasattr(registry, "load_library"):
            registry.load_library(library)

    def _network_flags(self) -> int:
        flags = self.trt.NetworkDefinitionCreationFlag
        if self.is_weakly_typed:
            return 1 << int(flags.EXPLICIT_BATCH)
        # The engine computes in the file's types, as TensorRT 11 and TensorRT-RTX always do.
        return 1 << int(flags.STRONGLY_TYPED) if hasattr(flags, "STRONGLY_TYPED") else 0

    def _config(self, inputs: list[dict[str, Any]]) -> Any:
        config = self.builder.create_builder_config()
        self._add_profile(config, inputs)
        if self.is_weakly_typed:
            self._allow_types_in_use(config)
        # By default, TensorRT-RTX builds for Ampere and later.
        if self.is_rtx and gpu_capability() == TURING:
            config.num_compute_capabilities = 1
            config.set_compute_capability(self.trt.ComputeCapability.SM75, 0)
        return config

    def _add_profile(self, config: Any, inputs: list[dict[str, Any]]) -> None:
        profile, is_needed = self.builder.create_optimization_profile(), False
        # By position, since the parser renames an input that a Loop's body shadows.
        for position, given in enumerate(inputs[: self.network.num_inputs]):
            tensor = self.network.get_input(position)
            if tensor.is_shape_tensor and given["element"] in ("int32", "int64"):
                if given["values"] is None:
                    self.tell("guessed", given["name"])
                ones = [[1] * math.prod(shape) for shape in given["shapes"]]
                profile.set_shape_input(tensor.name, *(given["values"] or ones))
                is_needed = True
            elif -1 in tuple(tensor.shape):
                profile.set_shape(tensor.name, *given["shapes"])
                is_needed = True
        if is_needed:
            config.add_optimization_profile(profile)

    def _allow_types_in_use(self, config: Any) -> None:
        trt = self.trt
        layers = [self.network.get_layer(it) for it in range(self.network.num_layers)]
        if any(it.type in (trt.LayerType.QUANTIZE, trt.LayerType.DEQUANTIZE) for it in layers):
            config.set_flag(trt.BuilderFlag.INT8)
        if any(
            it.get_output_type(at) == trt.float16 for it in layers for at in range(it.num_outputs)
        ):
            config.set_flag(trt.BuilderFlag.FP16)
            # That flag lets the builder narrow any layer.
            obey = getattr(trt.BuilderFlag, "OBEY_PRECISION_CONSTRAINTS", None)
            config.set_flag(trt.BuilderFlag.STRICT_TYPES if obey is None else obey)
            for layer in layers:
                ends = [*map(layer.get_input, range(layer.num_inputs)), layer.get_output(0)]
                types = {it.dtype for it in ends if it is not None} - {trt.int32}
                if types == {trt.float32} and layer.num_inputs:
                    layer.precision = trt.float32
