"""Tells the preload when an autotuner is timing a candidate, so that it runs without probes."""

from __future__ import annotations

import ctypes
import functools
import threading
from types import ModuleType
from typing import Any

# In each module, the method through which every trial goes.
METHODS = {
    "triton.runtime.autotuner": "_bench",
    "torch._inductor.runtime.benchmarking": "benchmark_gpu",
}

this_thread = threading.local()


def mark_trials(module: ModuleType) -> None:
    # A child process may have inherited the hook without the preload.
    set_trial = getattr(ctypes.PyDLL(None), "omniprobe_set_trial", None)
    name = METHODS[module.__name__]
    for owner in list(vars(module).values()):
        is_own_class = isinstance(owner, type) and owner.__module__ == module.__name__
        if set_trial and is_own_class and name in vars(owner):
            setattr(owner, name, as_trial(getattr(owner, name), set_trial))


def as_trial(original: Any, set_trial: Any) -> Any:
    @functools.wraps(original)
    def trial(*args: Any, **kwargs: Any) -> Any:
        if getattr(this_thread, "is_in_trial", False):
            return original(*args, **kwargs)
        try:
            this_thread.is_in_trial = True
            set_trial(True)
            return original(*args, **kwargs)
        finally:
            set_trial(False)
            this_thread.is_in_trial = False

    return trial
