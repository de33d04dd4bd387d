"""Reads the variables that stand for omniprobe's flags."""

import os


def read(name: str) -> str:
    """Empty if it is not set. `env $(omniprobe -e)` does not take off the shell's quotes."""
    value = os.environ.get(name, "")
    is_quoted = len(value) > 1 and value[0] == value[-1] == "'"
    return value[1:-1].replace("'\\''", "'") if is_quoted else value
