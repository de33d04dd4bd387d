"""Has CuPy and numba compile with line tables, which also leave the PTX that a clone needs."""

from __future__ import annotations

import functools
import hashlib
from pathlib import Path
from typing import Any

from . import files, variables

SOURCES = variables.read("OMNIPROBE_JIT_SOURCES")


def in_cupy(compiler: Any) -> None:
    original = compiler._compile_with_cache_cuda

    @functools.wraps(original)
    def compile(source: str, options: tuple[str, ...], *args: Any, **kwargs: Any) -> Any:
        if not {"-G", "--device-debug", "-lineinfo", "--generate-line-info"} & set(options):
            options = (*options, "-lineinfo")
        return original(kept(source), options, *args, **kwargs)

    compiler._compile_with_cache_cuda = compile


def kept(source: str) -> str:
    """CuPy deletes the file that it compiles, so the lines are made to name a copy."""
    text = source.encode(errors="replace")
    path = Path(SOURCES) / f"cupy_{hashlib.sha256(text).hexdigest()[:12]}.cu"
    try:
        if not path.exists():
            files.store(path, text)
    except OSError:
        return source
    name = str(path).replace("\\", "\\\\").replace('"', '\\"')
    return f'#line 1 "{name}"\n{source}'


def in_numba(dispatcher: Any) -> None:
    original = dispatcher.CUDADispatcher.__init__

    @functools.wraps(original)
    def init(self: Any, py_func: Any, targetoptions: Any, *args: Any, **kwargs: Any) -> None:
        if not targetoptions.get("debug"):
            targetoptions = {**targetoptions, "lineinfo": True}
        original(self, py_func, targetoptions, *args, **kwargs)

    dispatcher.CUDADispatcher.__init__ = init


PATCHES = {"cupy.cuda.compiler": in_cupy, "numba.cuda.dispatcher": in_numba}
