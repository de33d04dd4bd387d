// Transposes through LDS tiles whose paddings are given at compile time, and a kernel that overruns its buffer.
#include "portable.h"

#ifndef PADDINGS
#define PADDINGS 0, 0, 0
#endif
constexpr int PADDING[] = {PADDINGS};
constexpr int DIM = 64;
constexpr int TILE = 32;

template <typename T, int PAD> __global__ void transpose(const T *in, T *out) {
  __shared__ T tile[TILE][TILE + PAD];
  int x = blockIdx.x * TILE + threadIdx.x;
  int y = blockIdx.y * TILE + threadIdx.y;
  tile[threadIdx.y][threadIdx.x] = in[y * DIM + x];
  __syncthreads();
  x = blockIdx.y * TILE + threadIdx.x;
  y = blockIdx.x * TILE + threadIdx.y;
  out[y * DIM + x] = tile[threadIdx.x][threadIdx.y];
}

// Reads every other float, and writes 24 too many.
__global__ void overrun(const float *in, float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[2 * i];
}

// A quarter of the lanes take a long loop.
__global__ void diverge(float *out, int rounds) {
  float value = threadIdx.x;
  if (threadIdx.x % 4 == 0) {
#pragma nounroll
    for (int round = 0; round < rounds; round++) value = value * 0.5f + round;
  }
  out[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

template <typename T, int PAD> void check_transpose() {
  constexpr int WIDTH = sizeof(T) / sizeof(float);
  Buffer<float> in(DIM * DIM * WIDTH), out(DIM * DIM * WIDTH);
  for (size_t i = 0; i < in.host.size(); i++) in.host[i] = float(i / WIDTH);
  in.upload();
  transpose<T, PAD><<<dim3(DIM / TILE, DIM / TILE), dim3(TILE, TILE)>>>((T *)in.device, (T *)out.device);
  out.expect("transpose", [](int i) { return i / WIDTH % DIM * DIM + i / WIDTH / DIM; });
}

int main() {
  check_transpose<float, PADDING[0]>();
  check_transpose<double, PADDING[1]>();
  check_transpose<float4, PADDING[2]>();

  // The allocation is rounded up to whole pages, so the overrun does not fault.
  Buffer<float> in(2048), out(1000);
  in.upload();
  overrun<<<4, 256>>>(in.device, out.device);
  diverge<<<8, 64>>>(out.device, 50);
  out.download();
  std::puts("tiles: ok");
}
