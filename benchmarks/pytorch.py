#!/usr/bin/env python3
"""Times training steps of PyTorch models under Omniprobe, on an NVIDIA GPU of architecture sm_90.

    benchmarks/pytorch.py [--omniprobe PATH] [--keep FOLDER] [--repeats N] [MODEL:MODE...]

The models are gpt2 and resnet, and the modes are eager, compile and graphs. It needs what
tests/gpu/run.py needs, and Transformers and torchvision. The exit status is 1 if a time is over
its limit.
"""

import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/gpu"))
from harness import Harness, argument_parser, opened, spread
from nsight import profile
from training import TRAINING, parse_with_cases

MOST_STEP_RATIO = 1.15
MOST_EXTRA_SECONDS = 3
MOST_CLONES_RATIO = 1.8
LEAST_SPEEDUP = 12
# Two processes of one command can differ by a tenth for all their lives.
PROCESSES = 2
TURNS = 8
ON_DEMAND = str(Path(__file__).resolve().with_name("steps_on_demand.py"))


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


def warm_caches(harness: Harness, commands: list[list[str]], case: str) -> None:
    """One at a time: on a GPU that is shared, the autotuners would choose unequal kernels."""
    done = harness.folder / f"{case}.warm"
    if not done.exists():
        for command in commands:
            run(harness, command)
        done.touch()


def take_turn(process: "subprocess.Popen[str]") -> float:
    assert process.stdin and process.stdout
    print(file=process.stdin, flush=True)
    output = ""
    while "this turn" not in output and (line := process.stdout.readline()):
        output += line
    return milliseconds("this turn", output)


def steady_steps(
    harness: Harness, tools: list[list[str]], model: str, mode: str
) -> list[list[float]]:
    """Each tool's time in each turn. All stay alive, since the host's speed drifts in seconds."""
    python, script = TRAINING
    commands = [[*tool, python, ON_DEMAND, script, model, mode] for tool in tools]
    processes = [harness.start(command) for command in commands * PROCESSES]
    # The first turn waits for all to start.
    _, *turns = [[take_turn(process) for process in processes] for _ in range(TURNS + 1)]
    for process in processes:
        process.communicate()
    times = [time for turn in turns for time in turn]
    return [times[index :: len(tools)] for index in range(len(tools))]


def check_steps(
    harness: Harness, what: str, steps: list[list[float]], limits: dict[str, float]
) -> None:
    """`steps` has the times with no tool, and then with each tool that has one of the `limits`."""
    alone, *probed = steps
    for (name, most), times in zip(limits.items(), probed, strict=True):
        ratios = [own / other for own, other in zip(times, alone, strict=True)]
        claim = f"a step takes {spread(times)} ms against {spread(alone)}, {spread(ratios)} times"
        holds = statistics.median(ratios) <= most
        harness.check(holds, f"{what}, {name}: {claim} (at most {most})")


def check_extra_time(harness: Harness, what: str, runs: list[Times], alone: list[Times]) -> None:
    extra = [own.run_seconds - other.run_seconds for own, other in zip(runs, alone, strict=True)]
    alone_seconds = spread([other.run_seconds for other in alone])
    claim = f"the run takes {spread(extra)} s more than {alone_seconds}"
    holds = statistics.median(extra) <= MOST_EXTRA_SECONDS
    harness.check(holds, f"{what}: {claim} (at most {MOST_EXTRA_SECONDS})")


def measure(harness: Harness, model: str, mode: str, repeats: int) -> None:
    what, program = f"{model} {mode}", [*TRAINING, model, mode]
    analysis = [harness.omniprobe, "-i", "-a", "MemoryAnalysis"]
    tools, limits = [[], [*analysis, "-d", "once", "--"]], {"-d once": MOST_STEP_RATIO}
    if mode != "eager":
        warm_caches(harness, [[*tool, *program] for tool in tools], f"{model}-{mode}")
        tools.append([*analysis, "--no-patching", "--"])
        limits["every clone"] = MOST_CLONES_RATIO
    # Turns are steadier, and separate runs are what a user would compare. Both must hold.
    check_steps(harness, f"{what}, by turns", steady_steps(harness, tools, model, mode), limits)
    rounds = [[run(harness, [*tool, *program]) for tool in tools] for _ in range(repeats)]
    runs = [list(of_tool) for of_tool in zip(*rounds, strict=True)]
    separate = [[times.step_ms for times in of_tool] for of_tool in runs]
    check_steps(harness, f"{what}, in separate runs", separate, limits)
    check_extra_time(harness, f"{what}, -d once", runs[1], runs[0])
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
    parser = argument_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    options, cases = parse_with_cases(parser)
    with opened(parser, options) as harness:
        for model, mode in cases:
            measure(harness, model, mode, options.repeats)
    return 0 if all(harness.results) else 1


if __name__ == "__main__":
    sys.exit(main())
