#!/usr/bin/env python3
"""Time the analyzers on streams of AMD's messages, against plain reads and writes.

Every time is the median of several runs, with the input in the page cache.
The exit status is 1 if a limit is exceeded.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parent.parent
CORES = sorted(os.sched_getaffinity(0))
BUFFER_BYTES = 256 << 10
MEMORY_LIMIT_MB = 200


class Cost(NamedTuple):
    """What one run took."""

    wall: float
    cpu: float
    megabytes: float = 0
    # Of several runs, the shortest and the longest by the chosen clock.
    spread: tuple[float, float] = (0, 0)


class Benchmark:
    """Runs things, and prints each figure beside its limit."""

    def __init__(self, binary: Path, folder: Path, repeats: int, clock: str) -> None:
        self.binary, self.folder, self.repeats, self.clock = binary, folder, repeats, clock
        self.missed = False

    def stream(self, pattern: str, messages: int) -> Path:
        """Write a synthetic stream."""
        path = self.folder / f"{pattern}-{messages}.bin"
        generator = REPOSITORY / "assets/streams/make_stream.py"
        subprocess.run([sys.executable, generator, pattern, str(messages), path], check=True)
        os.sync()
        return path

    def analyze(
        self, stream: Path, analyzer: str, output: Path, cores: int = 1, copies: int = 1
    ) -> Cost:
        """Run omniprobe on `cores`. Several copies of the stream reach it through a pipe."""
        if output.is_file():
            output.unlink()
        os.sched_setaffinity(0, CORES[:cores])
        source = stream if copies == 1 else Path("/dev/stdin")
        command = [
            str(self.binary),
            "analyze",
            "--from",
            "dh-comms",
            str(source),
            "-a",
            analyzer,
            "-l",
            str(output),
        ]
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
        assert process.stdin is not None and process.stderr is not None
        for _ in range(copies if copies > 1 else 0):
            with stream.open("rb") as file:
                shutil.copyfileobj(file, process.stdin)
        process.stdin.close()
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"{' '.join(command)} failed:\n{messages.decode()}")
        return Cost(
            time.perf_counter() - start,
            usage.ru_utime + usage.ru_stime,
            usage.ru_maxrss * 1024 / 1e6,
        )

    def median(self, run: Callable[[], Cost]) -> Cost:
        """The median times and the largest memory of several runs."""
        costs = [run() for _ in range(self.repeats)]
        times = [getattr(it, self.clock) for it in costs]
        return Cost(
            statistics.median(it.wall for it in costs),
            statistics.median(it.cpu for it in costs),
            max(it.megabytes for it in costs),
            (min(times), max(times)),
        )

    def check(self, what: str, figure: str, met: bool) -> None:
        """Print one result."""
        self.missed |= not met
        print(f"{'ok    ' if met else 'MISSED'} {what:<58} {figure}", flush=True)

    def compare(self, what: str, cost: Cost, plain: Cost, most: float) -> None:
        """Check a time against that of the plain operation."""
        ours, theirs = getattr(cost, self.clock), getattr(plain, self.clock)
        figure = f"{ours / theirs:.2f} times (at most {most}): {ours:.3f} s against {theirs:.3f} s"
        figure += f", from {cost.spread[0]:.3f} to {cost.spread[1]:.3f} s"
        self.check(what, figure, ours <= most * theirs)

    def check_memory(self, what: str, once: Cost, tenfold: Cost) -> None:
        """Check the peak memory for a stream and for ten times as much."""
        figure = f"{once.megabytes:.0f} MB, and {tenfold.megabytes:.0f} MB at ten times"
        figure += f" (under {MEMORY_LIMIT_MB})"
        self.check(
            f"{what}, peak memory", figure, max(once.megabytes, tenfold.megabytes) < MEMORY_LIMIT_MB
        )


def timed(work: Callable[[], None]) -> Cost:
    """Run `work` in this process, on one core."""
    os.sched_setaffinity(0, CORES[:1])
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return Cost(time.perf_counter() - wall, time.process_time() - cpu)


def plain_read(path: Path) -> Cost:
    """Read a file into one small buffer, and look at none of it."""
    buffer = bytearray(BUFFER_BYTES)

    def read() -> None:
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass

    return timed(read)


def plain_write(path: Path, size: int) -> Cost:
    """Write `size` bytes of the file's own text over again, as a new file."""
    with path.open("rb") as file:
        buffer = file.read(BUFFER_BYTES)
    path.unlink()

    def write() -> None:
        with path.open("wb", buffering=0) as file:
            for start in range(0, size, len(buffer)):
                file.write(buffer[: size - start])

    return timed(write)


def accesses(bench: Benchmark, messages: int) -> None:
    """MemoryAnalysis and Heatmap: time on one core and on two, and memory."""
    stream = bench.stream("mixed", messages)
    plain = bench.median(lambda: plain_read(stream))

    def measure(analyzer: str, ending: str) -> None:
        what, output = f"{analyzer} as {ending}", bench.folder / f"out.{ending}"
        one = bench.median(lambda: bench.analyze(stream, analyzer, output))
        bench.compare(f"{what}, against a plain read", one, plain, 8)
        two = bench.median(lambda: bench.analyze(stream, analyzer, output, cores=2))
        bench.check(
            f"{what}, two cores",
            f"{one.wall / two.wall:.2f} times one (at least 1.7)",
            one.wall >= 1.7 * two.wall,
        )
        bench.check_memory(what, two, bench.analyze(stream, analyzer, output, cores=2, copies=10))

    measure("MemoryAnalysis", "txt")
    measure("Heatmap", "csv")
    measure("Heatmap", "png")
    stream.unlink()


def log(bench: Benchmark, messages: int) -> None:
    """AddressLogger: the time to write CSV, and the memory for CSV and Parquet."""
    stream, output = bench.stream("mixed", messages), bench.folder / "log.csv"
    cost = bench.median(lambda: bench.analyze(stream, "AddressLogger", output))
    size = output.stat().st_size
    bench.compare(
        "AddressLogger as csv, against a plain write",
        cost,
        bench.median(lambda: plain_write(output, size)),
        3,
    )
    output.unlink()
    for ending in ("csv", "parquet"):
        sink = bench.folder / f"discarded.{ending}"
        sink.symlink_to(os.devnull)
        once, tenfold = (
            bench.analyze(stream, "AddressLogger", sink, cores=2, copies=copies)
            for copies in (1, 10)
        )
        bench.check_memory(f"AddressLogger as {ending}", once, tenfold)


def blocks(bench: Benchmark, messages: int) -> None:
    """BasicBlockAnalysis: time on one core, and memory."""
    stream, output = bench.stream("blocks", messages), bench.folder / "blocks.csv"
    cost = bench.median(lambda: bench.analyze(stream, "BasicBlockAnalysis", output))
    bench.compare(
        "BasicBlockAnalysis, against a plain read",
        cost,
        bench.median(lambda: plain_read(stream)),
        16,
    )
    bench.check_memory(
        "BasicBlockAnalysis",
        cost,
        bench.analyze(stream, "BasicBlockAnalysis", output, cores=2, copies=10),
    )


def main() -> None:
    """Build omniprobe unless one is given, and run every benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--binary", type=Path, help="the omniprobe to measure [default: a fresh release build]"
    )
    parser.add_argument("--messages", type=int, default=3_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument(
        "--clock", choices=("wall", "cpu"), default="wall", help="cpu suits a busy machine"
    )
    args = parser.parse_args()
    if len(CORES) < 2:
        parser.error("this needs two cores")
    if args.binary is None:
        subprocess.run(
            ["cargo", "build", "--release", "-p", "omniprobe"], cwd=REPOSITORY, check=True
        )
    with tempfile.TemporaryDirectory(prefix="omniprobe-benchmark-") as folder:
        bench = Benchmark(
            args.binary or REPOSITORY / "target/release/omniprobe",
            Path(folder),
            args.repeats,
            args.clock,
        )
        accesses(bench, args.messages)
        log(bench, args.messages // 6)
        blocks(bench, args.messages)
    sys.exit(bench.missed)


if __name__ == "__main__":
    main()
