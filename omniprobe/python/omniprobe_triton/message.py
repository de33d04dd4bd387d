"""What the hook tells the user."""

import contextlib
import functools
import os


@functools.cache
def say(text: str) -> None:
    """Prints one line, once. It goes round `sys.stderr`, which belongs to the program."""
    line = "".join(letter if letter.isprintable() else " " for letter in text)
    with contextlib.suppress(OSError):
        os.write(2, f"omniprobe: {line}\n".encode())
