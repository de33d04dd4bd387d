"""Kernels are captured unharmed and replay to the same bytes, and wrong versions are noticed."""

import json
import shutil
from pathlib import Path
from typing import Any

from harness import CAPTURED, Harness

PRODUCT = "nvjet|gemm|cutlass"


def capture(
    harness: Harness, name: str, kernel: str, program: list[str], *flags: str, **variables: str
) -> str:
    """Checks that the program's own results are right, and gives all that was printed."""
    shutil.rmtree(harness.folder / name, ignore_errors=True)
    command = [harness.omniprobe, "capture", "-k", kernel, "-o", name, *flags, "--", *program]
    process = harness.start(command, **variables)
    output, _ = process.communicate()
    harness.check(process.returncode == 0 and "right\n" in output, f"{name} is made", output)
    return output


def answer(harness: Harness, words: list[str]) -> tuple[int, dict[str, Any], str]:
    status, output = harness.run([harness.omniprobe, *words, "--json"])
    start = output.find("{\n")
    return status, json.JSONDecoder().raw_decode(output, start)[0] if start >= 0 else {}, output


def replays(harness: Harness, name: str, expected: list[str], *flags: str) -> dict[str, Any]:
    status, found, output = answer(harness, ["replay", name, *flags])
    versions = found.get("versions", [])
    holds = [version["result"] for version in versions] == expected
    holds &= status == (0 if set(expected) == {"same"} else 3)
    holds &= all(it["compared_bytes"] > 0 for it in versions if it["result"] == "same")
    harness.check(holds, f"replay {' '.join([name, *flags])}: {', '.join(expected)}", output)
    return found


def case(name: str, image: str = "cuda_cases.fatbin") -> list[str]:
    return ["./cuda_cases", image, name]


def size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def captures(harness: Harness) -> None:
    """Lists, variables, each kind of memory, tensor maps, faults and the edit loop."""
    others = ["--code", "cuda_cases-moved.ptx", "--code", "cuda_cases-flawed"]
    for name, program in [
        ("runtime.capture", ["./cuda_cases-runtime"]),
        ("forked.capture", case("forked", "cuda_cases.cubin")),
        ("walk.capture", case("walk")),
    ]:
        capture(harness, name, "walk", program, "-d", "3")
        found = replays(harness, name, ["same", "same", "wrong"], *others)
        differences = [it for version in found["versions"] for it in version["differences"]]
        places = [(it["count"], it["index"]) for it in differences]
        harness.check(places == [(1, 777)], f"{name}: the one wrong element is named", str(places))
    _, found, output = answer(
        harness, ["replay", "walk.capture", "-a", "MemoryAnalysis", "-t", "csv"]
    )
    harness.check("cuda_cases.cu" in (found.get("report") or ""), "a replay is analysed", output)

    replays(harness, "walk.capture", ["same", "same"], "--rebuild", "--command", "nvcc -O2")
    tuning = ["-D", "FLAW=1,2", "--max-registers", "32,64", "--command", "nvcc -O2"]
    status, found, output = answer(harness, ["tune", "walk.capture", "--fresh", *tuning])
    counts = [len(it[key]) for it in found.get("captures", []) for key in ("ranked", "rejected")]
    harness.check(status == 0 and counts == [2, 2], "tune rejects the wrong versions", output)

    for name, kernel in [("mapped", "sweep"), ("fetch", "fetch"), ("copies", "copy")]:
        capture(harness, f"{name}.capture", kernel, case(name))
        replays(harness, f"{name}.capture", ["same"])

    for image in ["cuda_cases.fatbin", "cuda_cases.cubin"]:
        output = capture(harness, "sparse.capture", "sweep", case("sparse-1GiB", image))
        found_bytes = size(harness.folder / "sparse.capture")
        claim = f"64 KiB of 1 GiB, from {image}, take {found_bytes} bytes"
        harness.check(0 < found_bytes < 4_000_000, claim, output)
        replays(harness, "sparse.capture", ["same"])

    command = [harness.omniprobe, "capture", "-k", "sweep", "-o", "faults.capture", "--"]
    _, output = harness.run([*command, *case("faults")])
    holds = "gave 700" in output and "input but no results" in output
    harness.check(holds, "a kernel that faults leaves its input", output)
    replays(harness, "faults.capture", ["stopped"])


def rehearsals(harness: Harness) -> None:
    """A kernel that works in place is timed and probed, and has its effect once."""
    for name, image, verdict in [
        ("sparse", "cuda_cases-unmanaged.fatbin", "sweep was rehearsed"),
        ("mapped", "cuda_cases-unmanaged.fatbin", "sweep was rehearsed"),
        ("walk", "cuda_cases.fatbin", "was not rehearsed"),
    ]:
        command = [harness.omniprobe, "advise", "--rehearse", "-v", "--", *case(name, image)]
        status, output = harness.run(command)
        holds = status == 0 and "right\n" in output and verdict in output
        harness.check(holds, f"{name}: {verdict}", output)


def torch_captures(harness: Harness) -> None:
    """A cuBLAS product and an autotuned Triton kernel, with both of PyTorch's allocators."""
    program = ["python3", str(CAPTURED / "torch_cases.py")]
    for expands in (False, True):
        allocator = {"PYTORCH_CUDA_ALLOC_CONF": f"expandable_segments:{expands}"}
        capture(harness, f"product-{expands}.capture", PRODUCT, program, **allocator)
        replays(harness, f"product-{expands}.capture", ["same"])
        capture(harness, f"triton-{expands}.capture", "halve", program, **allocator)
        replays(harness, f"triton-{expands}.capture", ["same", "same"], "--rebuild")
    script = harness.folder / "triton-True.capture/sources/halve_script.py"
    script.write_text(script.read_text().replace("0.5 *", "0.25 *"))
    replays(harness, "triton-True.capture", ["same", "wrong"], "--rebuild", "--no-findings")
