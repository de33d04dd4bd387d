#include "matrix.h"

__device__ float element(const float *matrix, int row, int column) {
  return matrix[column * SIDE + row];
}
