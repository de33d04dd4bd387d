"""Lets Triton launch kernels through HIP with no PyTorch: a driver, an array and a timer."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import triton
from triton.backends.amd import driver

hip = ctypes.CDLL(driver._get_path_to_hip_runtime_dylib())
TO_DEVICE, TO_HOST = 1, 2


def call(function: str, *arguments: object) -> None:
    if status := getattr(hip, function)(*arguments):
        raise RuntimeError(f"{function} failed with status {status}")


class Array:
    """A NumPy array's copy in device memory. Triton asks only for `dtype` and `data_ptr`."""

    def __init__(self, values: Any) -> None:
        self.host = np.array(values, order="C")
        self.dtype = str(self.host.dtype)
        self.pointer = ctypes.c_void_p()
        self.bytes = ctypes.c_size_t(self.host.nbytes)
        call("hipMalloc", ctypes.byref(self.pointer), self.bytes)
        call("hipMemcpy", self.pointer, self.host.ctypes, self.bytes, TO_DEVICE)

    def data_ptr(self) -> int:
        return self.pointer.value or 0

    def ptr_range(self) -> int:
        """Knowing that an array is under 2 GiB lets Triton use buffer instructions."""
        return self.bytes.value

    def numpy(self) -> Any:
        call("hipMemcpy", self.host.ctypes, self.pointer, self.bytes, TO_HOST)
        return self.host.copy()


def benchmark(launch: Callable[[], object], quantiles: Sequence[float]) -> list[float]:
    """Milliseconds for one launch, after one to warm up."""
    start, end, elapsed = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_float()
    call("hipEventCreate", ctypes.byref(start))
    call("hipEventCreate", ctypes.byref(end))
    launch()
    call("hipEventRecord", start, None)
    launch()
    call("hipEventRecord", end, None)
    call("hipEventSynchronize", end)
    call("hipEventElapsedTime", ctypes.byref(elapsed), start, end)
    return [elapsed.value for _ in quantiles]


class Driver(driver.HIPDriver):  # type: ignore[misc]
    """Triton's own driver, less what it takes from PyTorch."""

    def __init__(self) -> None:
        self.utils = driver.HIPUtils()
        self.launcher_cls = driver.HIPLauncher

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: int) -> int:
        return 0

    def get_benchmarker(self) -> object:
        return benchmark


triton.runtime.driver.set_active(Driver())
