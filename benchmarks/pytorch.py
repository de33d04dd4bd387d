#!/usr/bin/env python3
"""Times training steps of PyTorch models under Omniprobe, on an NVIDIA GPU of architecture sm_90.

    benchmarks/pytorch.py [--repeats N] [--more-pairs N] [MODEL:MODE...]

The models are gpt2 and resnet, and the modes are eager, compile and graphs. It needs what
tests/gpu/run.py needs, and Transformers and torchvision. The exit status is 1 if a time is over
its limit. All six cases take long, so name the ones that you need.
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
# So many pairs of runs import their libraries at once, and must end within the time limit.
PAIRS_AT_ONCE = 4
STEPS_ON_DEMAND = str(Path(__file__).resolve().with_name("steps_on_demand.py"))
RUN_ON_DEMAND = str(Path(__file__).resolve().with_name("run_on_demand.py"))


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


def wait_for(label: str, process: "subprocess.Popen[str]") -> float:
    assert process.stdout
    output = ""
    while not re.search(rf"{label} \d", output) and (line := process.stdout.readline()):
        output += line
    return milliseconds(label, output)


def ask_for(label: str, process: "subprocess.Popen[str]") -> float:
    print(file=process.stdin, flush=True)
    return wait_for(label, process)


def steady_steps(
    harness: Harness, tools: list[list[str]], model: str, mode: str
) -> list[list[float]]:
    """Each tool's time in each turn. All stay alive, since the host's speed drifts in seconds."""
    python, script = TRAINING
    commands = [[*tool, python, STEPS_ON_DEMAND, script, model, mode] for tool in tools]
    processes = [harness.start(command) for command in commands * PROCESSES]
    # The first turn waits for all to start.
    _, *turns = [[ask_for("this turn", it) for it in processes] for _ in range(TURNS + 1)]
    for process in processes:
        process.communicate()
    times = [time for turn in turns for time in turn]
    return [times[index :: len(tools)] for index in range(len(tools))]


def more_pairs(
    harness: Harness, tools: list[list[str]], model: str, mode: str, pairs: int
) -> list[float]:
    """The steps of the two `tools`, in turn. Imports are most of a run, so only those overlap."""
    python, script = TRAINING
    commands = [[*tool, python, RUN_ON_DEMAND, script, model, mode] for tool in tools]
    steps = []
    for done in range(0, pairs, PAIRS_AT_ONCE):
        processes = [harness.start(it) for it in commands * min(PAIRS_AT_ONCE, pairs - done)]
        for process in processes:
            wait_for("imports", process)
        steps += [ask_for("median step", process) for process in processes]
        for process in processes:
            process.communicate()
    return steps


def check_steps(
    harness: Harness, what: str, steps: list[float], alone: list[float], most: float
) -> None:
    ratios = [own / other for own, other in zip(steps, alone, strict=True)]
    claim = f"a step takes {spread(steps)} ms against {spread(alone)}, {spread(ratios)} times"
    holds = statistics.median(ratios) <= most
    harness.check(holds, f"{what}: {claim} (at most {most}); pairs: {len(ratios)}")


def check_extra_time(harness: Harness, what: str, runs: list[Times], alone: list[Times]) -> None:
    extra = [own.run_seconds - other.run_seconds for own, other in zip(runs, alone, strict=True)]
    alone_seconds = spread([other.run_seconds for other in alone])
    claim = f"the run takes {spread(extra)} s more than {alone_seconds}"
    holds = statistics.median(extra) <= MOST_EXTRA_SECONDS
    harness.check(holds, f"{what}: {claim} (at most {MOST_EXTRA_SECONDS})")


def measure(harness: Harness, model: str, mode: str, repeats: int, pairs: int) -> None:
    what, program = f"{model} {mode}", [*TRAINING, model, mode]
    analysis = [harness.omniprobe, "-i", "-a", "MemoryAnalysis"]
    tools = [[], [*analysis, "-d", "once", "--"]]
    if mode != "eager":
        warm_caches(harness, [[*tool, *program] for tool in tools], f"{model}-{mode}")
        tools.append([*analysis, "--no-patching", "--"])

    # Turns are steadier, and separate runs are what a user would compare. Both must hold.
    alone, once, *with_clones = steady_steps(harness, tools, model, mode)
    check_steps(harness, f"{what}, by turns, -d once", once, alone, MOST_STEP_RATIO)
    for clones in with_clones:
        check_steps(harness, f"{what}, by turns, every clone", clones, alone, MOST_CLONES_RATIO)

    rounds = [[run(harness, [*tool, *program]) for tool in tools] for _ in range(repeats)]
    runs = [list(of_tool) for of_tool in zip(*rounds, strict=True)]
    check_extra_time(harness, f"{what}, -d once", runs[1], runs[0])
    alone, once, *with_clones = [[times.step_ms for times in of_tool] for of_tool in runs]
    apart = f"{what}, in separate runs"
    for clones in with_clones:
        check_steps(harness, f"{apart}, every clone", clones, alone, MOST_CLONES_RATIO)
    more = more_pairs(harness, tools[:2], model, mode, pairs)
    check_steps(harness, f"{apart}, -d once", once + more[1::2], alone + more[::2], MOST_STEP_RATIO)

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
    parser.add_argument("--repeats", type=int, default=3, help="whole runs of each command")
    parser.add_argument(
        "--more-pairs", type=int, default=28, help="further runs with no tool and with -d once"
    )
    options, cases = parse_with_cases(parser)
    with opened(parser, options) as harness:
        for model, mode in cases:
            measure(harness, model, mode, options.repeats, options.more_pairs)
    return 0 if all(harness.results) else 1


if __name__ == "__main__":
    sys.exit(main())
