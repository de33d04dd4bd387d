"""Prepares the kernels that stock Triton compiles for omniprobe's preload.

`hook` wraps Triton's `compile`. For each kernel that it returns, `notes` tells the preload what the
binary does not say, with names from `variants`. While instrumenting, `cache` keeps Triton out of
the user's own cache, and `clones` adds instrumented copies to AMD code objects through `codegen`.
`autotuning` marks the launches that are only made to be timed.
"""
