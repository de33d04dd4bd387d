"""Flash attention's forward pass in Triton, with pointers rather than tensor descriptors.

Prints the wall time of the first launch, and the median of five more.
"""

import statistics
import time

import torch
import triton
import triton.language as tl

HEADS, TOKENS, WIDTH, ROWS = 128, 4096, 64, 128


@triton.jit  # type: ignore
def attention(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    tokens: int,
    scale: float,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    head = tl.program_id(1) * tokens * WIDTH
    columns = tl.arange(0, WIDTH)[None, :]
    own = head + (tl.program_id(0) * ROWS + tl.arange(0, ROWS))[:, None] * WIDTH + columns
    queries = tl.load(q + own)
    highest = tl.full([ROWS], float("-inf"), tl.float32)
    total = tl.zeros([ROWS], tl.float32)
    mixed = tl.zeros([ROWS, WIDTH], tl.float32)
    for start in range(0, tokens, STEP):
        others = head + (start + tl.arange(0, STEP))[:, None] * WIDTH + columns
        scores = tl.dot(queries, tl.trans(tl.load(k + others))) * scale
        new_highest = tl.maximum(highest, tl.max(scores, 1))
        weights = tl.exp(scores - new_highest[:, None])
        fading = tl.exp(highest - new_highest)
        total = total * fading + tl.sum(weights, 1)
        mixed = tl.dot(weights.to(tl.float16), tl.load(v + others), mixed * fading[:, None])
        highest = new_highest
    tl.store(out + own, (mixed / total[:, None]).to(tl.float16))


torch.manual_seed(0)
q, k, v, out = torch.randn(4, HEADS, TOKENS, WIDTH, device="cuda", dtype=torch.float16)


def launch() -> float:
    torch.cuda.synchronize()
    began = time.perf_counter()
    grid = (TOKENS // ROWS, HEADS)
    attention[grid](q, k, v, out, TOKENS, WIDTH**-0.5, WIDTH, ROWS, 64, num_warps=4, num_stages=3)
    torch.cuda.synchronize()
    return (time.perf_counter() - began) * 1e3


first, *later = (launch() for _ in range(6))
print(f"first attention,{first:.3f} ms\nattention,{statistics.median(later):.3f} ms")
expected = torch.softmax(q[0].float() @ k[0].float().T * WIDTH**-0.5, 1) @ v[0].float()
torch.testing.assert_close(out[0].float(), expected, atol=2e-3, rtol=0)
print("flash_attention: ok")
