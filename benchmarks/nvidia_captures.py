#!/usr/bin/env python3
"""Times `capture` and the edit loop on an NVIDIA GPU of architecture sm_90.

    benchmarks/nvidia_captures.py [--omniprobe PATH] [--keep FOLDER]

It needs what tests/gpu/run.py needs, and 3 GiB free in its folder. The exit status is 1 if a time
is over its limit.
"""

import shutil
import statistics
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/gpu"))
from captures import case
from harness import WORKLOADS, Harness, argument_parser, opened, spread

REPEATS = 3
CAPTURE_SECONDS = 5
EDIT_SPEEDUP = 15


def seconds(harness: Harness, command: list[str]) -> float:
    began = time.perf_counter()
    status, output = harness.run(command)
    if status != 0:
        raise SystemExit(f"{' '.join(command)} ended with status {status}:\n{output}")
    return time.perf_counter() - began


def capture_seconds(harness: Harness, flags: list[str], program: list[str]) -> float:
    shutil.rmtree(harness.folder / "timed.capture", ignore_errors=True)
    command = [harness.omniprobe, "capture", "-o", "timed.capture", *flags, "--", *program]
    return seconds(harness, command)


def dense_capture(harness: Harness) -> None:
    program = case("dense-1GiB")
    added = [
        capture_seconds(harness, ["-k", "sweep"], program) - seconds(harness, program)
        for _ in range(REPEATS)
    ]
    claim = f"capturing 1 GiB that is changed in place adds {spread(added)} s"
    harness.check(statistics.median(added) <= CAPTURE_SECONDS, claim)


def edit_loop(harness: Harness) -> None:
    """The script runs with warm caches, and each edit is compiled afresh."""
    program = ["python3", str(WORKLOADS / "train_step.py"), "gpt2", "compile"]
    capture_seconds(harness, ["-k", "^triton_", "-d", "2"], program)
    if not (warm := harness.folder / "gpt2-compile.warm").exists():
        seconds(harness, program)
        warm.touch()
    [script] = (harness.folder / "timed.capture/sources").glob("*_script.py")
    text, edits, runs = script.read_text(), [], []
    for number in range(REPEATS):
        edited = text.replace("tl.program_id(0)", f"(tl.program_id(0) + 0 * {number})")
        if edited == text:
            raise SystemExit(f"{script} has no tl.program_id(0) to edit")
        script.write_text(edited)
        command = [harness.omniprobe, "replay", "timed.capture", "--rebuild", "--no-findings"]
        edits.append(seconds(harness, command))
        runs.append(seconds(harness, program))
    ratios = [run / edit for run, edit in zip(runs, edits, strict=True)]
    claim = (
        f"an edit is checked and timed in {spread(edits)} s, and the script takes {spread(runs)} s"
    )
    harness.check(
        statistics.median(ratios) >= EDIT_SPEEDUP, f"{claim}: {spread(ratios)} times as long"
    )


def main() -> int:
    parser = argument_parser(__doc__)
    with opened(parser, parser.parse_args()) as harness:
        harness.build(["cuda_cases", "cuda_cases.fatbin"])
        dense_capture(harness)
        edit_loop(harness)
    return 0 if all(harness.results) else 1


if __name__ == "__main__":
    sys.exit(main())
