"""Products of 8-bit and 4-bit floats with shared scales, which gfx950 has instructions for.

Triton chooses where each element and each scale lies, so this checks the interpreter's layouts.
"""

import sys
from typing import Any

import numpy as np
import triton
import triton.language as tl
from plain_hip import Array

DEPTH = 128
FP4 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6])
random = np.random.default_rng(0)


@triton.jit
def product(
    a, a_scales, b, b_scales, c, SIZE: tl.constexpr, B_TYPE: tl.constexpr, B_SHAPE: tl.constexpr
):
    """A has 8-bit floats of the E4M3 format. B's bytes are one row after another."""
    outer, depth, runs = tl.arange(0, SIZE), tl.arange(0, 128), tl.arange(0, 4)
    left = tl.load(a + outer[:, None] * 128 + depth[None, :])
    rows, columns = tl.arange(0, B_SHAPE[0]), tl.arange(0, B_SHAPE[1])
    right = tl.load(b + rows[:, None] * B_SHAPE[1] + columns[None, :])
    left_scales = tl.load(a_scales + outer[:, None] * 4 + runs[None, :])
    right_scales = tl.load(b_scales + outer[:, None] * 4 + runs[None, :])
    along_depth: tl.constexpr = B_SHAPE[1] == SIZE
    total = tl.dot_scaled(
        left, left_scales, "e4m3", right, right_scales, B_TYPE, rhs_k_pack=along_depth
    )
    tl.store(c + outer[:, None] * SIZE + outer[None, :], total)


def eight_bit_floats(shape: tuple[int, int], mantissa_bits: int, bias: int) -> tuple[Any, Any]:
    """Give the codes and the values of numbers from a half up to two, of either sign."""
    signs, exponents = random.integers(2, size=(2, *shape))
    mantissas = random.integers(1 << mantissa_bits, size=shape)
    codes = signs << 7 | (bias - exponents) << mantissa_bits | mantissas
    return codes, (1 - 2 * signs) * (1 + mantissas / (1 << mantissa_bits)) / (1 + exponents)


def is_right(size: int, b_type: str, packed_axis: int) -> bool:
    a_codes, a = eight_bit_floats((size, DEPTH), 3, 7)
    b_codes, b = eight_bit_floats((DEPTH, size), 2, 15)
    if b_type == "e2m1":
        nibbles = random.integers(16, size=(DEPTH, size))
        pairs = np.moveaxis(nibbles, packed_axis, 0)
        b_codes, b = np.moveaxis(pairs[0::2] | pairs[1::2] << 4, 0, packed_axis), FP4[nibbles]
    a_scales, b_scales = random.integers(126, 130, size=(2, size, DEPTH // 32))
    inputs = [Array(codes.astype(np.uint8)) for codes in (a_codes, a_scales, b_codes, b_scales)]
    c = Array(np.zeros((size, size), np.float32))
    kernel = product[(1,)](*inputs, c, size, b_type, b_codes.shape, num_warps=2)
    words = kernel.asm["amdgcn"].split()
    print(*sorted({word for word in words if word.startswith(("v_mfma", "ds_read_b64_tr"))}))
    a_factors, b_factors = (2.0 ** (it - 127).repeat(32, axis=1) for it in (a_scales, b_scales))
    return bool(np.array_equal(c.numpy(), (a * a_factors) @ (b * b_factors.T)))


cases = [(16, "e5m2", 0), (32, "e2m1", 0), (64, "e2m1", 1)]
wrong = [case for case in cases if not is_right(*case)]
print(f"scaled products: {wrong or 'ok'}")
sys.exit(bool(wrong))
