"""An autotuned kernel that Triton launches through CUDA's driver, with no PyTorch."""

import ctypes
import types
from collections.abc import Callable, Sequence

import numpy as np
import triton
import triton.language as tl

cuda = ctypes.CDLL("libcuda.so.1")
times = iter([2.0, 1.0])


class Array:
    """Triton asks only for `dtype` and `data_ptr`."""

    dtype = "float32"

    def __init__(self, count: int) -> None:
        self.pointer, self.bytes = ctypes.c_void_p(), ctypes.c_size_t(4 * count)
        assert cuda.cuMemAlloc_v2(ctypes.byref(self.pointer), self.bytes) == 0

    def data_ptr(self) -> int:
        return self.pointer.value or 0


def second_wins(launch: Callable[[], object], quantiles: Sequence[float]) -> list[float]:
    launch()
    return [next(times)] * len(quantiles)


@triton.jit
def thrice(value):
    return 3 * value


# Inductor's kernels call such helpers, and lie in modules of PyTorch's that cannot be imported.
helpers = types.ModuleType("torch._inductor.runtime.triton_helpers")
helpers.thrice, helpers.language, thrice.__module__ = thrice, tl, helpers.__name__

CONFIGS = [triton.Config({"BLOCK": 128}, num_warps=1), triton.Config({"BLOCK": 512}, num_warps=2)]


@triton.autotune(configs=CONFIGS, key=["count"], do_bench=second_wins)
@triton.jit
def triple(values, out, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    loaded = helpers.language.load(values + offsets, mask=offsets < count)
    tl.store(out + offsets, helpers.thrice(loaded), offsets < count)


triple.fn.__module__ = "torch._inductor.runtime.compile_tasks.c123"
triton.runtime.driver.active.set_current_device(0)
numbers, found = np.arange(2000, dtype=np.float32), np.zeros(2000, dtype=np.float32)
values, out = Array(2000), Array(2000)
assert cuda.cuMemcpyHtoD_v2(values.pointer, numbers.ctypes, values.bytes) == 0
triple[lambda settings: (triton.cdiv(2000, settings["BLOCK"]),)](values, out, 2000)
assert cuda.cuMemcpyDtoH_v2(found.ctypes, out.pointer, out.bytes) == 0
print("right" if np.array_equal(found, 3 * numbers) else "wrong")
