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

from . import variables
from .message import say

# Set only while instrumenting.
DEFAULT = os.environ.get("OMNIPROBE_TRITON_CACHE")
CHOSEN = variables.read("OMNIPROBE_KERNEL_CACHE") or variables.read("LOGDUR_KERNEL_CACHE")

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
    ordinary = module.get_cache_manager

    def instead(key: str, error: OSError) -> Any:
        """A full disk must not stop the program. No ordinary run asks for this key."""
        say(f"kernels cannot be kept ({error.strerror}); name a folder with free space with -c")
        return ordinary(key)

    class Manager(module.FileCacheManager):  # type: ignore[misc]
        def __init__(self, key: str) -> None:
            # Triton's constructor would make a folder in the user's cache.
            self.key = key
            self.cache_dir = str(entry(key))
            self.lock_path = os.path.join(self.cache_dir, "lock")

        def put(self, *args: Any, **kwargs: Any) -> Any:
            try:
                return super().put(*args, **kwargs)
            except OSError as error:
                return instead(self.key, error).put(*args, **kwargs)

    def get_cache_manager(key: str) -> Any:
        key = hashlib.sha256(os.fsencode(key + source_file.get())).hexdigest()
        try:
            return Manager(key)
        except OSError as error:
            return instead(key, error)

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
