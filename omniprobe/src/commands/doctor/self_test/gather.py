"""The self-test's Triton program. Usage: gather.py ELEMENTS LAUNCHES [HIP_LIBRARY]"""

import importlib.util
import os
import sys
from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl

STRIDE = 64
BLOCK = 256


def gather(source: tl.tensor, target: tl.tensor, STRIDE: tl.constexpr, BLOCK: tl.constexpr) -> None:
    """Each lane reads a cache line of its own."""
    indices = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + indices, tl.load(source + indices * STRIDE))


def counting_arrays() -> tuple[Callable[[int], Any], Callable[[Any], list[int]]]:
    """How to make an array of 0, 1, 2 and so on in device memory, and how to read one back."""
    if importlib.util.find_spec("torch"):
        import torch

        if torch.cuda.is_available():
            return (lambda size: torch.arange(size, dtype=torch.int32).cuda()), torch.Tensor.tolist
    os.environ.setdefault("TRITON_LIBHIP_PATH", sys.argv[3])
    import numpy
    import plain_hip

    return (
        lambda size: plain_hip.Array(numpy.arange(size, dtype=numpy.int32))
    ), lambda array: list(array.numpy())


def main() -> None:
    elements, launches = int(sys.argv[1]), int(sys.argv[2])
    make, read = counting_arrays()
    # With one element for each lane, the figures do not depend on how Triton joins accesses.
    waves = BLOCK // triton.runtime.driver.active.get_current_target().warp_size
    kernel, source = triton.jit(gather), make(elements * STRIDE)
    for _ in range(launches):
        target = make(elements)
        kernel[(elements // BLOCK,)](source, target, STRIDE, BLOCK, num_warps=waves)
        if read(target) != list(range(0, elements * STRIDE, STRIDE)):
            sys.exit("the result is wrong")


main()
