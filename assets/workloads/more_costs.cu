// More pairs in the manner of costs.cu, with other causes: kernel<false> has the waste, and kernel<true> does without.
#include "pairs.h"

#define KERNEL template <bool Fixed> __global__ void

KERNEL swapped_axes(const float *in, float *out, int side) {
  int a = blockIdx.x * 32 + threadIdx.x, b = blockIdx.y * 8 + threadIdx.y, i = Fixed ? b * side + a : a * side + b;
  out[i] = in[i] + in[side * side + i];
}

KERNEL column_load(const float *in, float *out, int side) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  out[y * side + x] = in[Fixed ? y * side + x : x * side + y];
}

// The rows have an odd length, so that lanes meet many lines but different banks.
KERNEL odd_rows(const float *in, float *out, int rows) {
  int i = thread();
  float sum = 0;
  for (int k = 0; k < 33; k++) sum += in[Fixed ? k * rows + i : i * 33 + k];
  out[i] = sum;
}

KERNEL every_other(const float *in, float *out, int n) {
  int i = thread();
  out[Fixed ? i : 2 * i] = in[Fixed ? i : 2 * i];
}

KERNEL struct_store(const float *in, float *out, int n) {
  int i = thread();
  for (int field = 0; field < 3; field++) out[Fixed ? field * n + i : i * 3 + field] = in[i] + field;
}

KERNEL scatter(const float *in, float *out, int n) {
  int i = thread();
  out[Fixed ? i : scramble(i) & (4 * n - 1)] = in[i];
}

KERNEL cached_table(const float *in, float *out, int n) {
  int i = thread();
  out[i] = in[(Fixed ? i : scramble(i)) & (n / 16 - 1)];
}

KERNEL shifted(const float *in, float *out, int n) {
  int i = thread(), shift = !Fixed;
  out[i] = in[i + shift] + in[2 * n + i + shift] + in[4 * n + i + shift];
}

KERNEL narrow_tile(const float *in, float *out, int side) {
  int t = threadIdx.x, tiles = side / (Fixed ? 32 : 2), x = Fixed ? t % 32 : t % 2, y = Fixed ? t / 32 : t / 2;
  int i = (blockIdx.x / tiles * (Fixed ? 8 : 128) + y) * side + blockIdx.x % tiles * (Fixed ? 32 : 2) + x;
  out[i] = in[i];
}

KERNEL matrix_product(const float *in, float *out, int side) {
  int a = blockIdx.x * 32 + threadIdx.x, b = blockIdx.y * 8 + threadIdx.y, row = Fixed ? b : a, column = Fixed ? a : b;
  float sum = 0;
  for (int k = 0; k < side; k++) sum += in[row * side + k] * in[(side + k) * side + column];
  out[row * side + column] = sum;
}

KERNEL shared_columns(const float *in, float *out, int n) {
  __shared__ float tile[256][16 + Fixed];
  volatile float *own = tile[threadIdx.x];
  float x = in[thread()], sum = 0;
  for (int k = 0; k < 16; k++) own[k] = x + k;
  for (int k = 0; k < 16; k++) sum += own[k];
  out[thread()] = sum;
}

KERNEL conflict_under_math(const float *in, float *out, int n) {
  __shared__ float staged[256 * 8];
  staged[threadIdx.x * (Fixed ? 1 : 8)] = in[thread()];
  __syncthreads();
  float x = staged[(threadIdx.x ^ 32) * (Fixed ? 1 : 8)];
  for (int k = 0; k < 100; k++) x = __sinf(x) + 0.5f;
  out[thread()] = x;
}

KERNEL histogram(const float *in, float *out, int n) {
  __shared__ float bins[64];
  if (threadIdx.x < 64) bins[threadIdx.x] = 0;
  __syncthreads();
  for (int k = 0; k < 16; k++) atomicAdd((Fixed ? bins : out) + (scramble(k * n + thread()) & 63), in[k * n + thread()]);
  __syncthreads();
  if (Fixed && threadIdx.x < 64) atomicAdd(out + threadIdx.x, bins[threadIdx.x]);
}

KERNEL rare_atomic(const float *in, float *out, int n) {
  int i = thread();
  float x = in[i] + in[n + i] + in[2 * n + i];
  out[n + i] = x;
  if (i % 4096 == 0) atomicAdd(out + (Fixed ? i : 0), x);
}

KERNEL divergent(const float *in, float *out, int n) {
  int i = thread();
  float x = in[i];
  if ((Fixed ? blockIdx.x % 5 : i % 5) == 0)
    for (int k = 0; k < 1000; k++) x = x * 0.999f + 0.5f;
  out[i] = x;
}

template <bool Fixed> __global__ void __launch_bounds__(256, Fixed ? 1 : 8) spilling(const float *in, float *out, int n) {
  float live[48], sum = 0;
#pragma unroll
  for (int k = 0; k < 48; k++) live[k] = in[k * n + thread()];
#pragma unroll 1
  for (int round = 0; round < 16; round++)
#pragma unroll
    for (int k = 0; k < 48; k++) live[k] = live[k] * 0.5f + live[(k + 7) % 48];
#pragma unroll
  for (int k = 0; k < 48; k++) sum += live[k];
  out[thread()] = sum;
}

KERNEL bytes(const float *in, float *out, int n) {
  if (Fixed) ((uint4 *)out)[thread()] = ((const uint4 *)in)[thread()];
  else ((char *)out)[thread()] = ((const char *)in)[thread()];
}

KERNEL few_blocks(const float *in, float *out, int n) {
  for (int i = thread(); i < n; i += gridDim.x * blockDim.x) out[i] = in[i] * 2;
}

KERNEL tiny_blocks(const float *in, float *out, int n) { out[thread()] = in[thread()] * 2; }

int main(int argc, char **argv) {
  Pairs pairs(argc, argv);
  int n = pairs.n, side = pairs.side();
  PAIR(swapped_axes, dim3(side / 32, side / 8), dim3(32, 8), side);
  PAIR(column_load, dim3(side / 32, side / 8), dim3(32, 8), side);
  PAIR(odd_rows, n / 8 / 256, 256, n / 8);
  PAIR(every_other, n / 256, 256, n);
  PAIR(struct_store, n / 256, 256, n);
  PAIR(scatter, n / 256, 256, n);
  PAIR(cached_table, n / 256, 256, n);
  PAIR(shifted, n / 256, 256, n);
  PAIR(narrow_tile, n / 256, 256, side);
  PAIR(matrix_product, dim3(side / 128, side / 32), dim3(32, 8), side / 4);
  PAIR(shared_columns, n / 256, 256, n);
  PAIR(conflict_under_math, n / 256, 256, n);
  PAIR(histogram, n / 16 / 256, 256, n / 16);
  PAIR(rare_atomic, n / 256, 256, n);
  PAIR(divergent, n / 256, 256, n);
  PAIR(spilling, n / 8 / 256, 256, n / 8);
  // These are mended by another launch.
  auto relaunch = [&](const char *name, float before, float after) {
    std::printf("%s,%.4f,%.4f,%.2f\n", name, before, after, before / after);
  };
  relaunch("bytes", pairs.best(bytes<false>, n / 64, 256, n), pairs.best(bytes<true>, n / 1024, 256, n));
  relaunch("few_blocks", pairs.best(few_blocks<false>, 16, 256, n), pairs.best(few_blocks<true>, n / 2048, 256, n));
  relaunch("tiny_blocks", pairs.best(tiny_blocks<false>, n / 16, 16, n), pairs.best(tiny_blocks<true>, n / 256, 256, n));
}
