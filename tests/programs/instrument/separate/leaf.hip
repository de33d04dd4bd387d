#include <hip/hip_runtime.h>

__device__ int every_other(const int *in) { return in[threadIdx.x * 2]; }

template <int STRIDE> __device__ int fixed(const int *in) { return in[threadIdx.x * STRIDE]; }
template __device__ int fixed<4>(const int *);
