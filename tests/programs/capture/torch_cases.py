"""A cuBLAS product and an autotuned Triton kernel, on tensors of PyTorch's allocator."""

import torch
import triton
import triton.language as tl

CONFIGS = [triton.Config({"BLOCK": block}, num_warps=4) for block in (256, 1024)]


@triton.autotune(configs=CONFIGS, key=["count"])
@triton.jit
def halve(values, out, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + offsets, 0.5 * tl.load(values + offsets, mask=offsets < count), offsets < count)


torch.manual_seed(0)
# Each is larger than one mapping of an expandable segment, and their product is exact.
left, right = (torch.randint(0, 2, (4096, 4096)).half() for _ in range(2))
product = left.cuda() @ right.cuda()
halved, count = torch.empty_like(product), product.numel()
halve[lambda settings: (triton.cdiv(count, settings["BLOCK"]),)](product, halved, count)
expected = (left[:8].float() @ right.float()).half() * 0.5
print("right" if torch.equal(halved[:8].cpu(), expected) else "wrong")
