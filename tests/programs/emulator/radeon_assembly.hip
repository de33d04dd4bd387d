// What Radeon's instructions do that gfx9's do not, in waves of either size.
#include <hip/hip_runtime.h>

#include "lanes.h"

#define IDLE "\ns_wait_idle\n"
#ifdef __GFX12__
#define RETURNS "th:TH_ATOMIC_RETURN"
#else
#define RETURNS "glc"
#endif

// Like ASM, for code that may also use v1 to v8, s20 to s23, VCC and M0.
#define FREE(code, ...) ({ u32 result = ~0u; asm volatile(code IDLE : "+&v"(result) : __VA_ARGS__ \
    : "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "s20", "s21", "s22", "s23", "vcc", "m0", "scc", "memory"); result; })

// Code for waves of 32 alone. The assembler refuses it for waves of 64.
#if LANES_OF_WAVE == 32
#define NARROW(...) __VA_ARGS__
#else
#define NARROW(...) 0
#endif

u32 bits(float value) { return __builtin_bit_cast(u32, value); }

void waves_of_32() {
  // Both halves read before either writes, and they share a literal.
  LANES(NARROW(FREE("v_mov_b32 v1, %1\nv_mov_b32 v2, 7\nv_dual_mov_b32 v1, v2 :: v_dual_lshlrev_b32 v2, 8, v1\nv_add_nc_u32 %0, v1, v2", "v"(l))), 7 + 256 * l);
  LANES(NARROW(FREE("v_cvt_f32_u32 v1, %1\nv_mov_b32 v2, 2.0\nv_mov_b32 v3, 1.0\nv_dual_fmac_f32 v3, v1, v2 :: v_dual_fmaak_f32 v4, v2, v1, 0x42c80000\n"
                    "v_mul_f32 %0, v3, v4", "v"(l))), bits((2 * l + 1) * (2 * l + 100)));
  // A mask takes one register, and a branch looks at one.
  LANES(NARROW(FREE("s_mov_b32 s21, 9\nv_cmp_gt_u32 s20, 3, %1\nv_mov_b32 %0, s21\nv_lshl_or_b32 %0, s20, 8, %0", "v"(l % 32))), 0x709);
  LANES(NARROW(FREE("s_mov_b32 vcc_hi, 9\nv_add_co_u32 v1, vcc_lo, 1, %1\ns_cbranch_vccnz 1f\nv_mov_b32 %0, vcc_hi\n1:", "v"(l))), 9);
  // This comparison writes EXEC and leaves VCC alone.
  LANES(NARROW(FREE("s_mov_b32 s20, exec_lo\ns_mov_b32 vcc_lo, 5\nv_cmpx_lt_u32 20, %1\nv_mov_b32 %0, vcc_lo\ns_mov_b32 exec_lo, s20", "v"(l))), l > 20 ? 5 : ~0u);
  LANES(NARROW(FREE("s_mov_b32 s21, 1\ns_and_not1_saveexec_b32 s20, 0\ns_mov_b32 exec_lo, s20\nv_mov_b32 %0, s21", "v"(l))), 1);
}

void special_registers() {
  LANES(FREE("s_mov_b32 m0, 3\ns_mov_b64 null, 7\nv_add_co_u32 v1, null, -1, %1\nv_add_nc_u32 %0, m0, null", "v"(l)), 3);
  LANES(FREE("s_mov_b32 m0, 2\nv_mov_b32 v3, %1\nv_movrels_b32 v5, v1\nv_movreld_b32 v4, 9\nv_movrelsd_b32 v5, v3\nv_lshl_add_u32 %0, v7, 8, v6", "v"(l)), 256 * l + 9);
  LANES(FREE("s_mov_b32 m0, 0x30001\nv_mov_b32 v2, %1\nv_mov_b32 v4, 1\nv_swaprel_b32 v1, v1\nv_lshl_add_u32 %0, v4, 8, v2", "v"(l)), 256 * l + 1);
  LANES(FREE("s_mov_b32 m0, 0x20001\ns_mov_b32 s21, 6\ns_movrelsd_2_b32 s20, s20\nv_mov_b32 %0, s22", "v"(l)), 6);
  LANES(FREE("s_getreg_b32 s20, hwreg(29)\ns_nop 0\ns_getreg_b32 s21, hwreg(29)\nv_sub_nc_u32 v1, s21, s20\nv_and_b32 %0, 0xfffff, v1", "v"(l)), 2);
  LANES(FREE("v_mad_u32_u24 %0, %1, 0x1234, 0x1234", "v"(l)), 0x1234 * (l + 1));
}

const u32 HALVES = 0x4200'4000;

// The halves hold 2 and 3. A 16-bit result leaves the other half alone, and so does a d16 load.
void halves_of_registers() {
  LANES(FREE("v_mov_b32 v1, %1\nv_mul_f16_e32 v1.l, v1.h, v1.h\nv_mov_b32 %0, v1", "v"(HALVES)), 0x4200'4880);
  LANES(FREE("v_mov_b32 v1, %1\nv_fmac_f16_e32 v1.h, v1.l, v1.l\nv_mov_b32 %0, v1", "v"(HALVES)), 0x4700'4000);
  LANES(FREE("v_mov_b32 v1, %1\nv_fma_f16 v1.h, -v1.h, v1.l, 1.0\nv_mov_b32 %0, v1", "v"(HALVES)), 0xc500'4000);
  LANES(FREE("v_mov_b32 v1, %1\nv_swap_b16 v1.l, v1.h\nv_mov_b32 %0, v1", "v"(HALVES)), 0x4000'4200);
  LANES(FREE("v_mov_b32 v1, %1\nv_mov_b16_dpp v1.l, v1.h row_xmask:1\nv_mov_b32 %0, v1", "v"(l << 16)), l << 16 | (l ^ 1));
  LANES(FREE("v_dot2_f32_f16 %0, %1, 0x3c003c00, 0", "v"(HALVES)), bits(5));
  LANES(FREE("v_mov_b32 v1, %1\nv_dot2_f16_f16 v1.h, v1, 2.0, v1.l\nv_mov_b32 %0, v1", "v"(HALVES)), 0x4a00'4000);
  LANES(FREE("v_mov_b32 %0, %1\nv_pk_fmac_f16 %0, %1, %1", "v"(HALVES)), 0x4a00'4600);
  u32 *word = shared<u32>(1);
  *word = 0x1234'5687;
  LANES(FREE("global_load_d16_b16 %0, %1, off", "v"(word)), 0xffff'5687);
  LANES(FREE("flat_load_d16_hi_u8 %0, %1", "v"(word)), 0x0087'ffff);
  LANES(FREE("v_mov_b32 %0, 0\nglobal_load_d16_hi_i8 %0, %1, off", "v"(word)), 0xff87'0000);
}

void exchanges() {
  int size = wave_size();
  LANES(FREE("v_mov_b32_dpp %0, %1 dpp8:[7,6,5,4,3,2,1,1]", "v"(l)), l % 8 == 7 ? l - 6 : l ^ 7);
  LANES(FREE("v_add3_u32_e64_dpp %0, %1, %1, %1 row_share:3", "v"(l)), (l & 48) + 3 + 2 * l);
  LANES(FREE("v_fma_mix_f32_e64_dpp %0, %1, %1, %1 row_xmask:2", "v"(float(l))), bits((l ^ 2) * l + l));
  LANES(__builtin_amdgcn_permlane16(-1, l, 0x89abcdef, 0x01234567, false, false), l ^ 15);
  LANES(__builtin_amdgcn_permlanex16(-1, l, 0x76543210, 0xfedcba98, false, false), l ^ 16);
  LANES(FREE("v_permlane64_b32 %0, %1", "v"(l)), size == 64 ? l ^ 32 : ~0u);
  // Only the even lanes run these. A lane that reads an odd one is skipped, gets zero, or gets its value all the same.
  auto in_even_lanes = [](int l, u32 value) { return l % 2 ? ~0u : value; };
#define EVEN(code) FREE("s_mov_b64 s[20:21], exec\ns_mov_b32 s22, 0x11111111\ns_and_b32 exec_lo, exec_lo, 0x55555555\n" \
                        "s_and_b32 exec_hi, exec_hi, 0x55555555\n" code "\ns_mov_b64 exec, s[20:21]", "v"(l))
  LANES(EVEN("v_permlane16_b32 %0, %1, s22, s22"), ~0u);
  LANES(EVEN("v_permlane16_b32 %0, %1, s22, s22 op_sel:[0,1]"), in_even_lanes(l, 0));
  LANES(EVEN("v_permlane16_b32 %0, %1, s22, s22 op_sel:[1,0]"), in_even_lanes(l, (l & 48) + 1));
  LANES(EVEN("v_mov_b32_dpp %0, %1 row_xmask:1"), ~0u);
  LANES(EVEN("v_mov_b32_dpp %0, %1 row_xmask:1 fi:1"), in_even_lanes(l, l + 1));
  LANES(EVEN("v_mov_b32_dpp %0, %1 dpp8:[1,1,1,1,1,1,1,1]"), in_even_lanes(l, 0));
  LANES(EVEN("v_mov_b32_dpp %0, %1 dpp8:[1,1,1,1,1,1,1,1] fi:1"), in_even_lanes(l, (l & 56) + 1));
}

void memory() {
  u32 *words = shared<u32>(128);
  for (int i = 0; i < 128; i++) words[i] = 100 + i;
  // Ten records of 8 bytes, under each of the four range checks.
  auto checked = [=](int how) { return describe(words, 10, 8) & Buffer128{-1, -1, -1, 0x0fff'ffff} | Buffer128{0, 0, 0, how << 28}; };
  Buffer128 within_record = checked(0), by_index = checked(1), not_empty = checked(2), by_bytes = checked(3);
#define RECORD(buffer) FREE("buffer_load_b32 %0, %1, %2, %3 idxen offen", "v"(vec<i32, 2>{l / 4, l % 4 * 4}), "s"(buffer), "s"(0))
  auto word = [](int l) { return 100 + l / 4 * 2 + l % 4; };
  LANES(RECORD(within_record), l < 40 && l % 4 < 2 ? word(l) : 0);
  LANES(RECORD(by_index), l < 40 ? word(l) : 0);
  LANES(RECORD(not_empty), word(l));
  LANES(RECORD(by_bytes), l % 4 < 2 ? word(l) : 0);
  Buffer128 ten_words = describe(words, 40);
  LANES(FREE("buffer_load_b32 %0, %1, %2, %3 offen offset:4", "v"(4 * l), "s"(ten_words), "s"(12)), l < 6 ? 104 + l : 0);
  int size = wave_size();
  LANES(FREE("global_load_addtid_b32 %0, %1 offset:8", "s"(words)), 102 + l % size);
  LANES(FREE("global_load_b32 %0, %1, off offset:-2048", "v"(words + 512 + l)), 100 + l);
  LANES(FREE("global_atomic_csub_u32 v1, %1, %2, off " RETURNS IDLE "global_load_b32 %0, %1, off", "v"(words + l), "v"(130)), l < 30 ? 0 : l - 30);
}

// A lambda cannot capture what only one pass names.
__device__ i16 shorts[512];
__device__ u8 bytes[256];

void only_on_gfx12() {
  int size = wave_size();
  run(1, 512, [] __device__(int i) { shorts[i] = -i, bytes[i % 256] = i; });
  LANES(ON_GFX12(FREE("s_load_i16 s20, %1, 6\ns_load_u8 s21, %1, 3" IDLE "v_mad_i32_i24 %0, s20, 64, s21", "s"(+shorts))), u32(-3 * 64 + 255));
  LANES(ON_GFX12(FREE("s_load_b96 s[20:22], %1, 4" IDLE "v_mov_b32 %0, s22", "s"(+shorts))), 0xfff9'fffa);
  LANES(ON_GFX12(FREE("global_load_b32 %0, %1, off offset:-100000", "v"(u64(shorts) + 100004))), 0xfffd'fffe);
  LANES(ON_GFX12(FREE("s_mul_u64 s[20:21], %1, 48\ns_sub_nc_u64 s[20:21], s[20:21], 1\nv_mov_b32 %0, s21", "s"(1ull << 30))), 11);
  LANES(ON_GFX12(FREE("v_s_rcp_f32 s20, -%1\nv_mov_b32 %0, s20", "s"(4.0f))), bits(-0.25));
  LANES(ON_GFX12(FREE("s_cvt_hi_f32_f16 s20, %1\ns_fmac_f32 s20, s20, 2.0\nv_mov_b32 %0, s20", "s"(HALVES))), bits(9));
  LANES(ON_GFX12(FREE("v_maximum_f32 v1, %1, 1.0\nv_max_num_f32 v2, %1, 1.0\nv_xor_b32 %0, v1, v2", "v"(l ? 5.0f : NAN))), l ? 0 : bits(NAN) ^ bits(1));
  LANES(ON_GFX12(FREE("v_permlanex16_var_b32 %0, %1, %2", "v"(l), "v"(l * 3))), ((l & 48) ^ 16) + l * 3 % 16);
  LANES(ON_GFX12(FREE("v_cvt_f32_fp8_e64 %0, %1 byte_sel:1", "v"(0x0000'7e00))), bits(448));
  LANES(ON_GFX12(FREE("v_cvt_f32_bf8_e64 %0, %1 byte_sel:2", "v"(0x0042'0000))), bits(3));
  LANES(ON_GFX12(FREE("v_dot4_f32_fp8_bf8 %0, %1, %2, 1.0", "v"(0x3840'0038), "v"(0x4240'3c3c))), bits(9));
  // Each eight lanes load the rows of a matrix, and get its columns.
  if (size == 64) return;
  LANES(NARROW(ON_GFX12(FREE("global_load_tr_b128 v[1:4], %1, off" IDLE "v_ashrrev_i32 %0, 16, v3", "v"(shorts + 8 * l)))), u32(-(l / 8 * 64 + 5 * 8 + l % 8)));
  // Bytes come as hipBLASLt loads them: a lane has half a row of 16.
  LANES(NARROW(ON_GFX12(FREE("global_load_tr_b64 v[1:2], %1, off" IDLE "v_mov_b32 %0, v2", "v"(bytes + 16 * (l % 32 / 8 * 4 + l % 4) + l / 4 % 2 * 8)))),
        0x7060'5040 + 0x0101'0101u * (l % 32 / 16 * 128 + l % 16));
}

int main() {
  EXPECT(wave_size() == LANES_OF_WAVE);
  if (wave_size() == 32) waves_of_32();
  special_registers(), halves_of_registers(), exchanges(), memory();
  if (is_gpu("gfx12")) only_on_gfx12();
  return verdict("assembly");
}
