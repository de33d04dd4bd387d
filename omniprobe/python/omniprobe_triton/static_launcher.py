"""Lets Inductor keep its static launcher, which is faster than Triton's, while instrumenting.

That launcher loads a cubin from where Triton's cache would have it. Later runs find the kernel in
Inductor's own cache and never reach Triton, so the notes are kept beside the cubin.
"""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

from . import notes
from .files import store
from .message import say


def move_binaries(folders: Any) -> None:
    """Under the user's `TRITON_CACHE_DIR`, it would find binaries that have no notes or clones."""

    def triton_cache_dir(device: int) -> str:
        return str(Path(folders.cache_dir(), "triton", str(device)))

    folders.triton_cache_dir = triton_cache_dir


def supply_cubins(heuristics: Any) -> None:
    """An AMD kernel stays with Triton's launcher, since its clones depend on the run's options."""
    result_class = getattr(heuristics, "StaticTritonCompileResult", None)
    if result_class is None:
        return
    original = result_class.can_statically_launch

    @functools.wraps(original)
    def can_statically_launch(kernel: Any, inductor_meta: Any, triton_meta: Any, *rest: Any) -> Any:
        try:
            if "cubin" in kernel.asm:
                cubin = Path(
                    heuristics.triton_cache_dir(triton_meta.get("device", 0)),
                    heuristics.triton_hash_to_path_key(kernel.hash),
                    f"{kernel.src.fn.__name__}.cubin",
                )
                notes.write_beside(kernel, cubin)
                store(cubin, kernel.kernel)
        except Exception as error:
            say(f"torch.compile's kernels go through Triton's slower launcher: {error}")
        return original(kernel, inductor_meta, triton_meta, *rest)

    result_class.can_statically_launch = staticmethod(can_statically_launch)


PATCHES = {
    "torch._inductor.runtime.cache_dir_utils": move_binaries,
    "torch._inductor.runtime.triton_heuristics": supply_cubins,
}
