#!/usr/bin/env python3
"""Runs the tests that need an NVIDIA GPU of architecture sm_90.

    tests/gpu/run.py [--omniprobe PATH] [--keep FOLDER] [PART...]

It needs nvcc, ncu and a python3 with PyTorch on the PATH, and permission to read the GPU's
counters. It does not need cargo. The exit status is 1 if a check fails.
"""

import signal
import sys
import traceback

from captures import captures, rehearsals, torch_captures
from costs import advice, costs
from faults import faults, soak
from figures import analyzers, copies, large, repeats, totals, triton
from harness import argument_parser, opened
from launches import launches
from libraries import frameworks, neighbours, operations
from patching import patched, patched_launches
from training import training

WITH_CLONES = [totals, analyzers, large, copies, repeats, launches, triton, faults, soak]
WITH_PATCHES = [patched, patched_launches, operations, neighbours, frameworks, training]
ESTIMATES = [costs, advice]
CAPTURES = [captures, torch_captures, rehearsals]
PARTS = {part.__name__: part for part in WITH_CLONES + WITH_PATCHES + ESTIMATES + CAPTURES}


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all)"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(PARTS)}")

    # A shell makes its background jobs ignore Ctrl-C, and the tests of Ctrl-C would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with opened(parser, options) as harness:
        harness.build()
        for name in options.parts or PARTS:
            try:
                PARTS[name](harness)
            except Exception:
                harness.check(False, f"{name} could not finish", traceback.format_exc())
    print(f"{sum(harness.results)} of {len(harness.results)} checks passed")
    return 0 if all(harness.results) else 1


if __name__ == "__main__":
    sys.exit(main())
