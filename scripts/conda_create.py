"""Create an environment from conda-forge on a machine with no conda client.

Usage: conda_create.py PREFIX CACHE SPEC...
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def create(prefix: Path, cache: Path, specs: list[str]) -> None:
    """Solve `specs` for this machine and install them into `prefix`."""
    packages = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(packages, prefix, cache_dir=cache, show_progress=False)


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    # The library's threads can crash the interpreter's shutdown.
    os._exit(0)
