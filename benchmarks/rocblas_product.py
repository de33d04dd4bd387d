#!/usr/bin/env python3
"""Time rocBLAS's half-precision product on the software GPU, beside NumPy's in single precision.

Both run on one core and take turns. The times are CPU seconds. It needs NumPy, which the Python
of `scripts/setup triton` has. The exit status is 1 if the ratio of the medians exceeds its limit.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
LARGEST_RATIO = 25


def build(program: Path) -> Path:
    """Compile the program for ROCm 7, and give the folder of rocBLAS's kernels."""
    source = "-x c++ -D__HIP_PLATFORM_AMD__ benchmarks/rocblas_product.cpp -lrocblas"
    command = f'source scripts/hip-env && "$HIP_CXX" "${{HIP_FLAGS[@]}}" {source} -o "$0"'
    environment = {**os.environ, "OMNIPROBE_TEST_ROCM": "7"}
    subprocess.run(["bash", "-c", command, program], cwd=REPOSITORY, env=environment, check=True)
    toolchain = Path(os.environ.get("OMNIPROBE_TOOLCHAIN", REPOSITORY / ".toolchain"))
    return toolchain / "rocm7/lib/rocblas/5/library"


def blas_product(size: int) -> Callable[[], float]:
    """Give a function that times one product by NumPy's OpenBLAS."""
    # OpenBLAS counts the cores that it may use when it is loaded.
    import numpy as np

    a, b, c = np.random.default_rng(1).random((3, size, size), dtype=np.float32)

    def timed() -> float:
        start = time.process_time()
        np.matmul(a, b, out=c)
        return time.process_time() - start

    timed()
    return timed


def main() -> None:
    """Run both, and print their times."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=REPOSITORY / "target/release/omniprobe")
    parser.add_argument("--emulate", default="gfx942")
    parser.add_argument("--size", type=int, default=2048)
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    blas = blas_product(options.size)
    seconds: dict[str, list[float]] = {"software GPU": [], "OpenBLAS": []}
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "product"
        environment = {**os.environ, "ROCBLAS_TENSILE_LIBPATH": str(build(program))}
        launcher = [options.binary, "--emulate", options.emulate, "-l", "/dev/null", "--"]
        with subprocess.Popen(
            [*launcher, program, str(options.size)],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as gpu:
            assert gpu.stdin and gpu.stdout
            for _ in range(options.runs):
                print(file=gpu.stdin, flush=True)
                answer = gpu.stdout.readline()
                if not answer:
                    sys.exit("the product on the software GPU failed")
                seconds["software GPU"].append(float(answer))
                seconds["OpenBLAS"].append(blas())
    for name, times in seconds.items():
        print(f"{name}: {statistics.median(times):.3f} s ({min(times):.3f} to {max(times):.3f})")
    emulated, native = map(statistics.median, seconds.values())
    print(f"ratio: {emulated / native:.1f}, and the limit is {LARGEST_RATIO}")
    sys.exit(emulated > LARGEST_RATIO * native)


if __name__ == "__main__":
    main()
