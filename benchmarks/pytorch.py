#!/usr/bin/env python3
"""Times training steps of PyTorch models under Omniprobe, on an NVIDIA GPU of architecture sm_90.

    benchmarks/pytorch.py [--omniprobe PATH] [--keep FOLDER] [--repeats N] [MODEL:MODE...]

The models are gpt2 and resnet, and the modes are eager, compile and graphs. It needs what
tests/gpu/run.py needs, and Transformers and torchvision. The exit status is 1 if a time is over
its limit.
"""

import re
import statistics
import sys
import time
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/gpu"))
from harness import Harness, argument_parser, opened, spread
from nsight import profile
from training import MODELS, MODES, TRAINING

MOST_STEP_RATIO = 1.15
MOST_EXTRA_SECONDS = 3
MOST_CLONES_RATIO = 1.8
LEAST_SPEEDUP = 12


class Times(NamedTuple):
    step_ms: float
    run_seconds: float


def milliseconds(label: str, output: str) -> float:
    found = re.search(rf"{label} ([\d.]+) ms", output)
    if not found:
        raise SystemExit(f"the program did not finish:\n{output}")
    return float(found[1])


def run(harness: Harness, command: list[str]) -> Times:
    began = time.perf_counter()
    _, output = harness.run(command)
    return Times(milliseconds("median step", output), time.perf_counter() - began)


def medians(label: str, runs: list[Times]) -> Times:
    """Prints the median and the range of all runs."""
    steps, seconds = ([run[column] for run in runs] for column in range(2))
    middle = Times(statistics.median(steps), statistics.median(seconds))
    print(
        f"      {label}: a step takes {middle.step_ms:.1f} ms ({min(steps):.1f} to "
        f"{max(steps):.1f}), the run {middle.run_seconds:.1f} s ({min(seconds):.1f} to "
        f"{max(seconds):.1f})"
    )
    return middle


def measure(harness: Harness, model: str, mode: str, repeats: int) -> None:
    what, program = f"{model} {mode}", [*TRAINING, model, mode]
    analysis = [harness.omniprobe, "-i", "-a", "MemoryAnalysis"]
    commands = [program, [*analysis, "-d", "once", "--", *program]]
    if mode != "eager":
        commands.append([*analysis, "--no-patching", "--", *program])
    if not (warm := harness.folder / f"{model}-{mode}.warm").exists():
        for command in commands:
            run(harness, command)
        warm.touch()
    rounds = [[run(harness, command) for command in commands] for _ in range(repeats)]
    alone = medians(f"{what}, no tool", [one[0] for one in rounds])
    once = medians(f"{what}, -d once", [one[1] for one in rounds])
    ratio, extra = once.step_ms / alone.step_ms, once.run_seconds - alone.run_seconds
    claim = f"{what}: a step takes {ratio:.2f} times as long (at most {MOST_STEP_RATIO})"
    harness.check(ratio <= MOST_STEP_RATIO, claim)
    claim = f"{what}: the run takes {extra:.1f} s more (at most {MOST_EXTRA_SECONDS})"
    harness.check(extra <= MOST_EXTRA_SECONDS, claim)

    if mode != "eager":
        ratio = medians(f"{what}, every clone", [one[2] for one in rounds]).step_ms / alone.step_ms
        claim = f"{what}: with every Triton kernel probed, a step takes {ratio:.2f} times as long"
        harness.check(ratio <= MOST_CLONES_RATIO, f"{claim} (at most {MOST_CLONES_RATIO})")

    if (model, mode) == ("gpt2", "eager"):
        against_nsight(harness, [*analysis, "--", *program], program, repeats)


def against_nsight(harness: Harness, command: list[str], program: list[str], repeats: int) -> None:
    ours, theirs = [], []
    for _ in range(repeats):
        ours.append(run(harness, command).step_ms)
        last_step = profile(harness, ["--profile-from-start", "off", *program])
        theirs.append(milliseconds("profiled step", last_step))
    speedups = [other / own for own, other in zip(ours, theirs, strict=True)]
    claim = (
        f"with every dispatch probed, a step takes {spread(ours)} ms, and {spread(theirs)} under "
        f"Nsight Compute: {spread(speedups)} times faster (at least {LEAST_SPEEDUP})"
    )
    harness.check(statistics.median(speedups) >= LEAST_SPEEDUP, claim)


def main() -> int:
    known = [f"{model}:{mode}" for model in MODELS for mode in MODES]
    parser = argument_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("cases", nargs="*", metavar="MODEL:MODE", help="default: all")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(known):
        parser.error(f"there is no case {unknown.pop()}; choose from {', '.join(known)}")
    with opened(parser, options) as harness:
        for case in options.cases or known:
            model, mode = case.split(":")
            measure(harness, model, mode, options.repeats)
    return 0 if all(harness.results) else 1


if __name__ == "__main__":
    sys.exit(main())
