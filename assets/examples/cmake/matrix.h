#pragma once
#include <hip/hip_runtime.h>

constexpr int SIDE = 64;

// The matrix is stored column by column.
__device__ float element(const float *matrix, int row, int column);
