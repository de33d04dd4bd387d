"""Doubles every 16th element of an array, with the framework that the argument names."""

import os
import sys

import numpy as np

values = np.arange(1 << 20, dtype=np.float32)


def with_cupy():
    import cupy

    return (cupy.asarray(values)[::16] * 2).get()


def with_numba():
    # Some versions of numba-cuda need this name, which NumPy 2.5 has dropped.
    np.row_stack = np.vstack
    from numba import cuda

    @cuda.jit
    def double(source, out):
        out[cuda.grid(1)] = 2 * source[16 * cuda.grid(1)]

    out = cuda.device_array(len(values) // 16, np.float32)
    double[len(out) // 256, 256](cuda.to_device(values), out)
    return out.copy_to_host()


def with_jax():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    return np.asarray(jax.jit(lambda source: source[::16] * 2)(values))


name = sys.argv[1]
result = {"cupy": with_cupy, "numba": with_numba, "jax": with_jax}[name]()
print(f"{name}: {'ok' if np.array_equal(result, values[::16] * 2) else 'WRONG'}")
