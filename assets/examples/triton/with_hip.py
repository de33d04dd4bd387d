"""Runs the kernels on an AMD GPU, or on the software GPU, and checks them against NumPy.

omniprobe --emulate gfx942 -i -d 1 -a MemoryAnalysis -- python with_hip.py
"""

import sys

import numpy as np
import triton
from plain_hip import Array

# isort: split
# Some versions of the autotuner look for the driver as soon as a kernel is defined.
from kernels import add, matmul, softmax

random = np.random.default_rng(0)


def check_add() -> bool:
    count = 2_500
    x, y = random.random((2, count), dtype=np.float32)
    out = Array(np.zeros_like(x))
    add[(triton.cdiv(count, 1024),)](Array(x), Array(y), out, count, BLOCK=1024)
    return bool(np.array_equal(out.numpy(), x + y))


def check_softmax() -> bool:
    rows, columns = 8, 781
    x = random.standard_normal((rows, columns), dtype=np.float32)
    out = Array(np.zeros_like(x))
    softmax[(rows,)](Array(x), out, columns, BLOCK=triton.next_power_of_2(columns))
    return bool(np.allclose(out.numpy(), np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)))


def check_matmul() -> bool:
    size = 128
    a, b = random.standard_normal((2, size, size)).astype(np.float16)
    c = Array(np.zeros_like(a))

    def grid(blocks: dict[str, int]) -> tuple[int, int]:
        return size // blocks["BLOCK_M"], size // blocks["BLOCK_N"]

    matmul[grid](Array(a), Array(b), c, size, size, size)
    expected = a.astype(np.float32) @ b.astype(np.float32)
    return bool(np.allclose(c.numpy(), expected, rtol=1e-2, atol=1e-2))


if __name__ == "__main__":
    verdicts = {"add": check_add(), "softmax": check_softmax(), "matmul": check_matmul()}
    for name, right in verdicts.items():
        print(f"{name}: {'ok' if right else 'WRONG'}")
    sys.exit(not all(verdicts.values()))
