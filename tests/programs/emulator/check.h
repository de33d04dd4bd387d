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

// Whether the GPU's name starts with this.
inline bool is_gpu(const char *start) {
  hipDeviceProp_t properties;
  check(hipGetDeviceProperties(&properties, 0));
  return std::strncmp(properties.gcnArchName, start, std::strlen(start)) == 0;
}

inline bool is_gfx942() { return is_gpu("gfx942"); }

// These give an expression only in the device pass of a family that can compile it, and zero elsewhere.
#ifdef __GFX9__
#define ON_GFX9(...) (__VA_ARGS__)
#else
#define ON_GFX9(...) 0
#endif
#ifdef __GFX11__
#define ON_GFX11(...) (__VA_ARGS__)
#else
#define ON_GFX11(...) 0
#endif
#ifdef __GFX12__
#define ON_GFX12(...) (__VA_ARGS__)
#else
#define ON_GFX12(...) 0
#endif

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

// The lanes of the waves that this program was built for, which on Radeon need not be the GPU's usual number.
inline int wave_size() {
  static int *size = shared<int>(1);
  if (*size == 0) run(1, 1, [size = size] __device__(int) { *size = __builtin_amdgcn_wavefrontsize(); });
  return *size;
}
