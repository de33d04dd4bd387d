#!/usr/bin/env python3
"""Hold a shadow run's rates, at the default budget, against those of a whole observation.

The kernel is rocBLAS's half-precision product, and the software GPU plays the card. The exit status
is 1 if a rate is further off than its limit.
"""

import argparse
import csv
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from rocblas_product import REPOSITORY, build

LARGEST_ERROR = 0.05
Rows = list[dict[str, str]]


def rates(rows: Rows) -> dict[str, float]:
    """Give the figures that do not grow with the number of workgroups."""

    def total(column: str, space: str) -> int:
        return sum(int(row[column]) for row in rows if row["space"] == space)

    return {
        "lines used for each needed": total("lines_used", "global")
        / total("lines_needed", "global"),
        "conflicts for each LDS access": total("bank_conflicts", "lds")
        / total("executions", "lds"),
    }


def main() -> None:
    """Run each size both ways."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=REPOSITORY / "target/release/omniprobe")
    parser.add_argument("--emulate", default="gfx942")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("sizes", nargs="*", default=["3000", "4096"])
    options = parser.parse_args()
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        program, table = Path(folder) / "product", Path(folder) / "table.csv"
        environment = {**os.environ, "ROCBLAS_TENSILE_LIBPATH": str(build(program))}

        def analyse(size: str, observe: str) -> Rows:
            # The software GPU takes far longer over the original than a card would.
            flags = f"--emulate {options.emulate} -i -a MemoryAnalysis -k Cijk --patience 600 -l"
            subprocess.run(
                [options.binary, *flags.split(), table, "--", program, size],
                env={**environment, "OMNIPROBE_OBSERVE": observe},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
            )
            return list(csv.DictReader(table.read_text().splitlines()))

        for size in options.sizes:
            whole = rates(analyse(size, "always"))
            shadows = [analyse(size, "shadow") for _ in range(options.runs)]
            print(f"{size}: {'; '.join(rows[0]['coverage'] for rows in shadows)}")
            for name, right in whole.items():
                found = [rates(rows)[name] for rows in shadows]
                worst = max(worst, *(abs(rate - right) / (right or 1) for rate in found))
                spread = f"{statistics.median(found):.4f} ({min(found):.4f} to {max(found):.4f})"
                print(f"  {name}: {spread}, against {right:.4f}", flush=True)
    print(f"the largest error is {worst:.2%}, and the limit is {LARGEST_ERROR:.0%}")
    sys.exit(worst > LARGEST_ERROR)


if __name__ == "__main__":
    main()
