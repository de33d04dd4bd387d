// Transposes a matrix and checks the result. docs/walkthrough.md makes the kernel fast.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <vector>

#ifndef DIM
#define DIM 128
#endif
constexpr int TILE = 32;

#include "kernel.h"

int main() {
  std::vector<float> host(DIM * DIM);
  for (int i = 0; i < DIM * DIM; i++) host[i] = float(i);
  size_t bytes = host.size() * sizeof(float);
  float *in, *out;
  if (hipMalloc(&in, bytes) || hipMalloc(&out, bytes) || hipMemcpy(in, host.data(), bytes, hipMemcpyHostToDevice))
    return 1;

  transpose<<<dim3(DIM / TILE, DIM / TILE), dim3(TILE, TILE)>>>(in, out);

  if (hipMemcpy(host.data(), out, bytes, hipMemcpyDeviceToHost)) return 1;
  for (int i = 0; i < DIM * DIM; i++)
    if (host[i] != float(i % DIM * DIM + i / DIM)) return 1;
  std::puts("transpose: ok");
}
