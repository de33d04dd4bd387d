"""Runs a training script, and then prints what each kernel takes of a step under torch.profiler.

profiled_steps.py SCRIPT [ARGUMENT...]
"""

import runpy
import sys

from torch.profiler import ProfilerActivity, profile

STEPS = 5

del sys.argv[0]
step = runpy.run_path(sys.argv[0])["step"]
with profile(activities=[ProfilerActivity.CUDA]) as profiler:
    for _ in range(STEPS):
        step()
for event in profiler.key_averages():
    if event.self_device_time_total and not event.key.startswith(("Memcpy", "Memset")):
        print(f"kernel {event.self_device_time_total / 1000 / STEPS:.6f} ms {event.key}")
