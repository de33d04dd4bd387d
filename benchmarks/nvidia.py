#!/usr/bin/env python3
"""Checks and times Omniprobe on an sm_90 GPU, against Nsight Compute in the same run.

    benchmarks/nvidia.py [--omniprobe PATH] [--keep FOLDER] [PART...]

It needs nvcc, ncu and a python3 with PyTorch on the PATH, and permission to read the GPU's
counters. It exits 1 if a check or a target fails.
"""

import argparse
import os
import shutil
import signal
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nvidia_faults import faults, soak
from nvidia_tools import (
    METRICS,
    PASS_COUNTERS,
    ROOT,
    SECTOR_COUNTERS,
    WORKLOADS,
    Bench,
    Totals,
    async_copy_excess,
    parse_metrics,
    parse_ncu,
    read_csv,
    times,
)

REPEATS = 3
ANALYZERS = ["MemoryAnalysis", "Heatmap", "AddressLogger", "BasicBlockAnalysis", "BasicBlockLogger"]
SPEEDUPS = {"saxpy": 10, "gather": 5, "transpose": 10, "matmul": 10, "tiny x100": 10}
STREAMING_MS = {"saxpy": 20, "gather": 100}
# Each feature's instrumented dispatches, and what its report must say.
FEATURES = {
    "variables": (3, "launch 2"),
    "limits": (4, ""),
    "indirect": (0, "calls through a pointer"),
    "threads": (200, ""),
    "graphs": (28, ""),
    "waiting": (2, ""),
    "exit": (3, ""),
    "reset": (9, ""),
    "fork": (6, ""),
    "fault": (4, "CUDA error 700"),
}
DRIVER_WAYS = {
    "name": 1,
    "dlsym": 1,
    "proc-address": 1,
    "extra": 1,
    "library": 1,
    "link": 1,
    "unload": 2,
}
DRIVER_WAYS |= {"contexts": 2, "threads": 100, "graph": 3, "refused": 0}
# Where Nsight Compute's metrics disagree with the hardware's counters, the counters judge. The
# metrics miss that lanes can share a wide load, and count some idle lanes of a cp.async.
PAIRED_LOADS = ("void shared_random<double>", "void shared_random<float4>")
MASKED_COPY = "async_copy"


def compare(
    bench: Bench, what: str, ours: list[tuple[str, Totals]], theirs: list[tuple[str, Totals]]
) -> None:
    pairs = zip(ours, theirs, strict=False)
    wrong = [
        f"{name}: {mine} against {other}" for (name, mine), (_, other) in pairs if mine != other
    ]
    holds = bool(ours) and len(ours) == len(theirs) and not wrong
    bench.check(
        holds, f"{what}: {len(ours) - len(wrong)} of {len(theirs)} kernels equal", "\n".join(wrong)
    )


def right_answers(bench: Bench, program: str) -> list[tuple[str, Totals]]:
    metrics = METRICS + SECTOR_COUNTERS + PASS_COUNTERS
    answers = []
    for name, values in parse_metrics(bench.ncu([program], metrics), metrics):
        used, needed, passes, ideal, sectors_read, sectors_written, *counted_passes = values
        if name.startswith(PAIRED_LOADS):
            passes = sum(counted_passes)
        if name.startswith(MASKED_COPY):
            unread = used - sectors_read - sectors_written
            used, needed = used - unread, needed - unread
        answers.append((name, Totals(needed, used, passes - ideal)))
    return answers


def totals(bench: Bench) -> None:
    """Sectors and conflicts, counted on the device and streamed."""
    recorded = []
    for row in read_csv(WORKLOADS / "patterns.ncu-sm90.csv"):
        conflicts = int(row["shared_wavefronts"]) - int(row["shared_wavefronts_ideal"])
        recorded.append(
            (
                row["kernel"],
                Totals(int(row["global_sectors_ideal"]), int(row["global_sectors"]), conflicts),
            )
        )
    for program in ["patterns", "accesses"]:
        measured = right_answers(bench, f"./{program}")
        counted, streamed = (
            bench.analyze([f"./{program}"], *flags) for flags in ([], ["--stream"])
        )
        bench.check(
            all(f"{program}: ok" in run.output for run in (counted, streamed)),
            f"{program}: ok",
            counted.output + streamed.output,
        )
        bench.check(
            counted.sites() == streamed.sites(),
            f"{program}: every site is the same counted and streamed",
        )
        compare(bench, f"{program} against Nsight Compute", counted.kernels(), measured)
        compare(bench, f"{program}, streamed, against Nsight Compute", streamed.kernels(), measured)
        if program == "patterns":
            compare(
                bench,
                "patterns, counted, against patterns.ncu-sm90.csv",
                counted.kernels(),
                recorded,
            )
            compare(
                bench,
                "patterns, streamed, against patterns.ncu-sm90.csv",
                streamed.kernels(),
                recorded,
            )


def analyzers(bench: Bench) -> None:
    """Each analyzer alone, and the filters."""

    def one(analyzer: str) -> None:
        run = bench.analyze(["./patterns"], analyzer=analyzer)
        holds = run.status == 0 and "patterns: ok" in run.output and len(run.rows) >= 14
        bench.check(holds, f"{analyzer} gives {len(run.rows)} rows", run.output)

    def filtered(flags: list[str], blocks: int) -> None:
        run = bench.analyze(["./patterns"], "-k", "copy_coalesced", *flags)
        bench.check(
            run.executions() == blocks * 16, f"{' '.join(flags)} keeps {blocks} blocks", run.output
        )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(one, ANALYZERS))
        list(pool.map(filtered, [["--sample", "5"], ["--filter-x", "3:10", "--stream"]], [13, 7]))


def features(bench: Bench) -> None:
    """The runtime's and the driver's ways of loading and launching."""

    def one(program: list[str], dispatches: int, says: str, *flags: str) -> None:
        run = bench.analyze(program, *flags)
        holds = ": ok" in run.output and len(run.kernels()) == dispatches and says in run.output
        holds &= bool(says) or run.status == 0
        bench.check(
            holds, f"{' '.join([*program, *flags])}: {len(run.kernels())} dispatches", run.output
        )

    def timed(name: str) -> None:
        status, output = bench.run([bench.omniprobe, "--", "./features", name])
        bench.check(status == 0 and "features: ok" in output, f"./features {name}, timed", output)

    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(one, ["./features", name], *FEATURES[name]) for name in FEATURES]
        jobs += [
            pool.submit(one, ["./features", name], *FEATURES[name], "--stream")
            for name in ["threads", "graphs", "reset"]
        ]
        jobs += [pool.submit(timed, name) for name in ["limits", "threads", "graphs", "reset"]]
        jobs += [
            pool.submit(one, [f"./{program}"], 14, "")
            for program in ["patterns-shared", "patterns-plain", "patterns-sass"]
        ]
        jobs.append(pool.submit(one, ["./linked"], 1, ""))
        jobs.append(
            pool.submit(
                one, ["./driver_api", "kernels.ptx", *DRIVER_WAYS], sum(DRIVER_WAYS.values()), ""
            )
        )
        for job in jobs:
            job.result()


def median_times(bench: Bench, command: list[str]) -> dict[str, float]:
    runs = [times(bench.run(command)[1]) for _ in range(REPEATS)]
    return {
        name: statistics.median(run.get(name, float("inf")) for run in runs)
        for name in ["warm_up", *SPEEDUPS]
    }


def speed(bench: Bench) -> None:
    """The times that overhead.cu prints."""
    shutil.rmtree(bench.folder / "cache", ignore_errors=True)
    cold = bench.analyze(["./overhead"])
    memory = [bench.omniprobe, "-i", "-a", "MemoryAnalysis", "--", "./overhead"]
    heatmap = bench.command(
        Path("heat.csv"), ["./overhead"], "-k", "warm_up|saxpy|gather", analyzer="Heatmap"
    )
    profile = bench.ncu(["./overhead"])
    table = {
        "no tool": median_times(bench, ["./overhead"]),
        "without -i": median_times(bench, [bench.omniprobe, "--", "./overhead"]),
        "Nsight Compute": times(profile),
        "counted, cold cache": times(cold.output),
        "counted": median_times(bench, memory),
        "Heatmap, streamed": median_times(bench, heatmap),
    }
    print(f"{'milliseconds':20}" + "".join(f"{name:>11}" for name in table["no tool"]))
    for label, row in table.items():
        print(
            f"{label:20}"
            + "".join(f"{row.get(name, float('inf')):11.3f}" for name in table["no tool"])
        )

    compare(bench, "overhead against Nsight Compute", cold.kernels(), parse_ncu(profile))
    for name, target in SPEEDUPS.items():
        warm, first = (
            table["Nsight Compute"][name] / table[row][name]
            for row in ["counted", "counted, cold cache"]
        )
        bench.check(
            min(warm, first) >= target,
            f"{name}: {warm:.1f} times faster, {first:.1f} cold (target {target})",
        )
    heat = read_csv(bench.folder / "heat.csv")
    for name, limit in STREAMING_MS.items():
        took = table["Heatmap, streamed"][name]
        accesses = sum(int(row["accesses"]) for row in heat if row["kernel"].startswith(name))
        bench.check(
            took <= limit and accesses == 3 << 26,
            f"{name}: {accesses} accesses in {took:.1f} ms (target {limit})",
        )
    extra = (table["without -i"]["tiny x100"] - table["no tool"]["tiny x100"]) * 10
    bench.check(
        extra <= 10, f"without -i: {extra:.1f} microseconds more for each launch (target 10)"
    )


def triton(bench: Bench) -> None:
    """Triton under PyTorch, with its autotuner at work."""
    script = ["python3", str(ROOT / "assets/examples/triton/with_pytorch.py")]
    run = bench.analyze(script, "-d", "1")
    right = all(f"{name}: ok" in run.output for name in ["add", "softmax", "matmul"])
    bench.check(run.status == 0 and right, "Triton: the results are right", run.output)
    lines = {(row["file"], row["line"]) for row in run.rows}
    bench.check(
        bool(lines) and all(file.endswith(".py") and int(line) for file, line in lines),
        f"Triton: every site is on one of {len(lines)} lines of Python",
        str(lines),
    )
    # Nsight Compute would replay each of the autotuner's launches, so it sees each variant once.
    once = ["-k", "regex:^(add|softmax|matmul)$", *script, "--once"]
    copies = async_copy_excess(bench.ncu(["--print-source", "sass", *once], METRICS[2:], "source"))
    measured = []
    for (name, theirs), excess in zip(parse_ncu(bench.ncu(once)), copies, strict=True):
        print(f"      {name}: {theirs}, of which {excess} are at a cp.async")
        # Those stand for further lines of global memory, and are no conflicts.
        measured.append((name, theirs._replace(conflicts=theirs.conflicts - excess)))
    compare(bench, "Triton against Nsight Compute", run.kernels(), measured)


PARTS = {part.__name__: part for part in [totals, analyzers, features, speed, triton, faults, soak]}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--omniprobe", type=Path, default=ROOT / "target/release/omniprobe")
    parser.add_argument(
        "--keep", type=Path, help="a folder for the programs and outputs, which later runs reuse"
    )
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all)"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    if not os.access(options.omniprobe, os.X_OK):
        parser.error(f"{options.omniprobe} is missing; run cargo build --release")

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.omniprobe.resolve(), (options.keep or Path(scratch)).resolve())
        print(
            bench.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"])[
                1
            ].strip()
        )
        print(f"{os.cpu_count()} cores; ncu --clock-control none --metrics {','.join(METRICS)}")
        # A shell starts background jobs deaf to Ctrl-C, and the trials would inherit that.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        bench.build()
        for name in options.parts or PARTS:
            PARTS[name](bench)
    return 1 if bench.failures else 0


if __name__ == "__main__":
    sys.exit(main())
