"""A process that turns IR with clones into a code object, using Triton's own back end."""

from __future__ import annotations

import json
import os
import re
import resource
import sys
from pathlib import Path
from typing import Any

from .files import store

CHANGED = "its machine code is not what its IR gives; a hook or an override has replaced it"


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    job = json.load(sys.stdin)
    metadata = job["metadata"]
    name = metadata["name"]
    backend, options = backend_for(metadata)

    assembly = backend.make_amdgcn(hide_clones(job["ir"], name), dict(metadata), options)
    if kernel_code(assembly, name) != kernel_code(job["assembly"], name):
        sys.exit(CHANGED)
    if backend.make_hsaco(job["assembly"], dict(metadata), options).hex() != job["binary"]:
        sys.exit(CHANGED)
    store(Path(job["output"]), backend.make_hsaco(assembly, dict(metadata), options))
    # Tearing down LLVM takes a while.
    os._exit(0)


def backend_for(metadata: dict[str, Any]) -> tuple[Any, Any]:
    from triton._C.libtriton import llvm
    from triton.backends.compiler import GPUTarget
    from triton.compiler.compiler import make_backend

    llvm.init_targets()
    backend = make_backend(GPUTarget(**metadata["target"]))
    options = backend.parse_options({})
    # The stored options have been checked and completed once already.
    vars(options).update((name, metadata[name]) for name in list(vars(options)) if name in metadata)
    return backend, options


def hide_clones(ir: str, original: str) -> str:
    """Triton insists on finding one kernel by a pattern, which a second space defeats."""
    others = rf"^define (?=amdgpu_kernel void @(?!{re.escape(original)}\())"
    return re.sub(others, "define  ", ir, flags=re.MULTILINE)


def kernel_code(assembly: str, name: str) -> list[str]:
    """A kernel's instructions and descriptor, less what depends on the rest of the module."""
    start = assembly.index(f"\n{name}:")
    code = assembly[start : assembly.index(".end_amdhsa_kernel", start)]
    lines = (line.partition(";")[0].strip() for line in code.splitlines())
    kept = (line for line in lines if line and not line.startswith((".loc", ".file", ".Ltmp")))
    return [re.sub(r"(\.L[A-Za-z_]+)\d+", r"\1", line) for line in kept]
