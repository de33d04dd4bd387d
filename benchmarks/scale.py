#!/usr/bin/env python3
"""Check that a run's cost grows with its job, at two sizes that are ten times apart.

The programs run on the software GPU. The exit status is 1 if a limit is exceeded.
"""

import argparse
import os
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parent.parent
EMULATE = ["--emulate", "gfx942"]
MEMORY_ANALYSIS = ["-i", "-a", "MemoryAnalysis"]


class Cost(NamedTuple):
    """The seconds that a whole run took."""

    wall: float
    cpu: float


class Figure(NamedTuple):
    """All the runs of one measurement."""

    values: list[float]

    @property
    def median(self) -> float:
        """The figure that is held against a limit."""
        return statistics.median(self.values)

    def __str__(self) -> str:
        return f"{self.median:.2f} ({min(self.values):.2f} to {max(self.values):.2f})"


def many_kernels(count: int) -> str:
    """Write a program that launches each of so many different kernels once."""
    kernels = [
        f"__global__ void k{i}(float *p) {{ __shared__ float t[2048];\n"
        f"  t[threadIdx.x * 32] = p[threadIdx.x * {2 + i % 30}]; __syncthreads();\n"
        f"  p[threadIdx.x] = t[threadIdx.x] + {i}; }}"
        for i in range(count)
    ]
    names = ", ".join(f"k{i}" for i in range(count))
    main = """int main() {
      float *p;
      if (hipMalloc(&p, 1 << 20) != hipSuccess) return 1;
      void *arguments[] = {&p};
      for (auto k : all) if (hipLaunchKernel((void *)k, 1, 64, arguments, 0, 0)) return 1;
      return hipDeviceSynchronize();
    }"""
    table = f"void (*all[])(float *) = {{{names}}};"
    return "\n".join(["#include <hip/hip_runtime.h>", *kernels, table, main])


class Scale:
    """Builds and runs the programs, and prints each figure beside its limit."""

    def __init__(self, binary: Path, folder: Path, repeats: int) -> None:
        self.binary, self.folder, self.repeats, self.missed = str(binary), folder, repeats, False
        self.table = ["-l", str(folder / "table.csv")]
        self.program = self.build(REPOSITORY / "benchmarks/scale.hip", "plain")

    def build(self, source: Path, name: str, *, clones: bool = False) -> str:
        """Compile a HIP program with line tables."""
        program = str(self.folder / name)
        wrapper = '"$0" cc --' if clones else ""
        script = f'source scripts/hip-env && {wrapper} "$HIP_CXX" "${{HIP_FLAGS[@]}}" "$@"'
        flags = ["-gline-tables-only", "--offload-arch=gfx942", str(source), "-o", program]
        subprocess.run(["bash", "-c", script, self.binary, *flags], cwd=REPOSITORY, check=True)
        return program

    def judge(self, figure: str, met: bool) -> None:
        """Print one line."""
        print(f"{'met   ' if met else 'MISSED'} {figure}", flush=True)
        self.missed |= not met

    def in_turns(self, *measures: Callable[[], float]) -> list[Figure]:
        """Take each measurement several times, so that a busy machine slows them alike."""
        rounds = [[measure() for measure in measures] for _ in range(self.repeats)]
        return [Figure(list(values)) for values in zip(*rounds, strict=True)]

    def cost(self, flags: list[str], *command: object) -> Cost:
        """Time the launcher, the daemon and the program together."""
        words = [self.binary, *EMULATE, *flags, *self.table, "--", *map(str, command)]
        start, before = time.perf_counter(), os.times()
        subprocess.run(words, capture_output=True, check=True)
        after = os.times()
        cpu = after.children_user + after.children_system
        return Cost(
            time.perf_counter() - start, cpu - before.children_user - before.children_system
        )

    def daemon_megabytes(self, flags: list[str], *arguments: object) -> float:
        """Find the daemon's peak memory. It is our own child here, so the system tells us that."""
        words = [self.binary, "daemon", *EMULATE, *flags]
        daemon = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert daemon.stdout is not None
        variables = shlex.split(os.read(daemon.stdout.fileno(), 1 << 16).decode())
        settings = [word for word in variables if word != "export"]
        subprocess.run(["env", *settings, self.program, *map(str, arguments)], check=True)
        daemon.send_signal(signal.SIGINT)
        _, status, usage = os.wait4(daemon.pid, 0)
        if status != 0:
            sys.exit(f"{shlex.join(words)} failed")
        return usage.ru_maxrss * 1024 / 1e6

    def allocations(self, count: int) -> None:
        """Each allocation is followed by a launch."""
        flags = [*MEMORY_ANALYSIS, *self.table]
        (peak,) = self.in_turns(lambda: self.daemon_megabytes(flags, "allocations", count))
        self.judge(f"{count} allocations: the daemon peaks at {peak} MB", peak.median < 100)

    def kernels(self, count: int) -> None:
        """Each kernel is launched once."""
        source = self.folder / "kernels.hip"
        source.write_text(many_kernels(count))
        program = self.build(source, "kernels")
        timed, analysed = self.in_turns(
            lambda: self.cost([], program).cpu, lambda: self.cost(MEMORY_ANALYSIS, program).cpu
        )
        self.judge(
            f"{count} kernels: {analysed} s of CPU, against {timed} s without -i",
            analysed.median <= 3 * timed.median + count / 1000,
        )

    def threads(self, count: int) -> None:
        """The same 4000 launches come from one thread, and from many."""
        one, many = self.in_turns(
            lambda: self.cost(MEMORY_ANALYSIS, self.program, "threads", 1, 4000).cpu,
            lambda: self.cost(MEMORY_ANALYSIS, self.program, "threads", count, 4000).cpu,
        )
        self.judge(
            f"{count} threads: {many} s of CPU, against {one} s for one",
            many.median <= 2 * one.median,
        )

    def pages(self, count: int) -> None:
        """Heatmap reports each float as a page."""

        def peak(name: str) -> float:
            flags = ["-i", "-a", "Heatmap", "--page-size", "4", "-l", str(self.folder / name)]
            return self.daemon_megabytes(flags, "pages", count)

        csv, json = self.in_turns(lambda: peak("pages.csv"), lambda: peak("pages.json"))
        self.judge(
            f"{count} pages: {json} MB for JSON, against {csv} MB for CSV",
            json.median <= 1.5 * csv.median,
        )

    def clones(self, rounds: int) -> None:
        """A kernel does nothing but read LDS with conflicts, which is the most work for probes."""
        cloned = self.build(REPOSITORY / "benchmarks/scale.hip", "cloned", clones=True)
        observed, probed = self.in_turns(
            lambda: self.cost(MEMORY_ANALYSIS, self.program, "conflicts", rounds).wall,
            lambda: self.cost(MEMORY_ANALYSIS, cloned, "conflicts", rounds).wall,
        )
        self.judge(
            f"{rounds} rounds: {probed} s with clones, against {observed} s observed",
            probed.median <= 4 * observed.median,
        )


SIZES = {
    "allocations": (Scale.allocations, 50_000),
    "kernels": (Scale.kernels, 6_000),
    "threads": (Scale.threads, 200),
    "pages": (Scale.pages, 1_024_000),
    "clones": (Scale.clones, 10_000),
}


def main() -> None:
    """Run the chosen measurements."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=REPOSITORY / "target/release/omniprobe")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=list(SIZES), default=list(SIZES))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scale = Scale(options.binary.resolve(), Path(folder), options.repeats)
        for name in options.only:
            measure, size = SIZES[name]
            measure(scale, size // 10)
            measure(scale, size)
    sys.exit(scale.missed)


if __name__ == "__main__":
    main()
