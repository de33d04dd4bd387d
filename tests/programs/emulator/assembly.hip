// What the assembly kernels of AMD's libraries rely on, and compilers never ask for.
#include <hip/hip_runtime.h>

#include "lanes.h"

const u32 LOADED = 0x1234'5687;

__device__ u32 in_lds() {
  __shared__ u32 local;
  local = LOADED;
  return u32(u64((__attribute__((address_space(3))) u32 *)&local));
}

// rocBLAS loads two halves into two registers and ORs them, so each load must clear the other half.
void d16_loads_write_the_whole_register() {
  u32 *word = shared<u32>(1);
  *word = LOADED;
  Buffer128 buffer = describe(word, 4);
  LANES(ASM("global_load_short_d16 %0, %1, off", "v"(word)), 0x5687);
  LANES(ASM("global_load_short_d16_hi %0, %1, off", "v"(word)), 0x5687'0000);
  LANES(ASM("global_load_sbyte_d16 %0, %1, off", "v"(word)), 0xff87);
  LANES(ASM("flat_load_ubyte_d16_hi %0, %1", "v"(word)), 0x0087'0000);
  LANES(ASM("flat_load_sbyte_d16_hi %0, %1", "v"(word)), 0xff87'0000);
  LANES(ASM("buffer_load_short_d16_hi %0, %1, %2, 0 offen", "v"(2 * l), "s"(buffer)), l == 0 ? 0x5687'0000 : l == 1 ? 0x1234'0000 : 0);
  LANES(ASM("buffer_load_ubyte_d16 %0, off, %1, 0", "s"(buffer)), 0x87);
  LANES(ASM("scratch_store_dword %1, %2, off\nscratch_load_short_d16_hi %0, %1, off", "v"(0), "v"(LOADED)), 0x5687'0000);
  LANES(ASM("ds_read_u16_d16 %0, %1", "v"(in_lds())), 0x5687);
  LANES(ASM("ds_read_u8_d16_hi %0, %1", "v"(in_lds())), 0x0087'0000);
  LANES(ASM("ds_read_i8_d16 %0, %1", "v"(in_lds())), 0xff87);
}

// rocBLAS steps through a tile with the scalar offset, and leaves the matrix's edge to the range check.
void buffer_ranges() {
  u32 *words = shared<u32>(128);
  for (int i = 0; i < 128; i++) words[i] = 100 + i;
  Buffer128 ten_words = describe(words, 40), by_lane = describe(words, 1, 8);
  by_lane.w = 1 << 23;
  LANES(ASM("buffer_load_dword %0, %1, %2, %3 offen offset:4", "v"(4 * l), "s"(ten_words), "s"(12)), l < 6 ? 104 + l : 0);
  LANES(ASM("buffer_load_dword %0, %1, %2, %3 offen", "v"(4 * l), "s"(ten_words), "s"(-4)), 0);
  LANES(ASM("buffer_load_dword %0, off, %1, 0", "s"(by_lane)), 100 + 2 * l);
  LANES(ASM("buffer_store_dword %0, %1, %2, %3 offen", "v"(4 * l), "s"(ten_words), "s"(32)), ~0u);
  EXPECT(words[7] == 107 && words[8] == ~0u && words[9] == ~0u && words[10] == 110);
}

void skipped_vector_instructions() {
  u32 *word = shared<u32>(1);
  // The second operand chooses a bit of the first.
  LANES(ASM("s_setvskip 2, %1\nv_mov_b32 %0, 5\ns_setvskip 0, 0", "s"(0)), 5);
  LANES(ASM("s_setvskip 2, %1\nv_mov_b32 %0, 5\nglobal_store_dword %2, %0, off\ns_setvskip 0, 0", "s"(1), "v"(word)), ~0u);
  LANES(ASM("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 28, 1), 1\nv_mov_b32 %0, 5\ns_setvskip 0, %1", "s"(0)), ~0u);
  EXPECT(*word == 0);
  // The same code runs both ways, and scalar instructions run in both.
  LANES(({
          u32 vector = 0, scalar = 0;
          asm volatile("1: s_setvskip %1, 0\nv_add_u32 %0, 1, %0\ns_add_u32 %1, %1, 1\ns_setvskip 0, 0\n"
                       "s_cmp_lt_u32 %1, 7\ns_cbranch_scc1 1b"
                       : "+v"(vector), "+s"(scalar) : : "scc");
          vector + 100 * scalar;
        }), 704);
}

// hipBLASLt's workgroups hand over partial sums with these.
void scalar_stores_and_atomics() {
  u32 *words = shared<u32>(8);
  Buffer128 buffer = describe(words + 4, 8);
  LANES(ASM("s_store_dwordx2 %1, %2, 4 glc\ns_dcache_wb", "s"(7ull << 32 | 6), "s"(words)), ~0u);
  LANES(ASM("s_buffer_store_dword %1, %2, 4\ns_buffer_store_dword %1, %2, 8\ns_dcache_wb", "s"(9), "s"(buffer)), ~0u);
  LANES(({
          u32 limit_then_old = 3;
          asm volatile("s_atomic_dec %0, %1, 4 glc" WAIT : "+s"(limit_then_old) : "s"(words) : "memory");
          limit_then_old;
        }), 6);
  EXPECT(words[0] == 0 && words[1] == 3 && words[2] == 7 && words[5] == 9 && words[6] == 0);
}

__device__ u32 clamped_to_fp8(float low, float high) {
#ifdef __gfx942__
  return ASM(CLAMPING("v_cvt_pk_fp8_f32 %0, %1, %2"), "v"(low), "v"(high));
#else
  return 0;
#endif
}

// Triton sets this mode to convert to 8-bit floats.
void clamped_overflow() {
  LANES(ASM("v_cvt_f16_f32 %0, %1", "v"(1e6f)), 0x7c00);
  LANES(ASM(CLAMPING("v_cvt_f16_f32 %0, %1"), "v"(l == 0 ? INFINITY : l == 1 ? 1 : -1e6f)), l == 0 ? 0x7c00 : l == 1 ? 0x3c00 : 0xfbff);
  LANES(ASM(CLAMPING("v_pk_add_f16 %0, %1, %1"), "v"(0x7c00'7b00)), 0x7c00'7bff);
  if (is_gfx942()) LANES(clamped_to_fp8(l == 0 ? INFINITY : 1e3f, l == 0 ? 1 : -1e3f), l == 0 ? 0xffff'4080 : 0xffff'ff7f);
}

__device__ u32 sum_of_halves(u32 halves) {
#ifdef __gfx90a__
  return ASM("v_dot2_f32_f16 %0, %1, 1.0, 0 op_sel_hi:[1,0,1]", "v"(halves));
#else
  return 0;
#endif
}

// A sum of both halves is a dot product with the constant one, which only the low half holds.
void dot_products_choose_halves() {
  if (!is_gfx942()) LANES(sum_of_halves(0x4200'4000), 0x40a0'0000);
}

// Libraries transpose halves with this. Each selector chooses a byte, the sign of a half, or a constant.
void permuted_bytes() {
  const u8 bytes[] = {0x10, 0x81, 0x92, 0x23, 0xa4, 0x35, 0x46, 0xb7, 0xff, 0, 0, 0xff, 0, 0xff, 0xff, 0xff};
  LANES(ASM("v_perm_b32 %0, %1, %2, %3", "v"(0xb746'35a4), "v"(0x2392'8110), "v"(l % 16 << l / 16 * 8)),
        0x1010'1010 ^ u32(0x10 ^ bytes[l % 16]) << l / 16 * 8);
}

int main() {
  permuted_bytes();
  dot_products_choose_halves();
  d16_loads_write_the_whole_register();
  buffer_ranges();
  skipped_vector_instructions();
  scalar_stores_and_atomics();
  clamped_overflow();
  return verdict("assembly");
}
