"""A FlyDSL kernel whose lanes each read a cache line of their own.

Usage: flydsl_gather.py HIP_LIBRARY
"""

import ctypes
import sys
from unittest import mock

import numpy as np

# FlyDSL imports PyTorch only to know its types.
sys.modules["torch"] = mock.Mock(Tensor=type("Tensor", (), {}))
sys.modules["torch"].cuda.Stream = type("Stream", (), {})

import flydsl.compiler as flyc  # noqa: E402
import flydsl.expr as fx  # noqa: E402

WORKGROUPS, LANES, STRIDE = 8, 64, 32
TO_DEVICE, TO_HOST = 1, 2
hip = ctypes.CDLL(sys.argv[1])


@flyc.kernel
def gather(source: fx.Pointer, target: fx.Pointer):
    index = fx.block_idx.x * LANES + fx.thread_idx.x
    value = fx.ptr_load(fx.add_offset(source, index * STRIDE))
    fx.ptr_store(value, fx.add_offset(target, index))


@flyc.jit
def launch(source: fx.Pointer, target: fx.Pointer):
    gather(source, target).launch(grid=(WORKGROUPS, 1, 1), block=(LANES, 1, 1))


def upload(values):
    pointer, size = ctypes.c_void_p(), ctypes.c_size_t(values.nbytes)
    assert hip.hipMalloc(ctypes.byref(pointer), size) == 0
    assert hip.hipMemcpy(pointer, values.ctypes, size, TO_DEVICE) == 0
    return pointer


values = np.arange(WORKGROUPS * LANES * STRIDE, dtype=np.float32)
found = np.zeros(WORKGROUPS * LANES, dtype=np.float32)
pointers = [upload(values), upload(found)]
launch(*(flyc.from_c_void_p(fx.Float32, pointer) for pointer in pointers))
assert hip.hipMemcpy(found.ctypes, pointers[1], ctypes.c_size_t(found.nbytes), TO_HOST) == 0
assert (found == values[::STRIDE]).all()
print("gather: ok")
