#!/usr/bin/env python3
"""Measure whole runs on the software GPU: traces, and time and memory over many dispatches.

With OMNIPROBE_TEST_ROCM=7 they run on ROCm 7. The exit status is 1 if a limit is exceeded.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/gpu"))
from processes import FLAT_MB, usage

REPOSITORY = Path(__file__).resolve().parent.parent
AMD_MESSAGE_BYTES = 832
SCREEN_LINES = 50
REPEATS = 3


def children(parent: int) -> list[int]:
    """List the processes that `parent` started, oldest first."""
    return [int(pid) for pid in Path(f"/proc/{parent}/task/{parent}/children").read_text().split()]


class Runs:
    """Runs the launches program, and prints each figure beside its limit."""

    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary, self.folder, self.missed = str(binary), folder, False
        self.program = str(folder / "launches")
        compile_command = 'source scripts/hip-env && "$0" cc -- "$HIP_CXX" "${HIP_FLAGS[@]}" "$@"'
        source = [
            "tests/programs/launcher/launches.hip",
            "-Iassets/workloads",
            "--offload-arch=gfx942",
        ]
        subprocess.run(
            ["bash", "-c", compile_command, binary, *source, "-o", self.program],
            cwd=REPOSITORY,
            check=True,
        )

    def judge(self, figure: str, met: bool) -> None:
        """Print one line."""
        print(f"{'met   ' if met else 'MISSED'} {figure}", flush=True)
        self.missed |= not met

    def live(self, flags: list[str], arguments: list[str]) -> list[str]:
        """Make the command for an instrumented run."""
        return [
            self.binary,
            "--emulate",
            "gfx942",
            "-i",
            "-a",
            "MemoryAnalysis",
            *flags,
            "--",
            self.program,
            *arguments,
        ]

    def traces(self) -> None:
        """Record a 1024 x 1024 transpose, in which 16384 waves make four accesses each."""
        trace = self.folder / "transpose.trace"
        subprocess.run(
            self.live(["--record", str(trace)], ["transpose"]), capture_output=True, check=True
        )
        each = trace.stat().st_size / (4 * 16384)
        self.judge(
            f"trace: {each:.2f} bytes an access, 1/{AMD_MESSAGE_BYTES / each:.0f} of AMD's",
            each <= AMD_MESSAGE_BYTES / 50,
        )

        seconds = []
        for command in (
            self.live([], ["transpose"]),
            [self.binary, "analyze", str(trace), "-a", "MemoryAnalysis"],
        ):
            start = time.perf_counter()
            subprocess.run(command, capture_output=True, check=True)
            seconds.append(time.perf_counter() - start)
        self.judge(
            f"analysing it: {seconds[1]:.3f} s, against {seconds[0]:.3f} s live",
            seconds[1] <= seconds[0],
        )

    def queued_launches(self, flags: list[str]) -> None:
        """Time unsynchronised launches at two sizes, which take turns."""
        seconds: dict[int, list[float]] = {10_000: [], 100_000: []}
        for launches in list(seconds) * REPEATS:
            command = [self.binary, "--emulate", "gfx942", *flags, "-l", "/dev/null", "--"]
            start = time.perf_counter()
            subprocess.run(
                [*command, self.program, "repeat", str(launches)], capture_output=True, check=True
            )
            seconds[launches].append(time.perf_counter() - start)
        figures = [
            f"{launches} launches in {statistics.median(times):.2f} s"
            f" ({min(times):.2f} to {max(times):.2f})"
            for launches, times in seconds.items()
        ]
        few, many = map(statistics.median, seconds.values())
        self.judge(f"{' '.join(flags) or 'timed'}: {', '.join(figures)}", many <= 12 * few)

    def soak(self, arguments: list[str], dispatches: int) -> None:
        """Watch the daemon and the program through many dispatches."""
        start, samples = time.perf_counter(), []
        launcher = subprocess.Popen(
            self.live([], arguments), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        while launcher.poll() is None:
            time.sleep(0.1)
            try:
                daemon, program = children(launcher.pid)
                samples.append((usage(daemon), usage(program)))
            except (OSError, KeyError, ValueError):
                continue  # one of them is starting or has ended
        report, name = launcher.communicate()[0], " ".join(arguments)
        whole = (
            launcher.returncode == 0
            and f"instrumented {dispatches} of {dispatches} dispatches" in report
        )
        self.judge(
            f"{name}: {dispatches} dispatches in {time.perf_counter() - start:.1f} s, none lost",
            whole,
        )
        self.judge(
            f"{name}: {len(report.splitlines())} lines of text",
            len(report.splitlines()) <= SCREEN_LINES,
        )
        # The last samples may catch the program as it unloads.
        for who, early, late in zip(
            ("daemon", "program"), samples[len(samples) // 3], samples[-3], strict=True
        ):
            figure = f"{early.megabytes:.1f} to {late.megabytes:.1f} MB"
            figure += f", {early.descriptors} to {late.descriptors} descriptors"
            flat = (
                late.megabytes - early.megabytes < FLAT_MB and late.descriptors <= early.descriptors
            )
            self.judge(f"{name}: the {who} goes from {figure}", flat)


def main() -> None:
    """Run them all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=REPOSITORY / "target/release/omniprobe")
    binary = parser.parse_args().binary.resolve()
    with tempfile.TemporaryDirectory() as folder:
        runs = Runs(binary, Path(folder))
        runs.traces()
        runs.queued_launches([])
        runs.queued_launches(["-i", "-a", "MemoryAnalysis"])
        runs.soak(["repeat", "100000"], 100_000)
        runs.soak(["graph", "200"], 200 * 256)
    sys.exit(runs.missed)


if __name__ == "__main__":
    main()
