"""Compiles one kernel with no GPU, and prints what became of it as JSON.

The first argument is `hip` or `cuda`. The others are statements to run first, as a script might.
"""

import hashlib
import json
import os
import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def double(x, stride, BLOCK: tl.constexpr, KIND: tl.constexpr):
    at = x + tl.arange(0, BLOCK) * stride
    tl.store(at, tl.load(at).to(KIND) * 2)


def after_stage(name, change):
    """Installs a hook of the user's own, which changes what a stage gives."""

    def hook(backend=None, stages=None, *rest):
        if stages is None:
            return name, name
        earlier = stages[name]
        stages[name] = lambda source, metadata: change(earlier(source, metadata))

    triton.knobs.runtime.add_stages_inspection_hook = hook


for statement in sys.argv[2:]:
    exec(statement)

target = GPUTarget("hip", "gfx942", 64) if sys.argv[1] == "hip" else GPUTarget("cuda", 90, 32)
signature = {"x": "*fp32", "stride": "constexpr", "BLOCK": "constexpr", "KIND": "constexpr"}
constants = {"stride": 1, "BLOCK": 256, "KIND": tl.float16}
source = triton.compiler.ASTSource(double, signature, constants)
kernel = triton.compile(source, target=target, options={"num_warps": 2, "num_stages": 1})

folder = os.environ["OMNIPROBE_KERNEL_NOTES"]
notes = Path(folder, f"{hashlib.sha256(kernel.kernel).hexdigest()}.json")
result = {
    "cloned": b"__omniprobe_" in kernel.kernel,
    "ir": kernel.asm.get("llir"),
    "notes": json.loads(notes.read_text()) if notes.exists() else None,
    "notes_folder": folder,
}
print(json.dumps(result))
