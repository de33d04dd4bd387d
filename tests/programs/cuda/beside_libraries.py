"""A tidy Triton kernel beside a wasteful one of PyTorch's. With `profile`, under torch.profiler."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def double(x, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + offsets, 2 * tl.load(x + offsets))


def work():
    square = torch.ones(512, 512, device="cuda")
    double[(256,)](square, BLOCK=1024)
    assert square.t().contiguous().sum().item() == 2 * 512 * 512


if "profile" in sys.argv:
    with torch.profiler.profile() as profiler:
        work()
    saw_kernels = any(event.device_type.name == "CUDA" for event in profiler.events())
    print(f"the profiler saw kernels: {saw_kernels}")
else:
    work()
