// Built several times, as code objects whose kernels share a name and differ in what they do.
#include <hip/hip_runtime.h>

extern "C" __global__ void fill(int *out) { out[threadIdx.x * STRIDE] = NUMBER; }
