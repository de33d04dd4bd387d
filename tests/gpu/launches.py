"""Every way of loading and launching a kernel must run its clone, and leave the results right."""

from concurrent.futures import ThreadPoolExecutor

from harness import PROGRAMS, Harness, read_csv

# Each feature's dispatches that have figures, and what its report must say.
FEATURES = {
    "variables": (3, "launch 2"),
    "limits": (4, ""),
    "indirect": (1, ""),
    "threads": (200, ""),
    "graphs": (28, ""),
    "nested": (3, "in a child graph"),
    "disabled": (9, ""),
    "allocating": (3, ""),
    "waiting": (2, ""),
    "exit": (3, ""),
    "reset": (9, ""),
    "fork": (6, ""),
    "fault": (3, "CUDA error 700"),
}
# The tests on the mock driver read the same table. A refused launch is not reported.
DRIVER_WAYS = {row["way"]: int(row["launches"]) for row in read_csv(PROGRAMS / "driver_api.csv")}
DRIVER_WAYS["refused"] = 0


def launches(harness: Harness) -> None:
    """The runtime's and the driver's ways of loading and launching."""

    def one(program: list[str], dispatches: int, says: str, *flags: str) -> None:
        run = harness.analyze(program, *flags)
        holds = ": ok" in run.output and len(run.kernels()) == dispatches and says in run.output
        holds &= bool(says) or run.status == 0
        harness.check(
            holds, f"{' '.join([*program, *flags])}: {len(run.kernels())} dispatches", run.output
        )

    def timed(name: str) -> None:
        status, output = harness.run([harness.omniprobe, "--", "./features", name])
        harness.check(status == 0 and "features: ok" in output, f"./features {name}, timed", output)

    def long_graph(program: str, *flags: str) -> None:
        run = harness.analyze([program, "long-graph"], *flags)
        # Each block reads and writes 32 sectors.
        holds = [totals.used for _, totals in run.kernels()] == 3 * list(range(64, 41 * 64, 64))
        claim = f"{' '.join([program, *flags])}: each node of a long graph has its own sectors"
        harness.check(holds and run.status == 0, claim, run.output)

    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(one, ["./features", name], *FEATURES[name]) for name in FEATURES]
        jobs += [
            pool.submit(one, ["./features", name], *FEATURES[name], "--stream")
            for name in ["threads", "graphs", "reset"]
        ]
        jobs += [
            pool.submit(timed, name)
            for name in ["limits", "threads", "graphs", "disabled", "nested", "reset"]
        ]
        jobs += [
            pool.submit(one, [f"./{program}"], 14, "")
            for program in ["patterns-shared", "patterns-plain", "patterns-sass"]
        ]
        jobs += [
            pool.submit(long_graph, *way)
            for way in [["./features"], ["./features", "--stream"], ["./features-bare"]]
        ]
        jobs.append(pool.submit(one, ["./linked"], 1, ""))
        jobs.append(
            pool.submit(
                one, ["./driver_api", "kernels.ptx", *DRIVER_WAYS], sum(DRIVER_WAYS.values()), ""
            )
        )
        for job in jobs:
            job.result()
