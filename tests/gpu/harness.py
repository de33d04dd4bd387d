"""Builds the CUDA programs, runs them under Omniprobe, and counts the checks that fail."""

import argparse
import contextlib
import csv
import os
import shutil
import signal
import statistics
import subprocess
import tempfile
import threading
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "assets/workloads"
PROGRAMS = ROOT / "tests/programs/cuda"
CAPTURED = ROOT / "tests/programs/capture"
TIME_LIMIT = float(os.environ.get("TIME_LIMIT", "180"))

USUAL = ["-arch=sm_90", "-lineinfo", "-O2"]
# Neither PTX nor the copy of it that -lineinfo leaves.
BARE = ["-gencode=arch=compute_90,code=sm_90", "-O2"]
BUILDS: dict[str, list[str | Path]] = {
    "patterns": [*USUAL, WORKLOADS / "patterns.cu"],
    "patterns-shared": [
        *USUAL,
        "-cudart=shared",
        "-default-stream=per-thread",
        WORKLOADS / "patterns.cu",
    ],
    "patterns-plain": [WORKLOADS / "patterns.cu"],
    "patterns-sass": [
        "-gencode=arch=compute_90,code=sm_90",
        "-lineinfo",
        WORKLOADS / "patterns.cu",
    ],
    "patterns-bare": [*BARE, WORKLOADS / "patterns.cu"],
    "accesses-bare": [*BARE, PROGRAMS / "accesses.cu"],
    "features-bare": [*BARE, PROGRAMS / "features.cu"],
    "overhead": [*USUAL, WORKLOADS / "overhead.cu"],
    "overhead-bare": [*BARE, WORKLOADS / "overhead.cu"],
    "costs": [*USUAL, WORKLOADS / "costs.cu"],
    "costs-bare": [*BARE, WORKLOADS / "costs.cu"],
    "more_costs": [*USUAL, WORKLOADS / "more_costs.cu"],
    "cub_sort": [*USUAL, WORKLOADS / "cub_sort.cu"],
    "copies": [*USUAL, PROGRAMS / "copies.cu"],
    "accesses": [*USUAL, PROGRAMS / "accesses.cu"],
    "features": [*USUAL, PROGRAMS / "features.cu"],
    "faults": [*USUAL, "-x", "cu", "-I", WORKLOADS, PROGRAMS.parent / "launcher/faults.hip"],
    "linked": [*USUAL, "-rdc=true", PROGRAMS / "linked_main.cu", PROGRAMS / "linked_library.cu"],
    "kernels.ptx": [*USUAL, "-ptx", PROGRAMS / "kernels.cu"],
    "driver_api": ["-cudart=none", PROGRAMS / "driver_api.c", "-lcuda"],
    "cuda_cases": ["-cudart=none", "-O2", CAPTURED / "cuda_cases.c", "-lcuda"],
    "cuda_cases.fatbin": [*USUAL, "-fatbin", CAPTURED / "cuda_cases.cu"],
    "cuda_cases.cubin": [*BARE, "-cubin", CAPTURED / "cuda_cases.cu"],
    "cuda_cases-unmanaged.fatbin": [*USUAL, "-fatbin", "-DUNMANAGED", CAPTURED / "cuda_cases.cu"],
    "cuda_cases-runtime": [*USUAL, CAPTURED / "cuda_cases.cu"],
    "cuda_cases-moved.ptx": [*USUAL, "-ptx", "-DFLAW=1", CAPTURED / "cuda_cases.cu"],
    "cuda_cases-flawed": [*USUAL, "-DFLAW=2", CAPTURED / "cuda_cases.cu"],
}


class Totals(NamedTuple):
    """A dispatch's sectors and bank conflicts."""

    needed: int
    used: int
    conflicts: int


@dataclass
class Analysis:
    """One run under Omniprobe, with the rows of its table."""

    status: int
    output: str
    rows: list[dict[str, str]]

    def executions(self) -> int:
        return sum(int(row["executions"] or 0) for row in self.rows)

    def sites(self) -> list[list[str]]:
        """The rows, from the kernel to the conflicts."""
        return sorted(list(row.values())[:12] for row in self.rows)

    def kernels(self) -> list[tuple[str, Totals]]:
        """Each dispatch's kernel and totals, in the order of their launches."""
        return [kernel for _, kernel in sorted(self.dispatches().items())]

    def dispatches(self) -> dict[int, tuple[str, Totals]]:
        """The same, by the dispatches' numbers."""
        dispatches: dict[int, list[dict[str, str]]] = {}
        # A row without executions only tells of something that was left out.
        for row in filter(lambda row: row["executions"], self.rows):
            dispatches.setdefault(int(row["dispatch"]), []).append(row)
        columns = ["lines_needed", "lines_used", "bank_conflicts"]
        return {
            number: (
                rows[0]["kernel"],
                Totals(*(sum(int(row[column] or 0) for row in rows) for column in columns)),
            )
            for number, rows in dispatches.items()
        }


def read_csv(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def spread(values: list[float]) -> str:
    """The median and the range."""
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


class Harness:
    """Runs commands in the folder that holds the built programs."""

    def __init__(self, omniprobe: Path, folder: Path) -> None:
        self.omniprobe, self.folder = str(omniprobe), folder
        self.results: list[bool] = []
        folder.mkdir(parents=True, exist_ok=True)

    def check(self, holds: bool, claim: str, evidence: str = "") -> None:
        self.results.append(holds)
        print(
            f"ok    {claim}\n" if holds else f"FAIL  {claim}\n{evidence[-2000:]}\n",
            end="",
            flush=True,
        )

    def start(self, command: list[str], **variables: str) -> "subprocess.Popen[str]":
        """Starts a process group, which is killed at the time limit so that no kernel can spin."""
        # The driver's own cache would make a cold run warm.
        environment = (
            os.environ
            | {"XDG_CACHE_HOME": str(self.folder / "cache"), "CUDA_CACHE_DISABLE": "1"}
            | variables
        )
        pipe, same = subprocess.PIPE, subprocess.STDOUT
        process = subprocess.Popen(
            command,
            cwd=self.folder,
            env=environment,
            stdin=pipe,
            stdout=pipe,
            stderr=same,
            text=True,
            process_group=0,
        )

        def kill() -> None:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)

        timer = threading.Timer(TIME_LIMIT, kill)
        timer.daemon = True
        timer.start()
        return process

    def run(self, command: list[str]) -> tuple[int, str]:
        process = self.start(command)
        output, _ = process.communicate()
        return process.returncode, output

    def build(self, names: Iterable[str] = BUILDS) -> None:
        def one(name: str) -> None:
            status, output = self.run(["nvcc", *map(str, BUILDS[name]), "-o", name])
            if status != 0:
                raise SystemExit(f"{name} does not build:\n{output}")

        with ThreadPoolExecutor() as pool:
            list(pool.map(one, [name for name in names if not (self.folder / name).exists()]))

    def command(
        self, table: Path, program: list[str], *flags: str, analyzer: str = "MemoryAnalysis"
    ) -> list[str]:
        """The command that analyses `program` into `table`."""
        return [self.omniprobe, "-i", "-a", analyzer, *flags, "-l", str(table), "--", *program]

    def analyze(
        self, program: list[str], *flags: str, analyzer: str = "MemoryAnalysis"
    ) -> Analysis:
        table = self.folder / f"{uuid.uuid4().hex}.csv"
        status, output = self.run(self.command(table, program, *flags, analyzer=analyzer))
        return Analysis(status, output, read_csv(table))


def argument_parser(description: str) -> argparse.ArgumentParser:
    """A parser with the flags that `opened` reads."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--omniprobe",
        type=Path,
        default=ROOT / "target/release/omniprobe",
        help="the binary to use, which may be built on another machine",
    )
    parser.add_argument(
        "--keep", type=Path, help="a folder for the programs and outputs, which later runs reuse"
    )
    return parser


@contextlib.contextmanager
def opened(parser: argparse.ArgumentParser, options: argparse.Namespace) -> Iterator[Harness]:
    """Checks that the tools are there, names the machine, and gives a harness."""
    if not os.access(options.omniprobe, os.X_OK):
        parser.error(f"{options.omniprobe} is not an executable; name one with --omniprobe")
    for tool in ["nvidia-smi", "nvcc", "ncu"]:
        if not shutil.which(tool):
            parser.error(f"{tool} is not on the PATH; this needs an NVIDIA GPU and CUDA's toolkit")
    with tempfile.TemporaryDirectory() as scratch:
        harness = Harness(options.omniprobe.resolve(), (options.keep or Path(scratch)).resolve())
        query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        print(f"{harness.run(query)[1].strip()}; {os.cpu_count()} host cores", flush=True)
        yield harness
