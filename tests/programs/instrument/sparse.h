#pragma once
#include "data.h"

struct Sparse {
  const int *starts, *columns, *values;
};

__global__ void sparse_row_per_thread(Sparse matrix, const int *x, int *y) {
  int total = 0;
  for (int i = matrix.starts[thread()]; i < matrix.starts[thread() + 1]; i++) total += matrix.values[i] * x[matrix.columns[i]];
  y[thread()] = total;
}

__global__ void sparse_row_per_eight(Sparse matrix, const int *x, int *y) {
  int row = thread() / 8, total = 0;
  for (int i = matrix.starts[row] + thread() % 8; i < matrix.starts[row + 1]; i += 8) total += matrix.values[i] * x[matrix.columns[i]];
  for (int step = 4; step > 0; step /= 2) total += __shfl_down(total, step);
  if (thread() % 8 == 0) y[row] = total;
}

__global__ void sparse_triples(const int *rows, Sparse matrix, const int *x, int *y, int count) {
  int i = thread();
  if (i < count) atomicAdd(&y[rows[i]], matrix.values[i] * x[matrix.columns[i]]);
}

__global__ void sparse_padded(const int *columns, const int *values, const int *x, int *y, int width) {
  int total = 0;
  for (int i = thread(); i < width * GROUP; i += GROUP)
    if (values[i] != 0) total += values[i] * x[columns[i]];
  y[thread()] = total;
}

inline void sparse() {
  Random<int> columns(N, N, 2), values(N, 4, 3), x(N);
  Buffer<int> starts(GROUP + 1), rows(N);
  for (int row = 0; row < GROUP; row++) {
    starts.host[row + 1] = starts.host[row] + mix(row) % 16;
    std::fill(&rows.host[starts.host[row]], &rows.host[starts.host[row + 1]], row);
  }
  starts.upload(), rows.upload();
  Sparse matrix{starts.device, columns.device, values.device};
  auto term = [&](int i) { return values[i] * x[columns[i]]; };
  auto product = [&](int row) {
    return sum(starts.host[row + 1] - starts.host[row], [&](int k) { return term(starts.host[row] + k); });
  };
  Zeros<int> first(GROUP), second(GROUP), third(GROUP);
  sparse_row_per_thread<<<1, GROUP>>>(matrix, x.device, first.device);
  first.expect("sparse_row_per_thread", product);
  sparse_row_per_eight<<<8, GROUP>>>(matrix, x.device, second.device);
  second.expect("sparse_row_per_eight", product);
  sparse_triples<<<GROUPS, GROUP>>>(rows.device, matrix, x.device, third.device, starts.host[GROUP]);
  third.expect("sparse_triples", product);
  sparse_padded<<<1, GROUP>>>(columns.device, values.device, x.device, first.device, 9);
  first.expect("sparse_padded", [&](int row) { return sum(9, [&](int k) { return term(k * GROUP + row); }); });
}
