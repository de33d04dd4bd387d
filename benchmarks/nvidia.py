#!/usr/bin/env python3
"""Times Omniprobe on an NVIDIA GPU of architecture sm_90, against Nsight Compute in the same run.

    benchmarks/nvidia.py [--omniprobe PATH] [--keep FOLDER]

It needs nvcc, ncu and a python3 with PyTorch on the PATH, and permission to read the GPU's
counters. The exit status is 1 if a time is over its limit. tests/gpu/run.py checks that the figures
are right.
"""

import re
import shutil
import statistics
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/gpu"))
from harness import WORKLOADS, Harness, argument_parser, opened, spread
from nsight import profile

REPEATS = 3
# How many times faster than Nsight Compute each kernel must be counted.
SPEEDUPS = {"saxpy": 10, "gather": 5, "transpose": 10, "matmul": 10, "tiny x100": 10}
# How many times as long as the original each clone may take.
SLOWDOWNS = {
    "saxpy": 2.5,
    "gather": 2.5,
    "transpose": 2.5,
    "matmul": 2.5,
    "attention": 5,
    "sort": 10,
}
STREAMING_MS = {"saxpy": 20, "gather": 100}
TIMING_MICROSECONDS = 10

Times = dict[str, float]


def times(output: str) -> Times:
    """The milliseconds that a workload prints for each kernel."""
    lines = re.findall(r"^([\w ]+),([\d.]+) ms$", output, re.MULTILINE)
    return {name: float(took) for name, took in lines}


def run(harness: Harness, command: list[str]) -> Times:
    status, output = harness.run(command)
    if status != 0:
        raise SystemExit(f"{' '.join(command)} ended with status {status}:\n{output}")
    return times(output)


def median_times(harness: Harness, command: list[str], repeats: int = REPEATS) -> Times:
    runs = [run(harness, command) for _ in range(repeats)]
    return {name: statistics.median(one[name] for one in runs) for name in ["warm_up", *SPEEDUPS]}


def measure(harness: Harness) -> dict[str, Times]:
    shutil.rmtree(harness.folder / "cache", ignore_errors=True)
    program = ["./overhead"]
    memory = [harness.omniprobe, "-i", "-a", "MemoryAnalysis", "--", *program]
    heatmap = harness.command(
        Path("heat.csv"), program, "-k", "warm_up|saxpy|gather", analyzer="Heatmap"
    )
    return {
        "no tool": median_times(harness, program),
        "without -i": median_times(harness, [harness.omniprobe, "--", *program]),
        "Nsight Compute": times(profile(harness, program)),
        "counted, cold cache": median_times(harness, memory, repeats=1),
        "counted": median_times(harness, memory),
        "patched, counted": median_times(harness, [*memory[:-1], "./overhead-bare"]),
        "Heatmap, streamed": median_times(harness, heatmap),
    }


def slowdowns(harness: Harness) -> None:
    """Runs each program with and without clones in turn."""
    attention = ["python3", str(WORKLOADS / "flash_attention.py")]
    analysis = [harness.omniprobe, "-i", "-a", "MemoryAnalysis", "--no-patching", "--"]
    for program in [["./overhead"], attention, ["./cub_sort"]]:
        pairs = [[run(harness, [*it, *program]) for it in ([], analysis)] for _ in range(REPEATS)]
        for name in pairs[0][0].keys() & SLOWDOWNS.keys():
            alone, cloned = (spread([pair[it][name] for pair in pairs]) for it in range(2))
            ratios = [pair[1][name] / pair[0][name] for pair in pairs]
            claim = f"{name}: {cloned} ms against {alone}, or {spread(ratios)} times"
            most = SLOWDOWNS[name]
            harness.check(statistics.median(ratios) <= most, f"{claim} (at most {most})")


def judge(harness: Harness, table: dict[str, Times]) -> None:
    for name, least in SPEEDUPS.items():
        warm = table["Nsight Compute"][name] / table["counted"][name]
        cold = table["Nsight Compute"][name] / table["counted, cold cache"][name]
        claim = f"{name}: {warm:.1f} times faster, {cold:.1f} with a cold cache (at least {least})"
        harness.check(min(warm, cold) >= least, claim)
    for name, most in STREAMING_MS.items():
        took = table["Heatmap, streamed"][name]
        harness.check(took <= most, f"{name}: streamed in {took:.1f} ms (at most {most})")
    extra_ms = table["without -i"]["tiny x100"] - table["no tool"]["tiny x100"]
    each = extra_ms * 1000 / 100
    claim = f"without -i: {each:.1f} microseconds more a launch (at most {TIMING_MICROSECONDS})"
    harness.check(each <= TIMING_MICROSECONDS, claim)


def main() -> int:
    parser = argument_parser(__doc__)
    with opened(parser, parser.parse_args()) as harness:
        harness.build(["overhead", "overhead-bare", "cub_sort"])
        table = measure(harness)
        slowdowns(harness)
    kernels = list(table["no tool"])
    print(f"{'milliseconds':20}" + "".join(f"{name:>11}" for name in kernels))
    for label, row in table.items():
        print(f"{label:20}" + "".join(f"{row[name]:11.3f}" for name in kernels))
    judge(harness, table)
    return 0 if all(harness.results) else 1


if __name__ == "__main__":
    sys.exit(main())
