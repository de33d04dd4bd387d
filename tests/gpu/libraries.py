"""The kernels of PyTorch, cuBLAS and cuDNN, and of other frameworks."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import PROGRAMS, WORKLOADS, Harness, Totals
from nsight import async_copy_excess, parse_totals, profile

OPERATIONS = ["python3", str(WORKLOADS / "torch_ops.py")]
# What each framework's finding must quote. JAX's kernels have no source.
STRIDED_LOADS = {
    "cupy": "_raw_in0[",
    "raw_kernel": "out[i] = 2 * source[16 * i];",
    "numba": "2 * source[16 * cuda.grid(1)]",
    "extension": "out[i] = 2 * source[16 * i];",
    "inductor": "buffer in_ptr0 (argument 0); variant XBLOCK=",
    "jax": "",
}


def results(output: str) -> list[str]:
    return re.findall(r"^\w+: \d\.\d+e\+\d+$", output, re.MULTILINE)


def copy_excess(harness: Harness, dispatch: int) -> int:
    """The excess wavefronts at the cp.async of a dispatch in the stored report."""
    stored = ["--import", "operations.ncu-rep", "--launch-skip", str(dispatch - 1), "-c", "1"]
    page = ["--csv", "--page", "source", "--print-source", "sass", "--print-units", "base"]
    return sum(async_copy_excess(harness.run(["ncu", *stored, *page])[1]))


def operations(harness: Harness) -> None:
    """Single operations, against Nsight Compute."""
    with ThreadPoolExecutor() as pool:
        alone = pool.submit(harness.run, OPERATIONS)
        sorting = pool.submit(harness.analyze, OPERATIONS, "--range", "sort")
        thrice = pool.submit(harness.analyze, [*OPERATIONS, "3"])
        run = harness.analyze(OPERATIONS)
    expected = results(alone.result()[1])
    holds = run.status == 0 and len(expected) == 10 and results(run.output) == expected
    harness.check(holds, "PyTorch's operations give the same results", run.output)

    measured = parse_totals(profile(harness, ["-f", "--export", "operations", *OPERATIONS]))
    ours, wrong = run.dispatches(), []
    for number, (name, theirs) in enumerate(measured, start=1):
        # A kernel that only makes tensor copies has no rows.
        _, mine = ours.get(number, (name, Totals(0, 0, 0)))
        if mine != theirs:
            # At a cp.async, Nsight Compute counts a few hundred more, differently in each run.
            excess = copy_excess(harness, number)
            print(f"      {number}: {mine} against {theirs}, of which {excess} are at a cp.async")
            if (
                mine[:2] != theirs[:2]
                or not 0 <= theirs.conflicts - mine.conflicts <= excess / 10_000
            ):
                wrong.append(f"{number} {name[:60]}")
    claim = "15 dispatches have Nsight Compute's sectors and conflicts"
    harness.check(len(measured) == 15 and not wrong, claim, "\n".join(wrong))
    holds = Counter(thrice.result().kernels()) == Counter(3 * run.kernels())
    harness.check(holds, "so have their repeats", str(thrice.result().kernels()))

    chosen = sorted(sorting.result().dispatches())
    harness.check(chosen == [13, 14, 15], f"--range sort chooses {chosen}", sorting.result().output)


def neighbours(harness: Harness) -> None:
    """Another profiler in the process, and a limit that was set for the user's own kernels."""
    script = ["python3", str(PROGRAMS / "beside_libraries.py")]
    with ThreadPoolExecutor() as pool:
        taken = pool.submit(harness.analyze, [*script, "profile"])
        left = pool.submit(harness.analyze, [*script, "profile"], "--no-patching")
        own = pool.submit(harness.analyze, script, "--fail-on", "excess-lines")
        every = pool.submit(harness.analyze, script, "--fail-on", "excess-lines,patched")
    run = taken.result()
    holds = run.status == 0 and "run with --no-patching" in run.output
    harness.check(holds, "a collision with torch.profiler is said", run.output)
    run = left.result()
    holds = "the profiler saw kernels: True" in run.output
    harness.check(holds, "with --no-patching, torch.profiler works", run.output)
    statuses = [own.result().status, every.result().status]
    claim = "a limit holds for patched kernels only if it names them"
    harness.check(statuses == [0, 3], claim, own.result().output + every.result().output)


def frameworks(harness: Harness) -> None:
    """CuPy, numba, JAX, torch.compile and PyTorch's extensions, with no switches of their own."""
    script = ["python3", str(PROGRAMS / "frameworks.py")]

    def one(name: str) -> None:
        flags = ["-i", "-a", "MemoryAnalysis"]
        status, output = harness.run([harness.omniprobe, *flags, "--", *script, name])
        holds = status == 0 and f"{name}: ok" in output and STRIDED_LOADS[name] in output
        # Triton may give each lane several elements.
        holds &= (" bytes apart" if name == "inductor" else "64 bytes apart") in output
        harness.check(holds, f"{name}: the result is right, and the strided load is shown", output)

    with ThreadPoolExecutor() as pool:
        list(pool.map(one, STRIDED_LOADS))
    # This time the kernel comes from Inductor's cache, and Triton never sees it.
    one("inductor")
