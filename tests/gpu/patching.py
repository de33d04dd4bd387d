"""Kernels without PTX must be patched, and give the figures that clones and Nsight Compute give."""

from concurrent.futures import ThreadPoolExecutor

from figures import compare
from harness import Harness, read_csv
from launches import FEATURES
from nsight import right_answers

# A child graph's nodes cannot be made to fit a patch, so their whole module runs unchanged.
PATCHED_FEATURES = FEATURES | {
    "nested": (1, "a kernel of its module is in a CUDA graph"),
    "allocating": (1, "its graph allocates memory"),
}
GRAPH_DISPATCHES = FEATURES["graphs"][0]


def patched(harness: Harness) -> None:
    """Sectors and conflicts of machine code, counted on the device and streamed."""
    for program in ["patterns", "accesses"]:
        command = [f"./{program}-bare"]
        measured = right_answers(harness, command[0])
        counted, streamed = harness.analyze(command), harness.analyze(command, "--stream")
        for way, run in [("counted", counted), ("streamed", streamed)]:
            what = f"{program} without PTX, {way}"
            harness.check(run.status == 0 and f"{program}: ok" in run.output, what, run.output)
            compare(harness, f"{what}, against Nsight Compute", run.kernels(), measured)
        harness.check(
            {row["probing"] for row in counted.rows} == {"patch"}
            and all("+0x" in row["file"] for row in counted.rows),
            f"{program} without PTX: each row says that it was patched, at a symbol and an offset",
            str(counted.rows[:3]),
        )

    some = harness.analyze(["./patterns-bare"], "-k", "copy_coalesced", "--sample", "5")
    harness.check(some.executions() == 13 * 16, "-k and --sample narrow a patch", some.output)
    off = harness.analyze(["./patterns-bare"], "--no-patching")
    holds = "patterns: ok" in off.output and not off.kernels() and "--no-patching" in off.output
    harness.check(holds, "--no-patching only times them, and says so", off.output)
    _, said = harness.run([harness.omniprobe, "doctor"])
    harness.check("ok  patching" in said, "the doctor finds what patching needs", said)


def patched_launches(harness: Harness) -> None:
    """Every way of launching, with patches in the place of clones."""

    def one(name: str, dispatches: int, says: str, *flags: str) -> None:
        run = harness.analyze(["./features-bare", name], *flags)
        # A kernel that faults may have sent examples first.
        found = len(
            {
                row["dispatch"]
                for row in run.rows
                if row["executions"] and "incomplete" not in row["coverage"]
            }
        )
        holds = ": ok" in run.output and found == dispatches and says in run.output
        holds &= name == "fault" or run.status == 0
        claim = f"{' '.join([name, *flags])} without PTX: {found} dispatches"
        harness.check(holds, claim, run.output)

    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(one, name, *expected) for name, expected in PATCHED_FEATURES.items()]
        jobs += [pool.submit(one, name, 2, "", "-d", "3:5") for name in ["threads", "graphs"]]
        jobs.append(pool.submit(one, "graphs", GRAPH_DISPATCHES, "", "--stream"))
        for job in jobs:
            job.result()

    table = harness.folder / "durations.csv"
    _, output = harness.run([harness.omniprobe, "-l", str(table), "--", "./features", "graphs"])
    timed = len(read_csv(table))
    harness.check(timed == GRAPH_DISPATCHES, f"{timed} kernels in graphs are timed", output)
