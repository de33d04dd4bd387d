"""Whole training steps of stock PyTorch."""

import argparse
import re
from concurrent.futures import ThreadPoolExecutor

from harness import WORKLOADS, Harness

TRAINING = ["python3", str(WORKLOADS / "train_step.py")]
MODELS = ["gpt2", "resnet"]
MODES = ["eager", "compile", "graphs"]
CONSOLE_LINES = 60


def parse_with_cases(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, list[list[str]]]:
    """The options, and the model and mode of each case that the command line asks for."""
    known = [f"{model}:{mode}" for model in MODELS for mode in MODES]
    parser.add_argument("cases", nargs="*", metavar="MODEL:MODE", help="default: all")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(known):
        parser.error(f"there is no case {unknown.pop()}; choose from {', '.join(known)}")
    return options, [case.split(":") for case in options.cases or known]


def training(harness: Harness) -> None:
    """Both models in all three modes."""
    analysis = [harness.omniprobe, "-i", "-a", "MemoryAnalysis"]

    def loss(output: str) -> list[str]:
        return re.findall(r"loss ([\d.]+);", output)

    cases = [(model, mode) for model in MODELS for mode in MODES]
    commands = [
        [*start, *TRAINING, *case]
        for case in cases
        for start in ([], [*analysis, "-d", "once", "--"])
    ]
    commands.append([*analysis, "--from-profiler-start", "--", *TRAINING, "gpt2", "eager"])
    with ThreadPoolExecutor(len(commands)) as pool:
        *runs, (_, last_step) = pool.map(harness.run, commands)

    for case, (_, alone), (status, output) in zip(cases, runs[::2], runs[1::2], strict=True):
        what = " ".join(case)
        (harness.folder / f"{'-'.join(case)}.txt").write_text(output)
        holds = status == 0 and bool(loss(alone)) and loss(alone) == loss(output)
        harness.check(
            holds, f"{what}: the first loss is {loss(output)}, and {loss(alone)} alone", output
        )
        share = re.findall(r"the analysed kernels take (?:at least )?(\S+) of", output)
        harness.check(
            share in ([">99%"], ["100%"]), f"{what}: {share} of GPU time is analysed", output
        )
        ours = len(output.splitlines()) - len(alone.splitlines())
        harness.check(ours <= CONSOLE_LINES, f"{what}: {ours} lines on the console", output)

    (harness.folder / "last-step.txt").write_text(last_step)
    for what, report in [("-d once", runs[1][1]), ("--from-profiler-start", last_step)]:
        leaders = re.findall(
            r"^\tin (.*)\n((?:\t(?:launched|in the backward).*\n)*)", report, re.M
        )[:3]
        harness.check(
            len(leaders) == 3 and all("align1" in kernel for kernel, _ in leaders),
            f"GPT-2, {what}: the three align1 products lead",
            report,
        )
        harness.check(
            len(leaders) == 3 and all("self.lm_head(" in origin for _, origin in leaders),
            f"GPT-2, {what}: each is tied to the line that calls lm_head",
            str(leaders),
        )
