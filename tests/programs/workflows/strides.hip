// Usage: strides GLOBAL_STRIDE LDS_STRIDE [DISPATCHES]
// Without DISPATCHES, rank N of an MPI job launches the kernel N + 1 times. Each launch has 4 waves.
#include "portable.h"

constexpr int N = 256;

__device__ __noinline__ float twice(float value) { return value + value; }

__global__ void strided(const float *in, float *out, int global_stride, int lds_stride) {
  __shared__ float slots[64 * 32];
  int i = blockIdx.x * 64 + threadIdx.x;
  slots[threadIdx.x * lds_stride] = in[i * global_stride];
  __syncthreads();
  out[i] = twice(slots[(threadIdx.x ^ 32) * lds_stride]);
}

int main(int count, char **words) {
  const char *rank = std::getenv("OMPI_COMM_WORLD_RANK");
  int global_stride = std::atoi(words[1]), lds_stride = std::atoi(words[2]);
  int dispatches = count > 3 ? std::atoi(words[3]) : rank ? std::atoi(rank) + 1 : 1;
  Buffer<float> in(32 * N), out(N);
  for (int i = 0; i < 32 * N; i++) in.host[i] = float(i);
  in.upload();
  for (int i = 0; i < dispatches; i++) {
    strided<<<N / 64, 64>>>(in.device, out.device, global_stride, lds_stride);
    out.expect("strided", [&](int i) { return 2 * (i ^ 32) * global_stride; });
  }
}
