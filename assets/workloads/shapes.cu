// Five ways through a matrix, for telling their heatmaps apart. One source for both vendors: nvcc, or clang -x hip.
// Every kernel runs once and its result is checked; the program prints "shapes: ok" or exits 1.
#include "portable.h"

constexpr int N = 256;
constexpr int TILE = 16;

// A thread walks along its row, so a wave's lanes are a whole row apart.
__global__ void row_sweep(const float *matrix, float *sums) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
#pragma unroll 1
  for (int column = 0; column < N; column++)
    sum += matrix[row * N + column];
  sums[row] = sum;
}

__global__ void column_sweep(const float *matrix, float *sums) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int row = 0; row < N; row++)
    sum += matrix[row * N + column];
  sums[column] = sum;
}

__global__ void tiled_product(const float *a, const float *b, float *c) {
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
  float sum = 0;
  for (int start = 0; start < N; start += TILE) {
    a_tile[y][x] = a[row * N + start + x];
    b_tile[y][x] = b[(start + y) * N + column];
    __syncthreads();
    for (int k = 0; k < TILE; k++)
      sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  c[row * N + column] = sum;
}

__global__ void stencil(const float *in, float *out) {
  int column = blockIdx.x * TILE + threadIdx.x, row = blockIdx.y * TILE + threadIdx.y;
  auto at = [&](int y, int x) { return y >= 0 && y < N && x >= 0 && x < N ? in[y * N + x] : 1.0f; };
  out[row * N + column] =
      at(row, column) + at(row - 1, column) + at(row + 1, column) + at(row, column - 1) + at(row, column + 1);
}

__global__ void gather(const float *table, const int *index, float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = table[index[i]];
}

int main() {
  Buffer<float> a(N * N), b(N * N), c(N * N), sums(N);
  Buffer<int> index(N * N);
  a.host.assign(N * N, 1);
  b.host.assign(N * N, 1);
  unsigned long long state = 1;
  for (int &to : index.host)
    to = (state = state * 6364136223846793005 + 1442695040888963407) >> 40 & (N * N - 1);
  a.upload(), b.upload(), index.upload();
  dim3 tiles(N / TILE, N / TILE), tile(TILE, TILE);

  row_sweep<<<N / 64, 64>>>(a.device, sums.device);
  sums.expect("row_sweep", [](int) { return N; });
  column_sweep<<<N / 64, 64>>>(a.device, sums.device);
  sums.expect("column_sweep", [](int) { return N; });
  tiled_product<<<tiles, tile>>>(a.device, b.device, c.device);
  c.expect("tiled_product", [](int) { return N; });
  stencil<<<tiles, tile>>>(a.device, c.device);
  c.expect("stencil", [](int) { return 5; });
  gather<<<N, N>>>(a.device, index.device, c.device);
  c.expect("gather", [](int) { return 1; });
  std::puts("shapes: ok");
}
