"""Side files that give the preload a binary's configuration and its PTX."""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from .files import store

FOLDER = os.environ.get("OMNIPROBE_KERNEL_NOTES")

ALWAYS_NAMED = ("num_warps", "num_stages")
# Other options that autotuners vary, with the values that mean "not chosen".
NAMED_IF_CHOSEN = {
    "num_ctas": (1,),
    "maxnreg": (),
    "waves_per_eu": (0,),
    "matrix_instr_nonkdim": (0,),
    "kpack": (1,),
    "schedule_hint": ("none", ""),
}


def variant(kernel: Any) -> str:
    """Such as `BLOCK=128, num_warps=4, num_stages=2`."""
    settings = constexprs(kernel.src)
    options = kernel.metadata._asdict()
    settings.update((name, options[name]) for name in ALWAYS_NAMED if name in options)
    for name, defaults in NAMED_IF_CHOSEN.items():
        if options.get(name) not in (None, *defaults):
            settings[name] = options[name]
    return ", ".join(f"{name}={shown(value)}" for name, value in settings.items())


def constexprs(source: Any) -> dict[str, object]:
    """Those that the kernel declares. Triton also makes constants of arguments that equal 1."""
    found = {}
    for index, parameter in enumerate(getattr(getattr(source, "fn", None), "params", ())):
        # Each of these keys is some version's.
        for key in ((index,), index, parameter.name):
            if parameter.is_constexpr and key in source.constants:
                found[parameter.name] = source.constants[key]
    return found


def shown(value: object) -> str:
    """The same in every run, which the default text of a function or an object is not."""
    value = getattr(value, "value", value)
    if isinstance(value, (tuple, list)):
        return f"({', '.join(map(shown, value))})"
    text = str(getattr(value, "__name__", value))
    return type(value).__name__ if " at 0x" in text else text


def write(binary: bytes, variant: str, ptx: str | None) -> None:
    if FOLDER:
        # A lone surrogate, from a name that is not UTF-8, would make the file unreadable.
        text = json.dumps({"variant": variant, "ptx": ptx}, ensure_ascii=False)
        name = f"{hashlib.sha256(binary).hexdigest()}.json"
        store(Path(FOLDER, name), text.encode(errors="replace"))
