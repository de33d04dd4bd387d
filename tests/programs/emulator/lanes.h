// Checks of what 64 lanes compute. They are one wave, or two waves of 32.
#pragma once
#include "check.h"

// Compares what the lanes give with `expected`, lane by lane.
template <typename F, typename G> void lanes(int line, F gpu, G expected) {
  static i64 *out = shared<i64>(64);
  run(1, 64, [gpu, out = out] __device__(int lane) { out[lane] = gpu(lane); });
  for (int lane = 0; lane < 64; lane++)
    if (!expect(out[lane] == i64(expected(lane)), line, ("lane " + std::to_string(lane) + " has " + std::to_string(out[lane])).c_str())) return;
}
#define LANES(gpu, ...) lanes(__LINE__, [=] __device__(int l) { return gpu; }, [=](int l) { return __VA_ARGS__; })

#define WAIT "\ns_waitcnt 0\n"

// Runs `code` with all ones in %0, which is the result. The inputs start at %1.
#define ASM(code, ...) ({ u32 result = ~0u; asm volatile(code WAIT : "+v"(result) : __VA_ARGS__ : "memory"); result; })

// Runs `code` in the mode that clamps overflow.
#define CLAMPING(code) "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 1\n" code "\ns_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 0"

// A buffer descriptor.
using Buffer128 = vec<i32, 4>;

inline Buffer128 describe(void *base, int records, int stride = 0) {
  // Radeon is told whether to check the index or the offset.
  int flags = is_gpu("gfx9") ? 0x20000 : stride ? 0x1100'4000 : 0x3100'4000;
  return {i32(u64(base)), i32(u64(base) >> 32) | stride << 16, records, flags};
}
