// Times a tiled 512 x 512 matrix product on the software GPU against a plain scalar loop on the CPU.
//
//     omniprobe --emulate gfx942 -- ./softgpu_matmul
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

// Prints the median and the range of five runs, and gives the median.
template <typename F> double median_milliseconds(const char *name, F work) {
  double times[5];
  for (double &time : times) {
    auto start = std::chrono::steady_clock::now();
    work();
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times, times + 5);
  std::printf("%s %.0f ms (%.0f to %.0f), ", name, times[2], times[0], times[4]);
  return times[2];
}

int main() {
  Buffer<float> a(N * N), b(N * N), c(N * N);
  std::vector<float> expected(N * N);
  for (int i = 0; i < N * N; i++) a.host[i] = i % 13 - 6, b.host[i] = i % 7 - 3;
  a.upload(), b.upload();

  double cpu = median_milliseconds("scalar loop", [&] { plain_product(a.host.data(), b.host.data(), expected.data()); });
  double gpu = median_milliseconds("software GPU", [&] {
    tiled_product<<<dim3(N / TILE, N / TILE), dim3(TILE, TILE)>>>(a.device, b.device, c.device);
    check(hipDeviceSynchronize());
  });
  c.expect("tiled_product", [&](int i) { return expected[i]; });
  std::printf("ratio %.2f\n", gpu / cpu);
}
