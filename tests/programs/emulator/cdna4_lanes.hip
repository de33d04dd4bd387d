// The instructions that gfx950 adds, other than scaled conversions, matrix products and accesses to LDS.
#include <hip/hip_runtime.h>

#include "lanes.h"

__host__ __device__ u32 mixed(u32 lane, u32 salt) { return (lane + 64 * salt) * 0x9e37'79b9 ^ lane << 13; }
#define A mixed(l, 1)
#define B mixed(l, 2)
#define C mixed(l, 3)

void truth_tables() {
  // A table is its own expression of 0xf0, 0xcc and 0xaa.
  LANES(__builtin_amdgcn_bitop3_b32(A, B, C, 0xf0 & ~0xcc | 0xaa), i32(A & ~B | C));
  LANES(__builtin_amdgcn_bitop3_b32(A, B, C, u8(~(0xf0 ^ 0xcc & 0xaa))), i32(~(A ^ B & C)));
  LANES(u16(__builtin_amdgcn_bitop3_b16(A, B, C, u8(~0xf0 ^ (0xcc | ~0xaa)))), u16(~A ^ (B | ~C)));
  LANES(ASM("v_bitop3_b16 %0, %1, %2, %3 bitop3:0x96 op_sel:[1,0,0,1]", "v"(A), "v"(B), "v"(C)), (A >> 16 ^ B ^ C) << 16 | 0xffff);
}

void swaps() {
  LANES(__builtin_amdgcn_permlane16_swap(l, 100 + l, false, false)[0], l & 16 ? 84 + l : l);
  LANES(__builtin_amdgcn_permlane16_swap(l, 100 + l, false, false)[1], l & 16 ? 100 + l : 16 + l);
  LANES(__builtin_amdgcn_permlane32_swap(l, 100 + l, false, false)[0], l & 32 ? 68 + l : l);
  LANES(l < 40 ? __builtin_amdgcn_permlane32_swap(l, 100 + l, false, true)[1] : 1, l < 8 ? 32 + l : l < 32 ? 0 : l < 40 ? 100 + l : 1);
}

void sixteen_bit_floats() {
  LANES(ASM("v_cvt_pk_bf16_f32 %0, %1, -%2", "v"(0x3f80'8000 + (l << 16)), "v"(0x4000'8001)), 0xc001'3f80 + l + l % 2);
  LANES(ASM("v_cvt_pk_f16_f32 %0, %1, %2", "v"(1.5f), "v"(-1e6f)), 0xfc00'3e00);
  LANES(ASM("v_cvt_pk_f16_f32 %0, %1, %2 clamp", "v"(1.5f), "v"(.5f)), 0x3800'3c00);
  LANES(ASM(CLAMPING("v_cvt_pk_f16_f32 %0, %1, %2"), "v"(INFINITY), "v"(-1e6f)), 0xfbff'7c00);
  LANES(ASM("v_cvt_f32_bf16 %0, %1", "v"(A)), A << 16);
  LANES(ASM("v_cvt_f32_bf16_sdwa %0, -%1 src0_sel:WORD_1", "v"(A)), A & 0xffff'0000 ^ 1u << 31);
  // A quarter of a step above one rounds up for a quarter of all noise.
  LANES(ASM("v_cvt_sr_f16_f32 %0, %1, %2", "v"(0x3f80'0800), "v"(l << 26)), 0xffff'3c00 + (l >= 48));
  LANES(ASM("v_cvt_sr_bf16_f32 %0, %1, %2 op_sel:[0,0,1]", "v"(0x3f80'4000), "v"(l << 26)), 0x3f80'ffff + ((l >= 48) << 16));
  // (2, 3) times (4, -5), and one.
  LANES(ASM("v_dot2_f32_bf16 %0, %1, %2, 1.0 neg_hi:[0,1,0]", "v"(0x4040'4000), "v"(0x40a0'4080)), 0xc0c0'0000);
  LANES(ASM("v_mov_b32 %0, 1.0\nv_dot2c_f32_bf16 %0, %1, %2", "v"(0x4040'4000), "v"(0xc0a0'4080)), 0xc0c0'0000);
  u32 *word = shared<u32>(1);
  Buffer128 buffer = describe(word, 4);
  LANES(ASM("buffer_atomic_pk_add_bf16 %1, off, %2, 0", "v"(0xbf80'4000), "s"(buffer)), ~0u);
  EXPECT(*word == 0xc280'4300);
}

void eight_bit_overflow() {
  LANES(ASM("v_cvt_pk_fp8_f32 %0, %1, %2", "v"(448.f), "v"(-1e3f)), 0xffff'ff7e);
  LANES(ASM(CLAMPING("v_cvt_pk_fp8_f32 %0, %1, %2"), "v"(-0.f), "v"(-1e3f)), 0xffff'fe80);
  LANES(ASM(CLAMPING("v_cvt_pk_bf8_f32 %0, %1, %2"), "v"(INFINITY), "v"(1e6f)), 0xffff'7b7c);
  LANES(ASM(CLAMPING("v_cvt_scalef32_pk_fp8_f32 %0, %1, -%1, 2.0"), "v"(1e3f)), 0xffff'fe7e);
}

void others() {
  LANES(ASM("v_minimum3_f32 %0, %1, 0, 1.0", "v"(l ? -0.f : NAN)), l ? 0x8000'0000 : 0x7fc0'0000);
  LANES(ASM("v_maximum3_f32 %0, 0.5, 2.0, %1", "v"(l ? 1.f : NAN)), l ? 0x4000'0000 : 0x7fc0'0000);
  LANES(ASM("v_pk_minimum3_f16 %0, %1, %2, %2", "v"(0x7e00'3c00), "v"(0x4000'4000)), 0x7e00'3c00);
  LANES(ASM("v_pk_maximum3_f16 %0, %1, %2, %2", "v"(0x7e00'3c00), "v"(0x4000'4000)), 0x7e00'4000);
  LANES(__builtin_amdgcn_prng_b32(A), A << 1 ^ (A >> 31) * 197);
  LANES(__builtin_amdgcn_ashr_pk_i8_i32(l * 12, -l * 12, 2), std::min(3 * l, 127) | u8(std::max(-3 * l, -128)) << 8);
  LANES(__builtin_amdgcn_ashr_pk_u8_i32(l * 20, 100 - l * 4, 2), std::min(5 * l, 255) | std::max(25 - l, 0) << 8);
}

int main() {
  truth_tables(), swaps(), sixteen_bit_floats(), eight_bit_overflow(), others();
  return verdict("lanes");
}
