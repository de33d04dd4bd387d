"""Runs a training script, and then times more of its steps for each line of input.

steps_on_demand.py SCRIPT [ARGUMENT...]
"""

import runpy
import statistics
import sys

# A process that has just waited is slow with a tool or without, which would hide the tool's cost.
WARM_UP_STEPS = 4
TIMED_STEPS = 10

del sys.argv[0]
step = runpy.run_path(sys.argv[0])["step"]
for _ in sys.stdin:
    times = [step()[0] for _ in range(WARM_UP_STEPS + TIMED_STEPS)]
    print(f"this turn {statistics.median(times[WARM_UP_STEPS:]):.3f} ms", flush=True)
