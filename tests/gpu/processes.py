"""Finds the daemon, and reads how much a process holds."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

# Memory counts as flat if it grows by less than this from a third of the way to the end.
FLAT_MB = 8


class Usage(NamedTuple):
    """What one process holds."""

    megabytes: float
    descriptors: int


def usage(pid: int) -> Usage:
    """Read a process's private memory and open descriptors."""
    fields = dict(
        line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
    )
    return Usage(int(fields["RssAnon"].split()[0]) / 1000, len(os.listdir(f"/proc/{pid}/fd")))


def daemon_of(launcher: int) -> int:
    """The process id of the daemon that a launcher of ours has started."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_child = f"\nPPid:\t{launcher}\n" in (process / "status").read_text()
            if is_child and b"\0daemon\0" in (process / "cmdline").read_bytes():
                return int(process.name)
    raise ProcessLookupError
