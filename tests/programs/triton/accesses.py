"""Kernels whose accesses are easy to count by hand. Each checks its result."""

import numpy as np
import triton
import triton.language as tl
from plain_hip import Array
from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@triton.jit
def every_third(x, out, STRIDE: tl.constexpr):
    lanes = tl.arange(0, 64)
    chosen = lanes % 3 == 0
    values = tl.load(x + lanes * STRIDE, mask=chosen)  # masked load
    tl.store(out + lanes, values, mask=chosen)  # masked store


@triton.jit(noinline=True)
def tally(counts, index):
    tl.atomic_add(counts + index, 1)  # called atomic


@triton.jit
def histogram(counts):
    lanes = tl.arange(0, 64)
    tl.atomic_add(counts + lanes * 2, 1, mask=lanes < 40)  # masked atomic
    tally(counts, 1)


@gluon.jit
def transpose(x, out, SWIZZLE: gl.constexpr):
    by_row: gl.constexpr = gl.BlockedLayout([1, 1], [1, 64], [1, 1], [1, 0])
    by_column: gl.constexpr = gl.BlockedLayout([1, 1], [64, 1], [1, 1], [0, 1])
    layout: gl.constexpr = gl.SwizzledSharedLayout(1, 1, SWIZZLE, [1, 0])
    rows = gl.arange(0, 64, gl.SliceLayout(1, by_row))[:, None]
    columns = gl.arange(0, 32, gl.SliceLayout(0, by_row))[None, :]
    tile = gl.allocate_shared_memory(gl.float32, [64, 32], layout)
    tile.store(gl.load(x + rows * 32 + columns))  # tile store
    turned = tile.load(by_column)  # tile load
    rows = gl.arange(0, 64, gl.SliceLayout(1, by_column))[:, None]
    columns = gl.arange(0, 32, gl.SliceLayout(0, by_column))[None, :]
    gl.store(out + columns * 64 + rows, turned)


@gluon.jit
def through_shared(x, out):
    blocked: gl.constexpr = gl.BlockedLayout([1], [64], [1], [0])
    lanes = gl.arange(0, 64, blocked)
    tile = gl.allocate_shared_memory(gl.float32, [64], gl.SwizzledSharedLayout(1, 1, 1, [0]))
    gl.amd.cdna4.async_copy.buffer_load_to_shared(tile, x, lanes * 8)  # asynchronous copy
    gl.amd.cdna4.async_copy.commit_group()
    gl.amd.cdna4.async_copy.wait_group(0)
    gl.store(out + lanes, tile.load(blocked))


values = np.arange(64 * 32, dtype=np.float32)

for stride, buffers in ((8, False), (32, True)):
    triton.knobs.amd.use_buffer_ops = buffers
    out = Array(np.zeros(64, np.float32))
    kernel = every_third[(1,)](Array(values), out, STRIDE=stride, num_warps=1)
    assert ("buffer_load" in kernel.asm["amdgcn"]) == buffers
    assert np.array_equal(out.numpy(), values[::stride][:64] * (np.arange(64) % 3 == 0))

counts = Array(np.zeros(128, np.int32))
histogram[(1,)](counts, num_warps=1)
assert np.flatnonzero(counts.numpy()).tolist() == [0, 1, *range(2, 80, 2)]

for swizzle in (1, 32):
    out = Array(np.zeros_like(values))
    transpose[(1,)](Array(values), out, SWIZZLE=swizzle, num_warps=1)
    assert np.array_equal(out.numpy(), values.reshape(64, 32).T.ravel())

out = Array(np.zeros(64, np.float32))
through_shared[(1,)](Array(values), out, num_warps=1)
assert np.array_equal(out.numpy(), values[:512:8])

# One name and one configuration, for other types and then for an array that is not aligned.
for dtype, skipped in ((np.float32, 0), (np.float64, 0), (np.float64, 1)):
    x, out = Array(values.astype(dtype)), Array(np.zeros(64, dtype))
    x.pointer.value += 8 * skipped
    every_third[(1,)](x, out, STRIDE=1, num_warps=1)
    assert out.numpy()[63] == 63 + skipped
print("accesses: ok")
