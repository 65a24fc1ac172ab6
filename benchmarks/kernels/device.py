"""The few calls of the CUDA driver, real or the executor, that the baselines need."""

import ctypes
import json
import math
from collections.abc import Sequence
from ctypes import byref, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from plugin_build import binaries
from plugin_host import Driver


@dataclass(frozen=True)
class Buffer:
    address: c_void_p
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


class Device:
    """The first device's primary context, which PyTorch shares, with one stream and one module."""

    def __init__(self, driver: Driver, ptx: bytes) -> None:
        library = "libcuda.so.1" if driver == Driver.REAL else str(binaries().executor)
        self._driver = ctypes.CDLL(library)
        context, self._module, self.stream = c_void_p(), c_void_p(), c_void_p()
        self._buffers: list[Buffer] = []
        self._call("cuInit", 0)
        self._call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self._call("cuCtxSetCurrent", context)
        self._call("cuStreamCreate", byref(self.stream), 0)
        self._call("cuModuleLoadData", byref(self._module), ptx)

    def allocate(self, shape: Sequence[int], dtype: DTypeLike = np.float32) -> Buffer:
        buffer = Buffer(c_void_p(), tuple(shape), np.dtype(dtype))
        self._call("cuMemAlloc_v2", byref(buffer.address), c_size_t(buffer.nbytes))
        self._buffers.append(buffer)
        return buffer

    def free_all(self) -> None:
        while self._buffers:
            self._call("cuMemFree_v2", self._buffers.pop().address)

    def upload(self, array: np.ndarray) -> Buffer:
        buffer = self.allocate(array.shape, array.dtype)
        self._call("cuMemcpyHtoD_v2", buffer.address, array.tobytes(), c_size_t(array.nbytes))
        return buffer

    def download(self, buffer: Buffer) -> np.ndarray:
        array = np.empty(buffer.shape, buffer.dtype)
        self._call("cuMemcpyDtoH_v2", array.ctypes, buffer.address, c_size_t(array.nbytes))
        return array

    def fill(self, buffer: Buffer, value: float = 0) -> None:
        """The elements must have 32 bits."""
        word = int(np.array(value, buffer.dtype).view(np.int32))
        self._call("cuMemsetD32Async", buffer.address, word, c_size_t(buffer.size), self.stream)

    def launch(self, kernel: str, blocks: Sequence[int], threads: int, *arguments: Any) -> None:
        """A buffer is passed as its address, and a number or a list of them with 32 bits each."""
        function = c_void_p()
        self._call("cuModuleGetFunction", byref(function), self._module, kernel.encode())
        values = [_argument(it) for it in arguments]
        pointers = (c_void_p * len(values))(*(it.ctypes.data for it in values))
        grid = [*blocks, 1, 1][:3]
        self._call("cuLaunchKernel", function, *grid, threads, 1, 1, 0, self.stream, pointers, None)

    def counters(self) -> dict[str, int]:
        """The executor's totals."""
        text = ctypes.create_string_buffer(4096)
        self._driver.ptxExecutorCounters(text, c_size_t(len(text)))
        return dict(json.loads(text.value))

    def _call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self._driver, name)(*arguments):
            raise RuntimeError(f"{name} failed with status {status}")


def _argument(value: Any) -> np.ndarray:
    if isinstance(value, Buffer):
        return np.array(value.address.value, np.uint64)
    return np.array(value, np.float32 if np.asarray(value).dtype.kind == "f" else np.int32)
