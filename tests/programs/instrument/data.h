// Inputs for self-checking kernels. Values are small whole numbers, so sums are exact in any order.
#pragma once
#include <algorithm>
#include <numeric>

#include "portable.h"

constexpr int N = 4096, GROUP = 256, GROUPS = N / GROUP, SIDE = 64;

inline unsigned mix(unsigned x) {
  x = (x ^ x >> 16) * 0x7feb352du;
  x = (x ^ x >> 15) * 0x846ca68bu;
  return x ^ x >> 16;
}

// Whole numbers below `limit`, already on the device.
template <typename T> struct Random : Buffer<T> {
  explicit Random(size_t count, unsigned limit = 16, unsigned seed = 1) : Buffer<T>(count) {
    for (size_t i = 0; i < count; i++) this->host[i] = T(mix(i + seed * 0x9e3779b9u) % limit);
    this->upload();
  }
  T operator[](size_t i) const { return this->host[i]; }
};

template <typename T> struct Zeros : Buffer<T> {
  explicit Zeros(size_t count) : Buffer<T>(count) { this->upload(); }
};

// The sum of term(0) to term(count - 1).
template <typename F> auto sum(int count, F term) {
  decltype(term(0)) total = 0;
  for (int i = 0; i < count; i++) total += term(i);
  return total;
}

__device__ inline int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
