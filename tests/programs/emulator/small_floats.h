// The floats of 8 bits and fewer that gfx950 has, as HIP's own code for the host converts them.
#pragma once
#include <hip/hip_ext_ocp.h>

#include "check.h"

// The order is the one in which matrix instructions number them.
enum Format { fp8, bf8, fp6, bf6, fp4, f16, bf16, f32 };
constexpr int BITS[] = {8, 8, 6, 6, 4, 16, 16, 32};

#define BY_SMALL_FORMAT(function, ...)                                          \
  (format == fp8   ? fcbx::function<float, fcbx::Encoding::E4M3Mx, false>(__VA_ARGS__) \
   : format == bf8 ? fcbx::function<float, fcbx::Encoding::E5M2Mx, false>(__VA_ARGS__) \
   : format == fp6 ? fcbx::function<float, fcbx::Encoding::E2M3, false>(__VA_ARGS__)   \
   : format == bf6 ? fcbx::function<float, fcbx::Encoding::E3M2, false>(__VA_ARGS__)   \
                   : fcbx::function<float, fcbx::Encoding::E2M1, false>(__VA_ARGS__))

inline float decoded(Format format, u32 code) {
  if (format == f16) return __builtin_bit_cast(_Float16, u16(code));
  if (format >= bf16) return __builtin_bit_cast(float, code << (32 - BITS[format]));
  return BY_SMALL_FORMAT(to_float, code, 0);
}

// Bfloats are truncated.
inline u32 encoded(Format format, float value) {
  if (format == f16) return __builtin_bit_cast(u16, _Float16(value));
  if (format >= bf16) return __builtin_bit_cast(u32, value) >> (32 - BITS[format]);
  return BY_SMALL_FORMAT(from_float, value, 0);
}

inline u32 encoded_at_random(Format format, float value, u32 noise) { return BY_SMALL_FORMAT(from_float_sr, value, noise, 0); }

// Replaces number `index` of those that are packed into `words`.
inline void put(void *words, int bits, int index, u32 code) {
  for (int bit = 0, at = index * bits; bit < bits; bit++, at++) {
    u8 &byte = ((u8 *)words)[at / 8];
    byte = (byte & ~(1 << at % 8)) | (code >> bit & 1) << at % 8;
  }
}
