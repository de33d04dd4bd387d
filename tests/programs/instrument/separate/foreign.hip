// Compiled without instrumentation.
#include <hip/hip_runtime.h>

__device__ int foreign(const int *in) { return in[threadIdx.x]; }
