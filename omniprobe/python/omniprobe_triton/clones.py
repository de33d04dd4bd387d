"""Gives an AMD kernel a code object that holds its clones beside it."""

from __future__ import annotations

import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from . import cache, variables

REWRITER = os.environ.get("OMNIPROBE_TRITON_REWRITER", "omniprobe")
CLONES = os.environ.get("OMNIPROBE_TRITON_CLONES", "both")
KERNELS = variables.read("LOGDUR_FILTER")

RUN_CODEGEN = (
    "import sys; sys.path[:] = sys.argv[1:]; from omniprobe_triton.codegen import main; main()"
)


class Failure(Exception):
    """Its text says why a kernel gets no clones."""


def may_be_wanted(name: str) -> bool:
    """Saves compiling what `-k` leaves out, if its pattern means the same to Python."""
    if "(?" in KERNELS or not re.fullmatch(r"([\w|^$.*+?()]|\\[.dw])+", KERNELS, re.ASCII):
        return True
    # Python's search has no bound, so it gets only patterns that leave it few choices.
    if re.search(r"\)[*+?]", KERNELS) or sum(map(KERNELS.count, "*+?(")) > 2:
        return True
    try:
        return any(re.search(KERNELS, spelling) for spelling in (name, f"{name}.kd"))
    except re.error:
        return True


def add(kernel: Any) -> None:
    path = cache.entry(key(kernel)) / "instrumented.hsaco"
    # A machine that loses power can leave an empty file.
    if not path.exists() or not path.read_bytes().startswith(b"\x7fELF"):
        generate(kernel, path)
    kernel.kernel = kernel.asm["hsaco"] = path.read_bytes()


def key(kernel: Any) -> str:
    scope_file = variables.read("INSTRUMENTATION_SCOPE_FILE")
    # Any other build of omniprobe may make other clones.
    build = os.stat(REWRITER)
    parts = [
        kernel.kernel,
        os.fsencode(kernel.asm.get("llir", "")),
        os.fsencode(f"{build.st_size} {build.st_mtime_ns} {CLONES}"),
        os.fsencode(os.environ.get("INSTRUMENTATION_SCOPE", "")),
        Path(scope_file).read_bytes() if scope_file else b"",
    ]
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def generate(kernel: Any, path: Path) -> None:
    """LLVM ends the process when it dislikes its input, so it gets a process of its own."""
    if "llir" not in kernel.asm:
        raise Failure("it was not compiled from LLVM IR")
    metadata = kernel.metadata._asdict()
    rewrite = [REWRITER, "rewrite", "--target", metadata["target"].arch, "--clones", CLONES]
    job = {
        "ir": run("the rewriter", rewrite, kernel.asm["llir"]),
        "metadata": metadata,
        "assembly": kernel.asm["amdgcn"],
        "binary": kernel.kernel.hex(),
        "output": str(path),
    }
    search_path = [*map(str, sys.path), str(Path(__file__).parent.parent)]
    codegen = [sys.executable, "-c", RUN_CODEGEN, *search_path]
    run("Triton's code generator", codegen, json.dumps(job, default=vars))


def run(name: str, command: list[str], text: str) -> str:
    done = subprocess.run(command, input=os.fsencode(text), capture_output=True, check=False)
    if done.returncode != 0:
        lines = done.stderr.decode(errors="replace").strip().splitlines()
        errors = [line for line in lines if "error:" in line.lower()]
        cause = (errors[:1] or lines[-1:] or [f"exit status {done.returncode}"])[0]
        raise Failure(f"{name} failed: {cause.removeprefix('omniprobe: ')[:300]}")
    return os.fsdecode(done.stdout)
