"""The estimates of `advise`, against measured gains and the hardware's counters."""

import csv
import re
import time
from pathlib import Path

from harness import WORKLOADS, Harness, read_csv
from nsight import parse_metrics, profile

COUNTERS = [
    "dram__bytes_read.sum",
    "dram__bytes_write.sum",
    "lts__t_sectors_srcunit_tex_op_read.sum",
    "lts__t_sectors_srcunit_tex_op_write.sum",
]
SECTOR_BYTES = 32
ARGUMENTS = ["24", "5"]
# A gain above this counts as this.
LARGEST_GAIN = 10
Rows = list[dict[str, str]]


def advise(harness: Harness, program: list[str]) -> Rows:
    table = harness.folder / f"{Path(program[0]).name}.costs.csv"
    status, output = harness.run([harness.omniprobe, "advise", "-l", str(table), "--", *program])
    if status != 0:
        raise RuntimeError(output)
    return read_csv(table)


def rows_of(rows: Rows, kernel: str) -> Rows:
    return [row for row in rows if row["kernel"].startswith(f"void {kernel}(")]


def gains(harness: Harness, program: str) -> tuple[Rows, list[tuple[str, float, float]]]:
    """The table, and each pair's name with its measured and its estimated gain."""
    _, output = harness.run([program, *ARGUMENTS])
    rows, pairs = advise(harness, [program, *ARGUMENTS]), []
    for pair in csv.DictReader(output.splitlines()):
        own = rows_of(rows, f"{pair['pair']}<false>")
        whole, saved = int(own[0]["kernel_ns"]), sum(int(row["saved_ns"]) for row in own)
        name, real, estimate = pair["pair"], float(pair["gain"]), whole / (whole - saved)
        pairs.append((name, real, estimate))
        print(f"      {program} {name}: gains {real}, and by estimate {estimate:.2f}")
    return rows, pairs


def check_gains(harness: Harness, what: str, pairs: list[tuple[str, float, float]]) -> None:
    large = [(real, estimate) for _, real, estimate in pairs if real >= 2]
    missed = [name for name, real, estimate in pairs if real >= 2 and estimate < 1.5]
    harness.check(
        not missed, f"{what}: {len(large)} large gains are estimated at 1.5 or more", str(missed)
    )
    false = [name for name, real, estimate in pairs if real < 1.1 and estimate > 1.15]
    harness.check(not false, f"{what}: harmless waste is estimated at 1.15 or less", str(false))
    ratios = [min(estimate, LARGEST_GAIN) / min(real, LARGEST_GAIN) for real, estimate in large]
    close = sum(0.5 <= ratio <= 2 for ratio in ratios)
    harness.check(7 * close >= 5 * len(large), f"{what}: {close} of them are within a factor of 2")


def check_traffic(harness: Harness, program: str, rows: Rows) -> None:
    kernels = parse_metrics(profile(harness, [program, "24", "1"], COUNTERS), COUNTERS)
    wrong = []
    for name, (read, written, sectors_read, sectors_written) in kernels:
        kernel = name.split()[1].split("(")[0].replace("<0>", "<false>").replace("<1>", "<true>")
        row = rows_of(rows, kernel)[0]
        dram = int(row["dram_bytes"]) / (read + written)
        l2 = int(row["l2_bytes"]) / max(SECTOR_BYTES * (sectors_read + sectors_written), 1)
        if max(abs(dram - 1), abs(l2 - 1)) > 0.25:
            wrong.append(f"{kernel} (DRAM {dram:.2f}, L2 {l2:.2f})")
    right = len(kernels) - len(wrong)
    claim = f"{program}: L2 and DRAM bytes are within 25% for {right} of {len(kernels)}"
    harness.check(4 * len(wrong) <= len(kernels), f"{claim}, and not for {wrong}")


def costs(harness: Harness) -> None:
    """Pairs of a wasteful kernel and its mended form, cloned and patched."""
    for program in ["./costs", "./more_costs", "./costs-bare"]:
        rows, pairs = gains(harness, program)
        check_gains(harness, program, pairs)
        if program != "./costs-bare":
            check_traffic(harness, program, rows)


def advice(harness: Harness) -> None:
    """GPT-2, whose vocabulary of 50257 costs 6.6 ms in each step."""
    program = ["python3", str(WORKLOADS / "train_step.py"), "gpt2", "eager"]
    command, seconds, report = [harness.omniprobe, "advise", "--", *program], [], ""
    # The first run warms the caches.
    for words in [command, program, command]:
        began = time.monotonic()
        _, report = harness.run(words)
        seconds.append(time.monotonic() - began)
    (harness.folder / "gpt2-advice.txt").write_text(report)
    first = report.partition("\n1. ")[2].partition("\n\n")[0]
    harness.check(
        "pad the dimension of 50257" in first, "GPT-2: the first advice is to pad", report
    )
    saved = [float(it) for it in re.findall(r": ([\d.]+) ms of their", first)]
    harness.check(len(saved) == 1 and 3.3 <= saved[0] <= 13.2, f"GPT-2: it saves {saved} ms a step")
    added = seconds[2] - seconds[1]
    harness.check(added <= 5, f"GPT-2: advise adds {added:.1f} s to {seconds[1]:.1f} s")
