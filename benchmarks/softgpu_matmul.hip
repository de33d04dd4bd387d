// Times a tiled 512 x 512 matrix product on the software GPU against a plain scalar loop on the CPU.
//
//     omniprobe --emulate gfx942 -- ./softgpu_matmul
//
// Each side's time is the best of five runs. The target is a ratio of at most 4.
#include <algorithm>
#include <chrono>

#include "portable.h"

constexpr int N = 512;
constexpr int TILE = 16;

__global__ void tiled_product(const float *a, const float *b, float *c) {
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y;
  int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
  float sum = 0;
  for (int start = 0; start < N; start += TILE) {
    a_tile[y][x] = a[row * N + start + x];
    b_tile[y][x] = b[(start + y) * N + column];
    __syncthreads();
    for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  c[row * N + column] = sum;
}

__attribute__((noinline)) void plain_product(const float *a, const float *b, float *c) {
  for (int row = 0; row < N; row++)
    for (int column = 0; column < N; column++) {
      float sum = 0;
      for (int k = 0; k < N; k++) sum += a[row * N + k] * b[k * N + column];
      c[row * N + column] = sum;
    }
}

template <typename F> double best_milliseconds(F work) {
  double best = 1e30;
  for (int run = 0; run < 5; run++) {
    auto start = std::chrono::steady_clock::now();
    work();
    best = std::min(best, std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

int main() {
  Buffer<float> a(N * N), b(N * N), c(N * N);
  std::vector<float> expected(N * N);
  for (int i = 0; i < N * N; i++) a.host[i] = i % 13 - 6, b.host[i] = i % 7 - 3;
  a.upload(), b.upload();

  double cpu = best_milliseconds([&] { plain_product(a.host.data(), b.host.data(), expected.data()); });
  double gpu = best_milliseconds([&] {
    tiled_product<<<dim3(N / TILE, N / TILE), dim3(TILE, TILE)>>>(a.device, b.device, c.device);
    check(hipDeviceSynchronize());
  });
  c.expect("tiled_product", [&](int i) { return expected[i]; });
  std::printf("software GPU %.1f ms, scalar loop %.1f ms, ratio %.2f\n", gpu, cpu, gpu / cpu);
}
