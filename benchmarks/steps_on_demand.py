"""Runs a training script, and then times a few more of its steps for each line of input.

steps_on_demand.py SCRIPT [ARGUMENT...]
"""

import runpy
import statistics
import sys

STEPS = 5

del sys.argv[0]
step = runpy.run_path(sys.argv[0])["step"]
for _ in sys.stdin:
    print(f"this turn {statistics.median(step()[0] for _ in range(STEPS)):.3f} ms", flush=True)
