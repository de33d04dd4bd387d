// Each lane sums one column, so the lanes of a wave are a whole column apart.
#include <algorithm>
#include <cstdio>

#include "matrix.h"

__global__ void sum_columns(const float *matrix, float *sums) {
  float sum = 0;
  for (int row = 0; row < SIDE; row++) sum += element(matrix, row, threadIdx.x);
  sums[threadIdx.x] = sum;
}

int main() {
  float *matrix, *sums;
  if (hipHostMalloc(&matrix, SIDE * SIDE * sizeof(float)) || hipHostMalloc(&sums, SIDE * sizeof(float))) return 1;
  std::fill_n(matrix, SIDE * SIDE, 1.0f);
  sum_columns<<<1, SIDE>>>(matrix, sums);
  if (hipDeviceSynchronize() || std::count(sums, sums + SIDE, float(SIDE)) != SIDE) return 1;
  std::puts("sum_columns: ok");
}
