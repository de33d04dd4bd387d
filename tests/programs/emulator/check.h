// What the software GPU's test programs share. Each prints "NAME: ok", or says what differs and exits 1.
#pragma once
#include <cmath>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>

#include "portable.h"

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = unsigned long long;
using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = long long;
template <typename T, int N> using vec = T __attribute__((ext_vector_type(N)));

inline int failures = 0;
inline std::mt19937_64 random_bits(1);

#define EXPECT(condition) expect(condition, __LINE__, #condition)

inline bool expect(bool holds, int line, const char *what) {
  if (!holds) failures++, std::fprintf(stderr, "line %d: %s\n", line, what);
  return holds;
}

inline int verdict(const char *name) {
  if (failures == 0) std::printf("%s: ok\n", name);
  return failures != 0;
}

inline void finish() { check(hipGetLastError()), check(hipDeviceSynchronize()); }

inline bool is_gfx942() {
  hipDeviceProp_t properties;
  check(hipGetDeviceProperties(&properties, 0));
  return std::strncmp(properties.gcnArchName, "gfx942", 6) == 0;
}

// Zeroed memory that both sides use in place. It is never freed.
template <typename T> T *shared(size_t count) {
  T *memory;
  check(hipHostMalloc((void **)&memory, count * sizeof(T)));
  std::memset((void *)memory, 0, count * sizeof(T));
  return memory;
}

template <typename F> __global__ void each_thread(F body) { body(blockIdx.x * blockDim.x + threadIdx.x); }

template <typename F> void run(int workgroups, int threads, F body) {
  each_thread<<<workgroups, threads>>>(body);
  finish();
}
