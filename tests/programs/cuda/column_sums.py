"""A kernel whose shared accesses are all inside tl.sum."""

import torch
import triton
import triton.language as tl


@triton.jit
def column_sums(table, out, WIDTH: tl.constexpr):
    columns = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]
    values = tl.load(table + columns + WIDTH * tl.arange(0, 8)[None, :])
    sums = tl.sum(values, 1)
    tl.store(out + columns, sums[:, None])


out = torch.empty(4096, device="cuda")
column_sums[(32,)](torch.ones(8, 4096, device="cuda"), out, 4096, num_warps=8)
print("column_sums: ok" if (out == 8).all() else "WRONG")
