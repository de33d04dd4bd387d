// The matrix instructions that gfx950 adds or changes against a plain product, with the layouts of AMD's manual.
#include <hip/hip_runtime.h>

#include "small_floats.h"

// The integer products take the place of floats, which no new product has as inputs.
constexpr Format INT8 = f32;

enum Kind { DENSE, SPARSE, SCALED };

template <typename A, typename B, typename D> struct Lane { A a; B b; D d; u32 indices, a_scales, b_scales; };

// Stores element `k` of a row of A or of a column of B, which has `depth` of them.
template <typename L, typename T> void store(L *lanes, T L::*input, Format format, int size, int depth, int outer, int k, int value) {
  int bits = format == INT8 ? 8 : BITS[format], run = size * depth / 64;
  // Eight registers hold the first half of the depth in the first four.
  int parts = run * bits == 256 ? 2 : 1, part = k / (depth / parts);
  run /= parts, k %= depth / parts;
  put(&(lanes[outer + size * (k / run)].*input), bits, part * run + k % run, format == INT8 ? value : encoded(format, value));
}

template <typename A, typename B, typename D, typename F> void product(const char *name, Kind kind, int size, int depth, Format a_format, Format b_format, F instruction) {
  using L = Lane<A, B, D>;
  L *lanes = shared<L>(64);
  int a[32][128] = {}, b[32][128], run_length = size * depth / 64;
  auto any = [] { return int(random_bits() % 9) - 4; };
  for (int outer = 0; outer < size; outer++)
    for (int k = 0; k < depth; k++) {
      store(lanes, &L::b, b_format, size, depth, outer, k, b[outer][k] = any());
      if (kind != SPARSE) store(lanes, &L::a, a_format, size, depth, outer, k, a[outer][k] = any());
      if (kind != SPARSE || k >= depth / 2) continue;
      // Two of every four elements are stored, each with two bits that say which it is.
      int place = k % 2 * 2 + random_bits() % 2;
      store(lanes, &L::a, a_format, size, depth / 2, outer, k, a[outer][k / 2 * 4 + place] = any());
      lanes[outer + size * (2 * k / run_length)].indices |= place << 2 * k % run_length;
    }
  for (int lane = 0; lane < 64; lane++) {
    // Either scale alone would overflow a float.
    for (int byte = 0; byte < 4; byte++) lanes[lane].a_scales |= (252 + random_bits() % 3) << 8 * byte, lanes[lane].b_scales |= random_bits() % 4 << 8 * byte;
    for (int item = 0; item < size * size / 64; item++) ((decltype(+D()[0]) *)&lanes[lane].d)[item] = lane - item;
  }

  run(1, 64, [=] __device__(int l) { lanes[l].d = instruction(lanes[l]); });

  for (int i = 0; i < size; i++)
    for (int j = 0; j < size; j++) {
      int item = i % 4 + 4 * (i / 4 / (64 / size)), lane = j + size * (i / 4 % (64 / size));
      double sum = lane - item;
      for (int k = 0; k < depth; k++) {
        int first = size * (k / 32), exponent = kind != SCALED ? 0 : u8(lanes[first + i].a_scales >> 8) + u8(lanes[first + j].b_scales >> 16) - 254;
        sum += std::ldexp(a[i][k] * b[j][k], exponent);
      }
      if (!expect(lanes[lane].d[item] == sum, __LINE__, name)) return;
    }
}

#define TRY(name, A, B, D, operands, ...) \
  product<A, B, D>(#name #operands, __VA_ARGS__, [] __device__(Lane<A, B, D> l) -> D { return __builtin_amdgcn_##name operands; })
#define TRY_DENSE(name, A, D, ...) TRY(mfma_##name, A, A, D, (l.a, l.b, l.d, 0, 0, 0), DENSE, __VA_ARGS__)
// Products of 16-bit numbers have room for two sets of indices.
#define TRY_SPARSE(name, A, B, D, set, ...) TRY(smfmac_##name, A, B, D, (l.a, l.b, l.d, l.indices << 16 * set, 0, set), SPARSE, __VA_ARGS__)
#define SPARSE_8_BITS(a, b) \
  TRY_SPARSE(f32_16x16x128_##a##_##b, n4, n8, r4, 0, 16, 128, a, b), TRY_SPARSE(f32_32x32x64_##a##_##b, n4, n8, r16, 0, 32, 64, a, b)
// With constant zeros for scales, the compiler chooses the instruction that has none.
#define SMALL_FLOATS(size, depth, D, a_format, b_format) \
  TRY(mfma_scale_f32_##size##x##size##x##depth##_f8f6f4, n8, n8, D, (l.a, l.b, l.d, a_format, b_format, 0, 0, 0, 0), DENSE, size, depth, a_format, b_format), \
  TRY(mfma_scale_f32_##size##x##size##x##depth##_f8f6f4, n8, n8, D, (l.a, l.b, l.d, a_format, b_format, 1, l.a_scales, 2, l.b_scales), SCALED, size, depth, a_format, b_format)

using r4 = vec<float, 4>;
using r16 = vec<float, 16>;
using n4 = vec<int, 4>;
using n8 = vec<int, 8>;
using n16 = vec<int, 16>;
using h8 = vec<_Float16, 8>;
using h16 = vec<_Float16, 16>;
using b8 = vec<__bf16, 8>;
using b16 = vec<__bf16, 16>;

int main() {
  TRY_DENSE(f32_16x16x32_f16, h8, r4, 16, 32, f16, f16);
  TRY_DENSE(f32_32x32x16_f16, h8, r16, 32, 16, f16, f16);
  TRY_DENSE(f32_16x16x32_bf16, b8, r4, 16, 32, bf16, bf16);
  TRY_DENSE(f32_32x32x16_bf16, b8, r16, 32, 16, bf16, bf16);
  TRY_DENSE(i32_16x16x64_i8, n4, n4, 16, 64, INT8, INT8);
  TRY_DENSE(i32_32x32x32_i8, n4, n16, 32, 32, INT8, INT8);
  TRY_DENSE(f32_16x16x32_fp8_bf8, long, r4, 16, 32, fp8, bf8);
  TRY_SPARSE(f32_16x16x64_f16, h8, h16, r4, 1, 16, 64, f16, f16);
  TRY_SPARSE(f32_32x32x32_f16, h8, h16, r16, 0, 32, 32, f16, f16);
  TRY_SPARSE(f32_16x16x64_bf16, b8, b16, r4, 0, 16, 64, bf16, bf16);
  TRY_SPARSE(f32_32x32x32_bf16, b8, b16, r16, 1, 32, 32, bf16, bf16);
  TRY_SPARSE(i32_16x16x128_i8, n4, n8, n4, 0, 16, 128, INT8, INT8);
  TRY_SPARSE(i32_32x32x64_i8, n4, n8, n16, 0, 32, 64, INT8, INT8);
  SPARSE_8_BITS(fp8, fp8), SPARSE_8_BITS(fp8, bf8), SPARSE_8_BITS(bf8, fp8), SPARSE_8_BITS(bf8, bf8);
  SMALL_FLOATS(16, 128, r4, fp8, bf8), SMALL_FLOATS(16, 128, r4, fp4, fp8), SMALL_FLOATS(16, 128, r4, fp6, bf6);
  SMALL_FLOATS(32, 64, r16, bf8, fp6), SMALL_FLOATS(32, 64, r16, bf6, fp4), SMALL_FLOATS(32, 64, r16, fp8, fp8);
  return verdict("matrix");
}
