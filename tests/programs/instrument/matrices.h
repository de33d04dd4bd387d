#pragma once
#include "data.h"

__global__ void product_plain(const float *a, const float *b, float *c, int side) {
  int row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x;
  float total = 0;
  for (int k = 0; k < side; k++) total += a[row * side + k] * b[k * side + column];
  c[row * side + column] = total;
}

// Keeps b's tile transposed, so that the lanes of a row read one bank.
__global__ void product_tiled(const float *a, const float *b, float *c, int side) {
  __shared__ float left[16][16], right[16][16];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float total = 0;
  for (int start = 0; start < side; start += 16) {
    left[y][x] = a[row * side + start + x];
    right[x][y] = b[(start + y) * side + column];
    __syncthreads();
    for (int k = 0; k < 16; k++) total += left[y][k] * right[x][k];
    __syncthreads();
  }
  c[row * side + column] = total;
}

__global__ void __launch_bounds__(64) product_in_registers(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c) {
  __shared__ float left[8][32], right[8][32];
  int t = threadIdx.x, top = blockIdx.y * 32, start = blockIdx.x * 32, y = t / 8 * 4, x = t % 8 * 4;
  float totals[4][4] = {};
  for (int depth = 0; depth < SIDE; depth += 8) {
    for (int i = 0; i < 4; i++) left[t % 2 * 4 + i][t / 2] = a[(top + t / 2) * SIDE + depth + t % 2 * 4 + i];
    for (int i = 0; i < 4; i++) right[t / 8][x + i] = b[(depth + t / 8) * SIDE + start + x + i];
    __syncthreads();
    for (int k = 0; k < 8; k++)
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) totals[i][j] += left[k][y + i] * right[k][x + j];
    __syncthreads();
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) c[(top + y + i) * SIDE + start + x + j] = totals[i][j];
}

__global__ void matrix_times_vector(const float *a, const float *x, float *y) {
  __shared__ float staged[SIDE];
  staged[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  float total = 0;
  for (int k = 0; k < SIDE; k++) total += a[threadIdx.x * SIDE + k] * staged[k];
  y[threadIdx.x] = total;
}

template <typename T> __global__ void transpose_rows(const T *in, T *out) {
  __shared__ T tile[32][32];
  int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int y = 0; y < 32; y += 8) tile[threadIdx.y + y][x] = in[(top + threadIdx.y + y) * SIDE + left + x];
  __syncthreads();
  for (int y = 0; y < 32; y += 8) out[(left + threadIdx.y + y) * SIDE + top + x] = tile[x][threadIdx.y + y];
}

template <typename T> void transpose() {
  Random<T> in(N, 100);
  Buffer<T> out(N);
  transpose_rows<<<dim3(2, 2), dim3(32, 8)>>>(in.device, out.device);
  out.expect("transpose_rows", [&](int i) { return in[i % SIDE * SIDE + i / SIDE]; });
}

inline void matrices() {
  Random<float> a(N, 16, 1), b(N, 16, 2);
  Zeros<float> plain(N), tiled(N), registers(N), y(SIDE);
  auto product = [&](int i) { return sum(SIDE, [&](int k) { return a[i / SIDE * SIDE + k] * b[k * SIDE + i % SIDE]; }); };
  product_plain<<<dim3(4, 4), dim3(16, 16)>>>(a.device, b.device, plain.device, SIDE);
  plain.expect("product_plain", product);
  product_tiled<<<dim3(4, 4), dim3(16, 16)>>>(a.device, b.device, tiled.device, SIDE);
  tiled.expect("product_tiled", product);
  product_in_registers<<<dim3(2, 2), 64>>>(a.device, b.device, registers.device);
  registers.expect("product_in_registers", product);
  matrix_times_vector<<<1, SIDE>>>(a.device, b.device, y.device);
  y.expect("matrix_times_vector", [&](int row) { return sum(SIDE, [&](int k) { return a[row * SIDE + k] * b[k]; }); });
  transpose<double>(), transpose<short>();
}
