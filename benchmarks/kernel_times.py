#!/usr/bin/env python3
"""Holds the table of kernels by GPU time against torch.profiler, on an NVIDIA GPU.

    benchmarks/kernel_times.py [--omniprobe PATH] [--keep FOLDER] [MODEL:MODE...]

It needs what benchmarks/pytorch.py needs, and has the same cases. The exit status is 1 if a time is
further off than its limit.
"""

import re
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/gpu"))
from harness import Harness, argument_parser, opened
from training import TRAINING, parse_with_cases

# Events add about 2 microseconds to each kernel, and many kernels take no longer than that.
MOST_TOTAL_ERROR = 0.2
MOST_LONGEST_ERROR = 0.1
# All that the training script makes.
STEPS = 15
PROFILED = str(Path(__file__).resolve().with_name("profiled_steps.py"))


def milliseconds(pattern: str, output: str) -> list[float]:
    found = re.findall(pattern, output, re.MULTILINE)
    if not found:
        raise SystemExit(f"there are no kernels' times in:\n{output}")
    return [float(time) for time in found]


def compare(harness: Harness, model: str, mode: str) -> None:
    python, script = TRAINING
    _, output = harness.run([python, PROFILED, script, model, mode])
    theirs = milliseconds(r"^kernel ([\d.]+) ms", output)

    report = harness.folder / f"times-{model}-{mode}.txt"
    status, output = harness.run(harness.command(report, [*TRAINING, model, mode], "-d", "once"))
    rows = milliseconds(r"^ +\S+% +([\d.]+) +\d+  ", output if status else report.read_text())
    ours = [time / STEPS for time in rows]

    for what, own, other, most in [
        ("all kernels", sum(ours), sum(theirs), MOST_TOTAL_ERROR),
        ("the longest", max(ours), max(theirs), MOST_LONGEST_ERROR),
    ]:
        error = own / other - 1
        claim = f"{own:.2f} ms of a step against {other:.2f}, or {error:+.0%} (at most {most:.0%})"
        harness.check(status == 0 and abs(error) <= most, f"{model} {mode}, {what}: {claim}")


def main() -> int:
    parser = argument_parser(__doc__)
    options, cases = parse_with_cases(parser)
    with opened(parser, options) as harness:
        for model, mode in cases:
            compare(harness, model, mode)
    return 0 if all(harness.results) else 1


if __name__ == "__main__":
    sys.exit(main())
