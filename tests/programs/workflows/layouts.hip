// Kernels for which `advise` must name a change that can be made as it is worded.
#include <hip/hip_runtime.h>

constexpr int SIDE = 1024, BLOCKS = 2048;

// As in sequence alignment, the lanes walk the diagonals of a flat array whose pitch is 33.
__global__ void diagonals(float *out) {
  __shared__ volatile float scores[33 * 33];
  for (int i = threadIdx.x; i < 33 * 33; i += 128) scores[i] = i;
  __syncthreads();
  float sum = 0;
  for (int turn = 0; turn < 16; turn++) sum += scores[threadIdx.x % 32 * 33 + 32 - threadIdx.x % 32];
  out[blockIdx.x * 128 + threadIdx.x] = sum;
}

__global__ void swapped(const float *in, float *out) {
  int row = blockIdx.x * 64 + threadIdx.x, column = blockIdx.y * 4 + threadIdx.y;
  out[row * SIDE + column] = in[row * SIDE + column];
}

__device__ float fetch(const float *in, int i) { return in[i * 16]; }

__global__ void inlined(const float *in, float *out) {
  int i = blockIdx.x * 256 + threadIdx.x;
  float sum = fetch(in, i);
  sum += fetch(in + 4 * SIDE * SIDE, i);
  out[i] = sum;
}

// Neighbouring workgroups share most of what they read.
__global__ void stencil(const float *in, float *out) {
  int i = (blockIdx.y + 1) * SIDE + blockIdx.x * 256 + threadIdx.x;
  out[i] = in[i - SIDE] + in[i] + in[i + SIDE];
}

__global__ void indexed(float *out) {
  int i = blockIdx.x * 256 + threadIdx.x;
  float bins[128] = {};
  bins[i % 128] = 1;
  out[i] = bins[i / 3 % 128];
}

int main() {
  float *in, *out;
  if (hipMalloc(&in, 32 * SIDE * SIDE) || hipMalloc(&out, 4 * SIDE * SIDE)) return 1;
  diagonals<<<BLOCKS, 128>>>(out);
  swapped<<<dim3(SIDE / 64, SIDE / 4), dim3(64, 4)>>>(in, out);
  inlined<<<SIDE, 256>>>(in, out);
  stencil<<<dim3(SIDE / 256, SIDE - 2), 256>>>(in, out);
  indexed<<<SIDE, 256>>>(out);
  return hipDeviceSynchronize();
}
