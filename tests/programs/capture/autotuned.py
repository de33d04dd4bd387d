"""An autotuned kernel whose decorator, body and helper refer to other names."""

import numpy as np
import triton
import triton.language as tl
from plain_hip import Array
from triton.language.extra import libdevice

CONFIGS = [
    triton.Config({"BLOCK": block, "ROUNDS": True}, num_warps=warps)
    for block, warps in [(128, 1), (512, 2)]
]
FACTOR = tl.constexpr(3.0)
LOWEST = tl.constexpr(float("-inf"))


@triton.jit
def scaled(x):
    return tl.maximum(x * FACTOR, LOWEST)


@triton.autotune(configs=CONFIGS, key=["count"], restore_value=["values"], cache_results=True)
@triton.heuristics({"KIND": lambda arguments: tl.float32})
@triton.jit
def scale(values, count, step, BLOCK: tl.constexpr, ROUNDS: tl.constexpr, KIND: tl.constexpr):
    offsets = (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)) * step
    result = scaled(tl.load(values + offsets, mask=offsets < count).to(KIND))
    if ROUNDS:
        result = libdevice.floor(result)
    tl.store(values + offsets, result, mask=offsets < count)


class Restorable(Array):
    """The autotuner puts the values back after each trial."""

    def clone(self):
        return self.numpy()

    def copy_(self, values):
        self.__init__(values)


numbers = np.arange(2000, dtype=np.float32) / 2
array = Restorable(numbers)
scale[lambda settings: (triton.cdiv(2000, settings["BLOCK"]),)](array, 2000, 1)
print("right" if np.array_equal(array.numpy(), np.floor(numbers * 3)) else "wrong")
print(scale.best_config.kwargs["BLOCK"], "timed" if hasattr(scale, "bench_time") else "cached")
