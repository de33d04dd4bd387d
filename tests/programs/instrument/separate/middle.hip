#include <hip/hip_runtime.h>

__device__ int every_other(const int *in);
__device__ int bias = 7;

__device__ int strided(const int *in, int stride) { return in[threadIdx.x * stride] + every_other(in); }
