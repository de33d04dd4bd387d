"""Where omniprobe enters Triton: `compile`, the loading of a binary, autotuners and the cache."""

from __future__ import annotations

import functools
import os
import sys
from types import ModuleType
from typing import Any

from . import autotuning, cache, clones, line_tables, notes, script, static_launcher
from .message import say

INSTRUMENTING = cache.DEFAULT is not None

# Settings that would withhold the lines or the IR, each with its knob.
WITHHOLDING = {
    "TRITON_DISABLE_LINE_INFO": "disable_line_info",
    "TRITON_STORE_BINARY_ONLY": "store_binary_only",
}


def patch(module: ModuleType) -> None:
    """Called as soon as `module` has run, so that all who import from it get the wrappers."""
    if module.__name__ == "triton.compiler.compiler":
        wrap_compile(module)
        wrap_loading(module.CompiledKernel)
    elif module.__name__ in autotuning.METHODS:
        autotuning.mark_trials(module)
    elif module.__name__ in line_tables.PATCHES:
        if line_tables.SOURCES:
            line_tables.PATCHES[module.__name__](module)
    elif module.__name__ in static_launcher.PATCHES:
        if INSTRUMENTING:
            static_launcher.PATCHES[module.__name__](module)
    elif INSTRUMENTING:
        cache.redirect(module)


def wrap_compile(compiler: Any) -> None:
    original = compiler.compile

    @functools.wraps(original)
    def compile(src: Any, *args: Any, **kwargs: Any) -> Any:
        if INSTRUMENTING:
            keep_lines_and_ir()
        outer = cache.source_file.set(source_file(src))
        try:
            kernel = original(src, *args, **kwargs)
        finally:
            cache.source_file.reset(outer)
        if INSTRUMENTING and "hsaco" in kernel.asm and clones.may_be_wanted(kernel.name):
            instrument(kernel)
        describe(kernel)
        return kernel

    compiler.compile = compile


def wrap_loading(kernel_class: Any) -> None:
    """Two configurations can give one binary, so its notes are written again as it is loaded."""
    original = kernel_class._init_handles

    @functools.wraps(original)
    def init_handles(kernel: Any) -> Any:
        if kernel.module is None:
            describe(kernel)
        return original(kernel)

    kernel_class._init_handles = init_handles


def keep_lines_and_ir() -> None:
    knobs = getattr(sys.modules.get("triton.knobs"), "compilation", None)
    for variable, knob in WITHHOLDING.items():
        os.environ.pop(variable, None)
        getattr(knobs, "__dict__", {}).pop(knob, None)


def source_file(source: Any) -> str:
    while hasattr(source, "fn"):
        source = source.fn
    return getattr(getattr(source, "__code__", None), "co_filename", "")


def instrument(kernel: Any) -> None:
    try:
        clones.add(kernel)
    except Exception as error:
        say(f"the Triton kernel {kernel.name} gets no probes, and runs as it is: {error}")


def describe(kernel: Any) -> None:
    try:
        notes.write(kernel, with_ptx=INSTRUMENTING)
        script.write(kernel)
    except Exception as error:
        say(f"a Triton kernel's configuration and PTX cannot be passed on: {error}")
