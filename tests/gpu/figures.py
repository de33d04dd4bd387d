"""Holds Omniprobe's figures against Nsight Compute's, measured in the same run."""

from concurrent.futures import ThreadPoolExecutor

from harness import PROGRAMS, ROOT, WORKLOADS, Harness, Totals, read_csv
from nsight import METRICS, async_copy_excess, parse_totals, profile, right_answers

ANALYZERS = ["MemoryAnalysis", "Heatmap", "AddressLogger", "BasicBlockAnalysis", "BasicBlockLogger"]
# saxpy and gather each make three accesses for each of their 2^26 threads.
LARGE_KERNEL_ACCESSES = 3 << 26


def compare(
    harness: Harness, what: str, ours: list[tuple[str, Totals]], theirs: list[tuple[str, Totals]]
) -> None:
    pairs = zip(ours, theirs, strict=False)
    wrong = [
        f"{name}: {mine} against {other}" for (name, mine), (_, other) in pairs if mine != other
    ]
    holds = bool(ours) and len(ours) == len(theirs) and not wrong
    harness.check(
        holds, f"{what}: {len(ours) - len(wrong)} of {len(theirs)} kernels equal", "\n".join(wrong)
    )


def totals(harness: Harness) -> None:
    """Sectors and conflicts, counted on the device and streamed."""
    recorded = []
    for row in read_csv(WORKLOADS / "patterns.ncu-sm90.csv"):
        conflicts = int(row["shared_wavefronts"]) - int(row["shared_wavefronts_ideal"])
        recorded.append(
            (
                row["kernel"],
                Totals(int(row["global_sectors_ideal"]), int(row["global_sectors"]), conflicts),
            )
        )
    for program in ["patterns", "accesses"]:
        measured = right_answers(harness, f"./{program}")
        counted, streamed = (
            harness.analyze([f"./{program}"], *flags) for flags in ([], ["--stream"])
        )
        harness.check(
            all(f"{program}: ok" in run.output for run in (counted, streamed)),
            f"{program}: ok",
            counted.output + streamed.output,
        )
        harness.check(
            counted.sites() == streamed.sites(),
            f"{program}: every site is the same counted and streamed",
        )
        compare(harness, f"{program} against Nsight Compute", counted.kernels(), measured)
        compare(
            harness, f"{program}, streamed, against Nsight Compute", streamed.kernels(), measured
        )
        if program == "patterns":
            compare(
                harness,
                "patterns, counted, against patterns.ncu-sm90.csv",
                counted.kernels(),
                recorded,
            )
            compare(
                harness,
                "patterns, streamed, against patterns.ncu-sm90.csv",
                streamed.kernels(),
                recorded,
            )


def analyzers(harness: Harness) -> None:
    """Each analyzer alone, and the filters."""

    def one(analyzer: str) -> None:
        run = harness.analyze(["./patterns"], analyzer=analyzer)
        holds = run.status == 0 and "patterns: ok" in run.output and len(run.rows) >= 14
        harness.check(holds, f"{analyzer} gives {len(run.rows)} rows", run.output)

    def filtered(flags: list[str], blocks: int) -> None:
        run = harness.analyze(["./patterns"], "-k", "copy_coalesced", *flags)
        harness.check(
            run.executions() == blocks * 16, f"{' '.join(flags)} keeps {blocks} blocks", run.output
        )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(one, ANALYZERS))
        list(pool.map(filtered, [["--sample", "5"], ["--filter-x", "3:10", "--stream"]], [13, 7]))


def large(harness: Harness) -> None:
    """The large kernels that the benchmark times, counted and streamed."""
    measured = parse_totals(profile(harness, ["./overhead"]))
    counted = harness.analyze(["./overhead"])
    compare(harness, "overhead against Nsight Compute", counted.kernels(), measured)
    streamed = harness.analyze(["./overhead"], "-k", "saxpy|gather", analyzer="Heatmap")
    for name in ["saxpy", "gather"]:
        rows = [row for row in streamed.rows if row["kernel"].startswith(name)]
        accesses = sum(int(row["accesses"]) for row in rows)
        claim = f"{name}: the heatmap has {accesses} accesses"
        harness.check(accesses == LARGE_KERNEL_ACCESSES, claim, streamed.output)


def copies(harness: Harness) -> None:
    """Each of the three copies moves 64 tiles of 4 KiB."""
    for flags in ([], ["--stream"]):
        run = harness.analyze(["./copies"], *flags)
        columns = ["isa_instruction", "kind", "executions", "lines_used"]
        rows = sorted([row[it] for it in columns] for row in run.rows if row["isa_instruction"])
        kinds = [
            ["cp.async.bulk", "read"],
            ["cp.async.bulk", "write"],
            ["mbarrier.expect_tx", "read"],
        ]
        holds = "copies: ok" in run.output and rows == [[*it, "64", "8192"] for it in kinds]
        harness.check(holds, f"copies {flags}: their bytes are counted", f"{rows}\n{run.output}")


def repeats(harness: Harness) -> None:
    """Later dispatches send fewer examples, and a patch counts them with other code."""
    for program in ["./accesses", "./accesses-bare"]:
        kernels = harness.analyze([program, "again", "again"]).kernels()
        compare(harness, f"{program}, three times", kernels, 3 * kernels[: len(kernels) // 3])
    run = harness.analyze(["./cub_sort"], "-k", "Histogram")
    figures = {totals for _, totals in run.kernels()}
    measured = parse_totals(profile(harness, ["-k", "regex:Histogram", "-c", "1", "./cub_sort"]))
    holds = "cub_sort: ok" in run.output and figures == {measured[0][1]} and len(run.kernels()) == 6
    claim = "each of six dispatches of CUB's histogram has Nsight Compute's figures"
    harness.check(holds, claim, f"{figures} against {measured}\n{run.output}")


def triton(harness: Harness) -> None:
    """Triton under PyTorch, with its autotuner at work."""
    script = ["python3", str(ROOT / "assets/examples/triton/with_pytorch.py")]
    run = harness.analyze(script, "-d", "1", "-k", "^(add|softmax|matmul)$")
    right = all(f"{name}: ok" in run.output for name in ["add", "softmax", "matmul"])
    harness.check(run.status == 0 and right, "Triton: the results are right", run.output)
    lines = {(row["file"], row["line"]) for row in run.rows}
    harness.check(
        bool(lines) and all(file.endswith(".py") and int(line) for file, line in lines),
        f"Triton: every site is on one of {len(lines)} lines of Python",
        str(lines),
    )
    sums = harness.analyze(["python3", str(PROGRAMS / "column_sums.py")], "-k", "column_sums")
    calls = [row["inlined_at"] for row in sums.rows if row["file"].endswith("standard.py")]
    holds = bool(calls) and all(f"{PROGRAMS}/column_sums.py:12" in call for call in calls)
    harness.check(holds, "Triton: a site in tl.sum names the line that calls it", str(sums.rows))
    # Nsight Compute would replay each of the autotuner's launches, so it sees each variant once.
    once = ["-k", "regex:^(add|softmax|matmul)$", *script, "--once"]
    copies = async_copy_excess(
        profile(harness, ["--print-source", "sass", *once], METRICS[2:], "source")
    )
    measured = []
    for (name, theirs), excess in zip(parse_totals(profile(harness, once)), copies, strict=True):
        print(f"      {name}: {theirs}, of which {excess} are at a cp.async")
        # These copies go past L1, and the hardware's counter has no conflicts for them.
        measured.append((name, theirs._replace(conflicts=theirs.conflicts - excess)))
    compare(harness, "Triton against Nsight Compute", run.kernels(), measured)
