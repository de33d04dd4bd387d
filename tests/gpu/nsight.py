"""Runs Nsight Compute, and reads its figures."""

import csv

from harness import Harness, Totals

METRICS = [
    "memory_l2_theoretical_sectors_global",
    "memory_l2_theoretical_sectors_global_ideal",
    "memory_l1_wavefronts_shared",
    "memory_l1_wavefronts_shared_ideal",
]
# Those metrics come from probes of Nsight Compute's own. These are the hardware's counters.
SECTOR_COUNTERS = [f"l1tex__t_sectors_pipe_lsu_mem_global_op_{op}.sum" for op in ["ld", "st"]]
PASS_COUNTERS = [f"l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{op}.sum" for op in ["ld", "st"]]
# Where Nsight Compute's metrics disagree with the hardware's counters, the counters judge. The
# metrics miss that lanes can share a wide load, and count some idle lanes of a cp.async.
PAIRED_LOADS = ("void shared_random<double>", "void shared_random<float4>")
MASKED_COPY = "async_copy"


def profile(
    harness: Harness, program: list[str], metrics: list[str] = METRICS, page: str = "raw"
) -> str:
    """What the program and Nsight Compute print."""
    flags = ["--clock-control", "none", "--metrics", ",".join(metrics), "--csv", "--page", page]
    status, output = harness.run(["ncu", *flags, "--print-units", "base", *program])
    if status != 0:
        raise RuntimeError(f"Nsight Compute failed; may it read the GPU's counters?\n{output}")
    return output


def parse_metrics(output: str, metrics: list[str]) -> list[tuple[str, list[int]]]:
    """Each kernel that Nsight Compute saw, with these of its metrics."""
    rows = csv.DictReader(line for line in output.splitlines() if line.startswith('"'))
    return [
        (row["Kernel Name"], [int(row[metric].replace(",", "")) for metric in metrics])
        for row in rows
        if row["ID"]
    ]


def parse_totals(output: str) -> list[tuple[str, Totals]]:
    return [
        (name, Totals(needed, used, passes - ideal))
        for name, (used, needed, passes, ideal) in parse_metrics(output, METRICS)
    ]


def async_copy_excess(source_page: str) -> list[int]:
    """For each kernel, the excess wavefronts that Nsight Compute shows at its cp.async."""
    excess, header = [], []
    for cells in csv.reader(line for line in source_page.splitlines() if line.startswith('"')):
        if cells[0] == "Address":
            header = cells
            excess.append(0)
        elif "LDGSTS" in cells[1]:
            passes, ideal = (int(cells[header.index(metric)]) for metric in METRICS[2:])
            excess[-1] += passes - ideal
    return excess


def right_answers(harness: Harness, program: str) -> list[tuple[str, Totals]]:
    """Each kernel's totals, corrected by the hardware's counters."""
    metrics = METRICS + SECTOR_COUNTERS + PASS_COUNTERS
    answers = []
    for name, values in parse_metrics(profile(harness, [program], metrics), metrics):
        used, needed, passes, ideal, sectors_read, sectors_written, *counted_passes = values
        if name.startswith(PAIRED_LOADS):
            passes = sum(counted_passes)
        if name.startswith(MASKED_COPY):
            unread = used - sectors_read - sectors_written
            used, needed = used - unread, needed - unread
        answers.append((name, Totals(needed, used, passes - ideal)))
    return answers
