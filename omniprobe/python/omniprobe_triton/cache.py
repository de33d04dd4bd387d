"""Gives Triton a cache of omniprobe's while instrumenting.

Besides clones, this keeps two things out of the user's cache: kernels compiled with other settings
than the user's, and autotuning results that were timed on clones.
"""

from __future__ import annotations

import contextvars
import hashlib
import os
import sys
from pathlib import Path
from typing import Any

from .message import say

# Set only while instrumenting.
DEFAULT = os.environ.get("OMNIPROBE_TRITON_CACHE")
CHOSEN = os.environ.get("OMNIPROBE_KERNEL_CACHE") or os.environ.get("LOGDUR_KERNEL_CACHE")

# Triton's key leaves out where the source is, so a copied script would get the first one's lines.
source_file = contextvars.ContextVar("source_file", default="")


def folder() -> Path:
    """Worked out each time, since a script may move its own cache whenever it likes."""
    assert DEFAULT is not None
    if not CHOSEN:
        return Path(DEFAULT)
    chosen = Path(CHOSEN).resolve()
    if any(chosen.is_relative_to(ordinary.resolve()) for ordinary in ordinary_caches()):
        say(f"{CHOSEN} is Triton's own cache, so instrumented kernels are kept in {DEFAULT}")
        return Path(DEFAULT)
    return chosen


def ordinary_caches() -> list[Path]:
    home = os.environ.get("TRITON_HOME") or os.path.expanduser("~")
    knobs = getattr(sys.modules.get("triton.knobs"), "cache", None)
    named = [os.environ.get("TRITON_CACHE_DIR"), getattr(knobs, "dir", None)]
    return [Path(home, ".triton", "cache"), *(Path(name) for name in named if name)]


def redirect(module: Any) -> None:
    """`module` is `triton.runtime.cache`, before anything has imported names from it."""

    def get_cache_manager(key: str) -> Any:
        # Its constructor would make a folder in the user's cache.
        manager = object.__new__(module.FileCacheManager)
        manager.key = hashlib.sha256(os.fsencode(key + source_file.get())).hexdigest()
        manager.cache_dir = str(entry(manager.key))
        manager.lock_path = os.path.join(manager.cache_dir, "lock")
        return manager

    module.get_cache_manager = get_cache_manager


def entry(key: str) -> Path:
    """A folder that exists."""
    assert DEFAULT is not None
    path = folder() / key
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        say(f"{path.parent} cannot be written ({error.strerror}), so kernels are kept in {DEFAULT}")
        path = Path(DEFAULT, key)
        path.mkdir(parents=True, exist_ok=True)
    return path
