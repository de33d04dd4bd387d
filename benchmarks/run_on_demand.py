"""Imports the libraries of train_step.py, and runs it after a line of input.

run_on_demand.py SCRIPT MODEL MODE
"""

import importlib
import runpy
import sys
import time

LIBRARIES = {"gpt2": "transformers.models.gpt2.modeling_gpt2", "resnet": "torchvision"}

del sys.argv[0]
script, model, _ = sys.argv
began = time.perf_counter()
importlib.import_module(LIBRARIES[model])
importlib.import_module("torch._inductor.compile_fx")
print(f"imports {(time.perf_counter() - began) * 1e3:.0f} ms", flush=True)
input()
runpy.run_path(script)
