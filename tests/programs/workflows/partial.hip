// Kernels of which a run may see only a part, or see in another size. The first argument picks one.
#include <hip/hip_runtime.h>
#include <csignal>
#include <cstdlib>
#include <string>

__global__ void two_lines(float *p) {
  p[threadIdx.x * 32] = 1;
  p[4096 + threadIdx.x] = 1;
}

struct Operation { __device__ virtual void apply(float *p) { p[threadIdx.x] = 2; } };
struct Strided : Operation { __device__ void apply(float *p) override { p[threadIdx.x * 32] = 1; } };
__global__ void indirect(float *p, int strided) {
  Operation plain;
  Strided other;
  p[4096 + threadIdx.x] = 0;
  Operation *volatile chosen = strided ? &other : &plain;
  chosen->apply(p);
}

__global__ void ragged(float *p, int count, int stride) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) p[i * stride] = 1;
}

int main(int, char **words) {
  std::string mode = words[1];
  float *p;
  if (hipMalloc(&p, 4 << 20) != hipSuccess) return 1;
  if (mode == "indirect") indirect<<<1, 64>>>(p, 1);
  else if (mode != "ragged") two_lines<<<1, 64>>>(p);
  else ragged<<<(std::atoi(words[2]) + 255) / 256, 256>>>(p, std::atoi(words[2]), std::atoi(words[3]));
  if (hipDeviceSynchronize() != hipSuccess) return 1;
  if (mode == "killed") std::raise(SIGKILL);
}
