"""Builds and runs the CUDA programs for nvidia.py, and reads what the two profilers write."""

import contextlib
import csv
import os
import re
import signal
import subprocess
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
WORKLOADS = ROOT / "assets/workloads"
PROGRAMS = ROOT / "tests/programs/cuda"
METRICS = [
    "memory_l2_theoretical_sectors_global",
    "memory_l2_theoretical_sectors_global_ideal",
    "memory_l1_wavefronts_shared",
    "memory_l1_wavefronts_shared_ideal",
]
# Those metrics come from probes of Nsight Compute's own. These are the hardware's counters.
SECTOR_COUNTERS = [f"l1tex__t_sectors_pipe_lsu_mem_global_op_{op}.sum" for op in ["ld", "st"]]
PASS_COUNTERS = [f"l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{op}.sum" for op in ["ld", "st"]]
TIME_LIMIT = float(os.environ.get("TIME_LIMIT", "90"))

USUAL = ["-arch=sm_90", "-lineinfo", "-O2"]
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
    "overhead": [*USUAL, WORKLOADS / "overhead.cu"],
    "accesses": [*USUAL, PROGRAMS / "accesses.cu"],
    "features": [*USUAL, PROGRAMS / "features.cu"],
    "faults": [*USUAL, "-x", "cu", "-I", WORKLOADS, PROGRAMS.parent / "launcher/faults.hip"],
    "linked": [*USUAL, "-rdc=true", PROGRAMS / "linked_main.cu", PROGRAMS / "linked_library.cu"],
    "kernels.ptx": [*USUAL, "-ptx", PROGRAMS / "kernels.cu"],
    "driver_api": ["-cudart=none", PROGRAMS / "driver_api.c", "-lcuda"],
}


class Totals(NamedTuple):
    needed: int
    used: int
    conflicts: int


@dataclass
class Analysis:
    status: int
    output: str
    rows: list[dict[str, str]]

    def executions(self) -> int:
        return sum(int(row["executions"]) for row in self.rows)

    def sites(self) -> list[list[str]]:
        """The rows, from the kernel to the conflicts."""
        return sorted(list(row.values())[:12] for row in self.rows)

    def kernels(self) -> list[tuple[str, Totals]]:
        """Each dispatch's kernel and totals, in the order of their launches."""
        dispatches: dict[int, list[dict[str, str]]] = {}
        for row in self.rows:
            dispatches.setdefault(int(row["dispatch"]), []).append(row)
        columns = ["lines_needed", "lines_used", "bank_conflicts"]
        return [
            (
                rows[0]["kernel"],
                Totals(*(sum(int(row[column] or 0) for row in rows) for column in columns)),
            )
            for _, rows in sorted(dispatches.items())
        ]


def read_csv(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def parse_metrics(output: str, metrics: list[str]) -> list[tuple[str, list[int]]]:
    """Each kernel that Nsight Compute saw, with these of its metrics."""
    rows = csv.DictReader(line for line in output.splitlines() if line.startswith('"'))
    return [
        (row["Kernel Name"], [int(row[metric].replace(",", "")) for metric in metrics])
        for row in rows
        if row["ID"]
    ]


def parse_ncu(output: str) -> list[tuple[str, Totals]]:
    return [
        (name, Totals(needed, used, passes - ideal))
        for name, (used, needed, passes, ideal) in parse_metrics(output, METRICS)
    ]


def async_copy_excess(source_page: str) -> list[int]:
    """For each kernel, the excess wavefronts that Nsight Compute shows at its cp.async."""
    excess, header = [], []
    for cells in csv.reader(line for line in source_page.splitlines() if line.startswith('"')):
        if cells[0] == "Address":
            header = cells
            excess.append(0)
        elif "LDGSTS" in cells[1]:
            passes, ideal = (int(cells[header.index(metric)]) for metric in METRICS[2:])
            excess[-1] += passes - ideal
    return excess


def times(output: str) -> dict[str, float]:
    return {
        name: float(took)
        for name, took in re.findall(r"^([\w ]+),([\d.]+) ms$", output, re.MULTILINE)
    }


def daemon_of(launcher: int) -> int:
    """The process id of the daemon that a launcher of ours has started."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_child = f"\nPPid:\t{launcher}\n" in (process / "status").read_text()
            if is_child and b"\0daemon\0" in (process / "cmdline").read_bytes():
                return int(process.name)
    raise ProcessLookupError


class Bench:
    def __init__(self, omniprobe: Path, folder: Path) -> None:
        self.omniprobe, self.folder, self.failures = str(omniprobe), folder, 0
        folder.mkdir(parents=True, exist_ok=True)

    def check(self, holds: bool, claim: str, evidence: str = "") -> None:
        self.failures += not holds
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

    def build(self) -> None:
        def one(name: str) -> None:
            status, output = self.run(["nvcc", *map(str, BUILDS[name]), "-o", name])
            if status != 0:
                raise SystemExit(f"{name} does not build:\n{output}")

        with ThreadPoolExecutor() as pool:
            list(pool.map(one, [name for name in BUILDS if not (self.folder / name).exists()]))

    def ncu(self, program: list[str], metrics: list[str] = METRICS, page: str = "raw") -> str:
        flags = ["--clock-control", "none", "--metrics", ",".join(metrics), "--csv", "--page", page]
        return self.run(["ncu", *flags, "--print-units", "base", *program])[1]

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
