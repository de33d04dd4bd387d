"""Runs the kernels on a GPU and checks them against PyTorch.

    omniprobe -i -d 1 -a MemoryAnalysis -- python with_pytorch.py

With `--once`, each configuration of the matrix product runs once and nothing is tuned. That suits
profilers that replay every launch.
"""

import sys

import torch
import triton
from kernels import add, matmul, softmax


def check_add() -> bool:
    count = 98_437
    x, y = torch.rand(count, device="cuda"), torch.rand(count, device="cuda")
    out = torch.empty_like(x)
    add[(triton.cdiv(count, 1024),)](x, y, out, count, BLOCK=1024)
    return bool(torch.equal(out, x + y))


def check_softmax() -> bool:
    rows, columns = 256, 781
    x = torch.randn(rows, columns, device="cuda")
    out = torch.empty_like(x)
    softmax[(rows,)](x, out, columns, BLOCK=triton.next_power_of_2(columns))
    return bool(torch.allclose(out, torch.softmax(x, dim=1)))


def check_matmul() -> bool:
    size = 256
    a, b = (torch.randn(size, size, device="cuda", dtype=torch.float16) for _ in range(2))
    expected = a.float() @ b.float()

    def grid(blocks: dict[str, int]) -> tuple[int, int]:
        return size // blocks["BLOCK_M"], size // blocks["BLOCK_N"]

    def is_right(kernel: triton.KernelInterface, **settings: int) -> bool:
        c = torch.zeros_like(a)
        kernel[grid](a, b, c, size, size, size, **settings)
        return bool(torch.allclose(c.float(), expected, rtol=1e-2, atol=1e-2))

    if "--once" in sys.argv:
        return all(is_right(matmul.fn, **config.all_kwargs()) for config in matmul.configs)
    return is_right(matmul)


if __name__ == "__main__":
    torch.manual_seed(0)
    verdicts = {"add": check_add(), "softmax": check_softmax(), "matmul": check_matmul()}
    for name, right in verdicts.items():
        print(f"{name}: {'ok' if right else 'WRONG'}")
    sys.exit(not all(verdicts.values()))
