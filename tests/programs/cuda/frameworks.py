"""Doubles every 16th element of an array, with the framework that the argument names."""

import ctypes
import os
import sys
import tempfile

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


def with_raw_kernel():
    import cupy

    source = """extern "C" __global__ void doubled(const float *source, float *out) {
        int i = blockIdx.x * 256 + threadIdx.x;
        out[i] = 2 * source[16 * i];
    }"""
    out = cupy.empty(len(values) // 16, np.float32)
    cupy.RawKernel(source, "doubled")((len(out) // 256,), (256,), (cupy.asarray(values), out))
    return out.get()


def with_extension():
    import torch
    from torch.utils.cpp_extension import load

    source = os.path.join(os.path.dirname(__file__), "extension.cu")
    with tempfile.TemporaryDirectory() as folder:
        library = load("doubled", [source], build_directory=folder, is_python_module=False)
        launch = ctypes.CDLL(library).launch
    tensors = [torch.from_numpy(values).cuda(), torch.empty(len(values) // 16, device="cuda")]
    launch(*(ctypes.c_void_p(tensor.data_ptr()) for tensor in tensors), len(values) // 16)
    return tensors[1].cpu().numpy()


def with_inductor():
    import torch
    from torch._inductor import config

    # Falling back to Triton's slower launcher is then an error.
    config.strict_static_triton_launcher, config.compile_threads = True, 1
    doubled = torch.compile(lambda source: source[::16] * 2)
    return doubled(torch.from_numpy(values).cuda()).cpu().numpy()


def with_jax():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    return np.asarray(jax.jit(lambda source: source[::16] * 2)(values))


name = sys.argv[1]
result = globals()[f"with_{name}"]()
print(f"{name}: {'ok' if np.array_equal(result, values[::16] * 2) else 'WRONG'}")
