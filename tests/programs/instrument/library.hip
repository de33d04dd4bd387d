// A kernel for a shared library or a code object of its own.
#include <hip/hip_runtime.h>

extern "C" __global__ void spread(const int *in, int *out) {
  int value = in[threadIdx.x * 32];
  out[threadIdx.x] = value;
}

extern "C" void launch(const int *in, int *out) { spread<<<1, 64>>>(in, out); }
