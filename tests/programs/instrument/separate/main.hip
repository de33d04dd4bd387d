// With -fgpu-rdc: a kernel whose accesses are in other translation units.
#include "../data.h"

__device__ int strided(const int *in, int stride);
__device__ int foreign(const int *in);
template <int STRIDE> __device__ int fixed(const int *in);
extern __device__ int bias;

__global__ void across_units(const int *in, int *out) {
  out[threadIdx.x] = strided(in, 32) + fixed<4>(in) + foreign(in) + bias;
}

int main() {
  Random<int> in(N);
  Buffer<int> out(64);
  across_units<<<1, 64>>>(in.device, out.device);
  out.expect("across_units", [&](int t) { return in[t * 32] + in[t * 2] + in[t * 4] + in[t] + 7; });
  std::puts("separate: ok");
}
