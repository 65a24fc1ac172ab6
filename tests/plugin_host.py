"""Drives the C++ host, which takes a plugin through TensorRT's documented calls."""

import enum
import json
import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import numpy as np

from plugin_build import binaries, has_gpu

NAMESPACE = "trtmend"

# TensorRT's DataType and PluginFieldType.
DATA_TYPES = {"float32": 0, "float16": 1, "int8": 2, "int32": 3, "bool": 4, "uint8": 5, "int64": 8}
FIELD_TYPES = {"float32": 1, "int32": 5, "bytes8": 6, "int64": 10}
DTYPES = {code: np.dtype(name) for name, code in DATA_TYPES.items()}

Identities = list[list[str]]
"""Each creator's name, version and namespace."""


# 34 is CUDA_ERROR_STUB_LIBRARY.
STUB_DRIVER = "".join(
    f"int {name}() {{ return 34; }}"
    for name in ("cuInit", "cuCtxGetCurrent", "cuGetErrorName", "cuGetErrorString")
)


class Driver(enum.Enum):
    REAL = "the CUDA driver"
    EXECUTOR = "the PTX executor"
    CUDA_11 = "the PTX executor, without the one call of CUDA 12 that the library looks for"
    NONE = "no driver"
    STUB = "a stub like the CUDA toolkit's, which fails every call"

    @classmethod
    def best(cls) -> "Driver":
        return cls.REAL if has_gpu() else cls.EXECUTOR


class HostError(Exception):
    """A call failed, or logged an error."""

    def __init__(self, call: str | None, log: list[str]) -> None:
        super().__init__("\n".join([f"{call or 'no call'} failed", *log]))
        self.call = call
        self.log = log


class Field(NamedTuple):
    name: str
    type: int
    length: int
    data: bytes

    @classmethod
    def of(cls, name: str, value: Any) -> Self:
        """Types a Python value as TensorRT's ONNX parser would. An array keeps its own type."""
        if isinstance(value, bytes):
            array = np.frombuffer(value + b"\0", "S1")
        elif isinstance(value, np.ndarray):
            array = value
        else:
            array = np.asarray(value)
            array = array.astype(np.float32 if array.dtype.kind == "f" else np.int32)
        return cls(name, FIELD_TYPES[array.dtype.name], array.size, array.tobytes())


@dataclass
class Engine:
    """What building a network of one plugin found out."""

    outputs: list[tuple[np.dtype, list[int]]]
    """With -1 for a dynamic length."""
    formats: list[list[tuple[int, int]]]
    """Every supported (DataType, TensorFormat) of the inputs and outputs."""
    workspace: int
    state: list[Field]


@dataclass
class Execution:
    outputs: list[np.ndarray]
    counts: dict[str, int]
    """What the executor counted during `enqueue`. Empty on a GPU."""
    nanoseconds: list[int]
    """Of each timed launch."""

    @classmethod
    def of(
        cls, outputs: list[Any], before: dict[str, int], after: dict[str, int], times: list[int]
    ) -> Self:
        arrays = [
            np.frombuffer(bytearray.fromhex(data), DTYPES[code]).reshape(shape)
            for code, shape, data in outputs
        ]
        return cls(arrays, {name: after[name] - before[name] for name in after}, times)


class Host:
    """One process of the host. It holds one engine at a time."""

    def __init__(
        self, major: int | None = None, driver: Driver | None = None, wrapper: str | None = None
    ) -> None:
        """`wrapper` is a command to run the host under; by default, TRTMEND_HOST_WRAPPER."""
        self.driver = driver or Driver.best()
        self._drivers = tempfile.TemporaryDirectory()
        for name in ("libcuda.so", "libcuda.so.1"):
            if self.driver == Driver.EXECUTOR:
                Path(self._drivers.name, name).symlink_to(binaries().executor)
            elif self.driver == Driver.CUDA_11:
                older = binaries().executor.read_bytes().replace(b"cuCtxGetId", b"cuNotThere")
                Path(self._drivers.name, "older").write_bytes(older)
                Path(self._drivers.name, name).symlink_to("older")
            elif self.driver == Driver.NONE:
                # The loader gives up at an empty file, so this hides a real driver too.
                Path(self._drivers.name, name).touch()
            elif self.driver == Driver.STUB:
                compiler = os.environ.get("CC", "cc")
                build = [compiler, "-shared", "-xc", "-", "-o", f"{self._drivers.name}/{name}"]
                subprocess.run(build, input=STUB_DRIVER, text=True, check=True)
        search_path = filter(None, [self._drivers.name, os.environ.get("LD_LIBRARY_PATH")])
        command = shlex.split(wrapper or os.environ.get("TRTMEND_HOST_WRAPPER", ""))
        self._process = subprocess.Popen(
            [*command, binaries().hosts[major or max(binaries().hosts)]],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"LD_LIBRARY_PATH": os.pathsep.join(search_path)},
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()
        self._drivers.cleanup()
        if self._process.returncode:
            raise ChildProcessError(f"the host ended with status {self._process.returncode}")

    def load(self, library: Path | None = None, *, with_finder: bool = True) -> Identities:
        """Loads a library, by default ours. Without a logger finder, there is a global logger."""
        path = bytes(library or binaries().library)
        return cast(Identities, self._ask("load", int(with_finder), path))

    def load_into(
        self, tensorrt: Path, steps: list[str], library: Path | None = None
    ) -> Identities:
        """As `load`, but through the registry of a real TensorRT, which keeps earlier libraries."""
        path = bytes(library or binaries().library)
        return cast(Identities, self._ask("load-into", bytes(tensorrt), path, steps))

    def use_context(self, name: str = "main", device: int = 0) -> None:
        """Makes a CUDA context current, creating it on first use."""
        self._ask("use-context", name, device)

    def destroy_contexts(self) -> None:
        self._ask("destroy-contexts")

    def counters(self) -> dict[str, int]:
        return dict(self._ask("counters"))

    def build(
        self,
        name: str,
        version: str,
        attributes: Mapping[str, Any],
        largest: Sequence[np.ndarray],
        *,
        dynamic: bool = True,
    ) -> Engine:
        """Builds for inputs of these types and at most these shapes. This needs no driver.

        Another library's plugin is named as `namespace::Name`.
        """
        namespace, _, name = name.rpartition("::")
        fields = [Field.of(*item) for item in attributes.items()]
        inputs = [
            (DATA_TYPES[it.dtype.name], [-1] * it.ndim if dynamic else [*it.shape], [*it.shape])
            for it in largest
        ]
        outputs, formats, workspace, state = self._ask(
            "build", [name, version, namespace or NAMESPACE], fields, inputs
        )
        return Engine(
            [(DTYPES[code], shape) for code, _, shape in outputs],
            [[(code, layout) for code, layout, _ in tensors] for tensors in formats],
            workspace,
            [Field(key, code, size, bytes.fromhex(data)) for key, code, size, data in state],
        )

    def initialize(self) -> None:
        """Readies the builder's own plugin for `run`, as for timing it."""
        self._ask("initialize")

    def deserialize(self, state: list[Field]) -> None:
        """Readies a plugin made from `state` for `run`, as an execution context would."""
        self._ask("deserialize", state)

    def run(
        self,
        inputs: Sequence[np.ndarray],
        *,
        on_bare_thread: bool = False,
        unbacked: bool = False,
        captured_calls: int = 0,
        timed_launches: int = 0,
    ) -> Execution:
        """The options are those of RunOptions in host/src/engine.h."""
        arrays = [_array(it, unbacked) for it in inputs]
        options = (int(on_bare_thread), int(unbacked), captured_calls, timed_launches)
        return Execution.of(*self._ask("run", options, arrays))

    def run_clones(self, inputs: Sequence[np.ndarray], count: int) -> list[Execution]:
        """Runs in `count` execution contexts at once, each made on a thread of its own."""
        answers = self._ask("run-clones", count, [_array(it, False) for it in inputs])
        return [Execution.of(*answer) for answer in answers]

    def call(
        self, name: str, version: str, attributes: Mapping[str, Any], inputs: Sequence[np.ndarray]
    ) -> Execution:
        """The whole life of a plugin: build, serialize, deserialize and run."""
        self.deserialize(self.build(name, version, attributes, inputs).state)
        return self.run(inputs)

    def _ask(self, *request: object) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        print(*_words(request), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            raise ChildProcessError(f"the host died with status {self._process.wait()}")
        failed_call, result, log = json.loads(answer)
        if failed_call or log:
            raise HostError(failed_call, log)
        return result


def _array(array: np.ndarray, unbacked: bool) -> tuple[int, list[int], bytes]:
    return DATA_TYPES[array.dtype.name], [*array.shape], b"" if unbacked else array.tobytes()


def _words(value: object) -> Iterator[str]:
    """Spells a value for Request in host/src/protocol.h: a list is counted, a tuple is not."""
    if isinstance(value, list):
        yield str(len(value))
    if isinstance(value, list | tuple):
        for item in value:
            yield from _words(item)
    else:
        yield f"x{value.hex()}" if isinstance(value, bytes) else str(value)
