// gfx950's 160 KiB of LDS, its wide loads into LDS and its transposing reads. Tests know each kernel's figures.
#include <hip/hip_runtime.h>

#include "lanes.h"

#define IN_LDS(type, pointer) (__attribute__((address_space(3))) type *)(pointer)
#define IN_GLOBAL(pointer) (__attribute__((address_space(1))) u32 *)(pointer)

constexpr int LDS_WORDS = 160 << 8;
using n2 = vec<int, 2>;
using n3 = vec<int, 3>;
using s4 = vec<short, 4>;

// Writes all of LDS, and reads it backwards.
__global__ void whole_lds(u32 *out) {
  extern __shared__ u32 words[];
  for (int i = threadIdx.x; i < LDS_WORDS; i += 64) words[i] = i;
  __syncthreads();
  for (int i = threadIdx.x; i < LDS_WORDS; i += 64) out[i] = words[LDS_WORDS - 1 - i];
}

// Each lane's slot has 16 bytes, even for a load of 12. The slots are the last of LDS.
template <int BYTES, bool FROM_BUFFER> __global__ void into_lds(u32 *in, uint4 *out) {
  extern __shared__ uint4 all[];
  uint4 *slots = all + LDS_WORDS / 4 - 64;
  slots[threadIdx.x] = {7, 7, 7, 7};
  __syncthreads();
  if constexpr (FROM_BUFFER) {
    // The buffer ends after two dwords of lane 40.
    auto buffer = __builtin_amdgcn_make_buffer_rsrc(in, 0, 40 * 32 + 8, 0x20000);
    __builtin_amdgcn_raw_ptr_buffer_load_lds(buffer, IN_LDS(u32, slots), 16, threadIdx.x * 32, 0, 0, 0);
  } else if constexpr (BYTES == 12) {
    __builtin_amdgcn_global_load_lds(IN_GLOBAL(in + threadIdx.x * 8), IN_LDS(u32, slots), 12, 0, 0);
  } else {
    __builtin_amdgcn_global_load_lds(IN_GLOBAL(in + threadIdx.x * 8), IN_LDS(u32, slots), 16, 0, 0);
  }
  __builtin_amdgcn_s_waitcnt(0);
  __syncthreads();
  out[threadIdx.x] = slots[threadIdx.x];
}

// Lanes are 32 bytes apart.
template <int BITS> __global__ void transposed(const uint4 *in, uint4 *out) {
  __shared__ uint4 rows[64][2];
  rows[threadIdx.x][0] = in[threadIdx.x];
  __syncthreads();
  auto store = [&](auto column) { __builtin_memcpy(out + threadIdx.x, &column, BITS == 6 ? 12 : 8); };
  if constexpr (BITS == 4) store(__builtin_amdgcn_ds_read_tr4_b64_v2i32(IN_LDS(n2, rows[threadIdx.x])));
  if constexpr (BITS == 6) store(__builtin_amdgcn_ds_read_tr6_b96_v3i32(IN_LDS(n3, rows[threadIdx.x])));
  if constexpr (BITS == 8) store(__builtin_amdgcn_ds_read_tr8_b64_v2i32(IN_LDS(n2, rows[threadIdx.x])));
  if constexpr (BITS == 16) store(__builtin_amdgcn_ds_read_tr16_b64_v4i16(IN_LDS(s4, rows[threadIdx.x])));
}

u32 *in, *out;

template <int BYTES, bool FROM_BUFFER> void check_load() {
  into_lds<BYTES, FROM_BUFFER><<<1, 64, 4 * LDS_WORDS>>>(in, (uint4 *)out);
  finish();
  for (int i = 0; i < 256; i++)
    if (!EXPECT(out[i] == (i % 4 >= BYTES / 4 ? 7 : FROM_BUFFER && i >= 40 * 4 + 2 ? 0 : in[i / 4 * 8 + i % 4]))) return;
}

// Each 16 lanes load a matrix of 16 columns, row by row, and each of them gets one column.
template <int BITS> void check_transposition() {
  transposed<BITS><<<1, 64>>>((uint4 *)in, (uint4 *)out);
  finish();
  int rows = (BITS == 6 ? 96 : 64) / BITS;
  auto element = [](u32 *words, int lane, int index) { return u32(((unsigned __int128 *)words)[lane] >> index * BITS) % (1 << BITS); };
  for (int lane = 0; lane < 64; lane++)
    for (int row = 0, index = lane % 16; row < rows; row++, index += 16)
      if (!EXPECT(element(out, lane, row) == element(in, lane / 16 * 16 + index / rows, index % rows))) return;
}

int main() {
  in = shared<u32>(512), out = shared<u32>(LDS_WORDS);
  for (int i = 0; i < 512; i++) in[i] = random_bits();
  whole_lds<<<1, 64, 4 * LDS_WORDS>>>(out);
  finish();
  for (int i = 0; i < LDS_WORDS && EXPECT(out[i] == LDS_WORDS - 1 - i);) i++;
  check_load<12, false>(), check_load<16, false>(), check_load<16, true>();
  check_transposition<4>(), check_transposition<6>(), check_transposition<8>(), check_transposition<16>();
  return verdict("lds");
}
