#pragma once
#include "data.h"

__global__ void stencil_line(const float *in, float *out) {
  int i = thread();
  out[i] = in[i] + 2 * in[i + 1] + in[i + 2];
}

__global__ void stencil_cross(const float *in, float *out, int side) {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y, i = y * side + x;
  if (x > 0 && y > 0 && x < side - 1 && y < side - 1)
    out[i] = in[i - 1] + in[i + 1] + in[i - side] + in[i + side] - 4 * in[i];
}

__global__ void stencil_tiled(const float *in, float *out) {
  __shared__ float tile[18][18];
  int left = blockIdx.x * 16, top = blockIdx.y * 16, x = threadIdx.x, y = threadIdx.y;
  for (int i = y * 16 + x; i < 18 * 18; i += 256) tile[i / 18][i % 18] = in[(top + i / 18) * (SIDE + 2) + left + i % 18];
  __syncthreads();
  float total = 0;
  for (int dy = 0; dy < 3; dy++)
    for (int dx = 0; dx < 3; dx++) total += tile[y + dy][x + dx];
  out[(top + y) * SIDE + left + x] = total;
}

__global__ void stencil_marching(const double *__restrict__ in, double *__restrict__ out, int planes) {
  int i = threadIdx.y * 16 + threadIdx.x;
  double below = in[i], here = in[i + 256];
  for (int z = 0; z < planes; z++) {
    double above = in[i + (z + 2) * 256];
    out[i + z * 256] = below + above + in[i + (z + 1) * 256 + 16] - here;
    below = here, here = above;
  }
}

__constant__ int taps[5];

__global__ void convolve(const short *in, int *out) {
  int i = thread(), total = 0;
  for (int k = 0; k < 5; k++) total += taps[k] * in[i + k];
  out[i] = total;
}

__global__ void pool(const float *in, float *out) {
  int x = thread() % SIDE, y = thread() / SIDE;
  const float *corner = in + 2 * y * 2 * SIDE + 2 * x;
  out[thread()] = fmaxf(fmaxf(corner[0], corner[1]), fmaxf(corner[2 * SIDE], corner[2 * SIDE + 1]));
}

inline void stencils() {
  Random<float> in(4 * N);
  Zeros<float> out(N);
  dim3 tiles(SIDE / 16, SIDE / 16), tile(16, 16);
  stencil_cross<<<tiles, tile>>>(in.device, out.device, SIDE);
  out.expect("stencil_cross", [&](int i) {
    bool edge = i % SIDE == 0 || i < SIDE || i % SIDE == SIDE - 1 || i >= N - SIDE;
    return edge ? 0 : in[i - 1] + in[i + 1] + in[i - SIDE] + in[i + SIDE] - 4 * in[i];
  });
  stencil_line<<<GROUPS, GROUP>>>(in.device, out.device);
  out.expect("stencil_line", [&](int i) { return in[i] + 2 * in[i + 1] + in[i + 2]; });
  stencil_tiled<<<tiles, tile>>>(in.device, out.device);
  out.expect("stencil_tiled", [&](int i) {
    return sum(9, [&](int k) { return in[(i / SIDE + k / 3) * (SIDE + 2) + i % SIDE + k % 3]; });
  });
  pool<<<GROUPS, GROUP>>>(in.device, out.device);
  out.expect("pool", [&](int i) {
    int corner = i / SIDE * 4 * SIDE + i % SIDE * 2;
    return std::max({in[corner], in[corner + 1], in[corner + 2 * SIDE], in[corner + 2 * SIDE + 1]});
  });

  Random<double> cube(N + 1024);
  Buffer<double> marched(N);
  stencil_marching<<<1, tile>>>(cube.device, marched.device, N / 256);
  marched.expect("stencil_marching", [&](int i) { return cube[i] + cube[i + 512] + cube[i + 272] - cube[i + 256]; });

  Random<short> samples(N + 4);
  Buffer<int> filtered(N);
  int weights[5] = {1, 4, 6, 4, 1};
  check(hipMemcpyToSymbol(taps, weights, sizeof weights));
  convolve<<<GROUPS, GROUP>>>(samples.device, filtered.device);
  filtered.expect("convolve", [&](int i) { return sum(5, [&](int k) { return weights[k] * samples[i + k]; }); });
}
