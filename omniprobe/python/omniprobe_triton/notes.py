"""Side files that tell the preload what a binary does not say."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from . import variants
from .files import store

FOLDER = os.environ.get("OMNIPROBE_KERNEL_NOTES")


def write(kernel: Any, with_ptx: bool) -> None:
    if FOLDER:
        name = f"{hashlib.sha256(kernel.kernel).hexdigest()}.json"
        store(Path(FOLDER, name), encode(kernel, with_ptx))


def write_beside(kernel: Any, binary: Path) -> None:
    """For a file that the driver itself will read, in this run and in later ones."""
    store(binary.with_name(f"{binary.name}.omniprobe-notes"), encode(kernel, with_ptx=True))


def encode(kernel: Any, with_ptx: bool) -> bytes:
    # Kept on the kernel, which torch.compile sends between processes without its source.
    if "omniprobe_notes" not in vars(kernel):
        arguments = variants.argument_names(kernel.src)
        kernel.omniprobe_notes = {"variant": variants.name(kernel), "arguments": arguments}
    notes = {**kernel.omniprobe_notes, "ptx": kernel.asm.get("ptx") if with_ptx else None}
    # A lone surrogate, from a name that is not UTF-8, would make the file unreadable.
    return json.dumps(notes, ensure_ascii=False).encode(errors="replace")
