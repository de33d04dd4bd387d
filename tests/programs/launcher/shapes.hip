// Launches two templates five times each, in two shapes.
#include <hip/hip_runtime.h>

namespace lib {
template <typename T> __global__ void fill(T *out, int stride) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i * stride] = 1;
  out[8192 + i * (blockIdx.x + 1)] = 2;
}

template <typename T> __global__ void fill_more(T *out) { out[threadIdx.x * 2] = 3; }
} // namespace lib

int main() {
  float *out;
  if (hipMalloc(&out, 1 << 16) != hipSuccess) return 1;
  for (int step = 1; step <= 5; step++) {
    lib::fill<<<step < 3 ? 4 : 6, 64>>>(out, step);
    lib::fill_more<<<1, 64>>>(out);
  }
  return hipDeviceSynchronize();
}
