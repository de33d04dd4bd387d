// The kernels that driver_api.c loads.
__device__ int bias = 1;

extern "C" __global__ void fill(int *data, char step) { data[threadIdx.x * 2] = threadIdx.x * step + bias; }

extern "C" __global__ void clear(int *data) { data[threadIdx.x] = 0; }
