// Every shape and type of matrix instruction against a plain product, with the layouts of AMD's manuals.
#include <hip/hip_runtime.h>

#include <hip/hip_fp8.h>

#include "check.h"

enum Type { F64, F32, F16, BF16, FP8, BF8, I8 };
constexpr int BYTES[] = {8, 4, 2, 2, 1, 1, 1};

u64 encoded(Type type, int value) {
  switch (type) {
  case F64: return __builtin_bit_cast(u64, double(value));
  case F32: return __builtin_bit_cast(u32, float(value));
  case F16: return __builtin_bit_cast(u16, _Float16(value));
  case BF16: return __builtin_bit_cast(u32, float(value)) >> 16;
  case I8: return u8(value);
  default: return __hip_cvt_float_to_fp8(value, __HIP_NOSAT, type == FP8 ? __HIP_E4M3_FNUZ : __HIP_E5M2_FNUZ);
  }
}

struct Case {
  int size, depth, blocks;
  Type a, b;
  // Blocks take A from block 1 of each pair, and B's lanes are rotated by 16.
  bool rearranged = false;
  bool sparse = false;
};

template <typename A, typename B, typename D> struct Lane { A a; B b; D d; int indices; };

template <typename A, typename B, typename D, typename F> void product(const char *name, Case shape, F instruction) {
  auto [size, depth, blocks, a_type, b_type, rearranged, sparse] = shape;
  auto *lanes = shared<Lane<A, B, D>>(64);
  int run_length = size * depth * blocks / 64;
  int a[64][16] = {}, b[64][16];
  for (int lane = 0; lane < 64; lane++)
    for (int item = 0; item < run_length; item++) {
      auto put = [&](void *registers, Type type, int &value) {
        u64 bits = encoded(type, value = int(random_bits() % 15) - 7);
        std::memcpy((u8 *)registers + item * BYTES[type], &bits, BYTES[type]);
      };
      put(&lanes[lane].b, b_type, b[lane][item]);
      if (!sparse) put(&lanes[lane].a, a_type, a[lane][item]);
      if (!sparse || item >= run_length / 2) continue;
      // Two of every four elements are stored, each with two bits that say which it is.
      int place = item % 2 * 2 + random_bits() % 2;
      lanes[lane].indices |= place << 2 * item, put(&lanes[lane].a, a_type, a[lane][item / 2 * 4 + place]);
    }
  for (int lane = 0; lane < 64; lane++)
    for (int item = 0; item < size * size * blocks / 64; item++) ((decltype(+D()[0]) *)&lanes[lane].d)[item] = lane - item;

  run(1, 64, [=] __device__(int l) { lanes[l].d = instruction(lanes[l].a, lanes[l].b, lanes[l].d, lanes[l].indices); });

  int height = a_type == F64 ? 1 : 4, blocks_across = (64 * height + size * size - 1) / (size * size);
  int groups_across = 64 / blocks_across / size, groups_down = size / (height * groups_across);
  for (int block = 0; block < blocks; block++)
    for (int i = 0; i < size; i++)
      for (int j = 0; j < size; j++) {
        int item = i % height + height * (i / (height * groups_across) + groups_down * (block / blocks_across));
        int lane = j + size * (i / height % groups_across + groups_across * (block % blocks_across));
        if (a_type == F64 && size == 4) lane = 16 * i + 4 * block + j;
        int sum = lane - item;
        for (int k = 0; k < depth; k++) {
          int first = size * blocks * (k / run_length);
          sum += a[first + size * (block | rearranged) + i][k % run_length] * b[(first + size * block + j + 16 * rearranged) % 64][k % run_length];
        }
        if (!expect(lanes[lane].d[item] == sum, __LINE__, name)) return;
      }
}

// A builtin exists only in the device pass of a target that has it. Other passes get an empty body.
#ifdef __gfx90a__
#define ON_GFX90A(...) __VA_ARGS__
#else
#define ON_GFX90A(...) d
#endif
#ifdef __gfx942__
#define ON_GFX942(...) __VA_ARGS__
#else
#define ON_GFX942(...) d
#endif
#define ON_BOTH(...) __VA_ARGS__

#define TRY(on, name, A, B, D, operands, ...) product<A, B, D>(#name, {__VA_ARGS__}, [] __device__(A a, B b, D d, int i) -> D { return on(__builtin_amdgcn_##name operands); })
#define DENSE(on, name, A, D, size, depth, blocks, type) TRY(on, mfma_##name, A, A, D, (a, b, d, 0, 0, 0), size, depth, blocks, type, type)
#define SPARSE(name, A, B, D, size, depth, ...) TRY(ON_GFX942, smfmac_##name, A, B, D, (a, b, d, i << 16, 0, sizeof(A) == 8 && depth * size == 512 ? 2 : 1), size, depth, 1, __VA_ARGS__, false, true)

using f2 = vec<float, 2>;
using f4 = vec<float, 4>;
using f16 = vec<float, 16>;
using f32 = vec<float, 32>;
using d1 = vec<double, 1>;
using d4 = vec<double, 4>;
using n2 = vec<int, 2>;
using n4 = vec<int, 4>;
using n16 = vec<int, 16>;
using n32 = vec<int, 32>;
using h4 = vec<_Float16, 4>;
using h8 = vec<_Float16, 8>;
using s2 = vec<short, 2>;
using s4 = vec<short, 4>;
using s8 = vec<short, 8>;

void on_both() {
  DENSE(ON_BOTH, f32_32x32x1f32, float, f32, 32, 1, 2, F32);
  DENSE(ON_BOTH, f32_16x16x1f32, float, f16, 16, 1, 4, F32);
  DENSE(ON_BOTH, f32_4x4x1f32, float, f4, 4, 1, 16, F32);
  DENSE(ON_BOTH, f32_32x32x2f32, float, f16, 32, 2, 1, F32);
  DENSE(ON_BOTH, f32_16x16x4f32, float, f4, 16, 4, 1, F32);
  DENSE(ON_BOTH, f32_32x32x4f16, h4, f32, 32, 4, 2, F16);
  DENSE(ON_BOTH, f32_4x4x4f16, h4, f4, 4, 4, 16, F16);
  DENSE(ON_BOTH, f32_32x32x8f16, h4, f16, 32, 8, 1, F16);
  DENSE(ON_BOTH, f32_16x16x16f16, h4, f4, 16, 16, 1, F16);
  DENSE(ON_BOTH, f32_32x32x8bf16_1k, s4, f16, 32, 8, 1, BF16);
  DENSE(ON_BOTH, f32_16x16x4bf16_1k, s4, f16, 16, 4, 4, BF16);
  DENSE(ON_BOTH, i32_32x32x4i8, int, n32, 32, 4, 2, I8);
  DENSE(ON_BOTH, i32_4x4x4i8, int, n4, 4, 4, 16, I8);
  DENSE(ON_BOTH, f64_16x16x4f64, double, d4, 16, 4, 1, F64);
  TRY(ON_BOTH, mfma_f64_4x4x4f64, double, double, d1, (a, b, d.x, 0, 0, 0), 4, 4, 4, F64, F64);
  TRY(ON_BOTH, mfma_f32_16x16x4f16, h4, h4, f16, (a, b, d, 1, 1, 3), 16, 4, 4, F16, F16, true);
}

void on_gfx90a() {
  DENSE(ON_GFX90A, f32_32x32x2bf16, s2, f32, 32, 2, 2, BF16);
  DENSE(ON_GFX90A, f32_16x16x8bf16, s2, f4, 16, 8, 1, BF16);
  DENSE(ON_GFX90A, i32_32x32x8i8, int, n16, 32, 8, 1, I8);
  DENSE(ON_GFX90A, i32_16x16x16i8, int, n4, 16, 16, 1, I8);
}

void on_gfx942() {
  DENSE(ON_GFX942, f32_16x16x8_xf32, f2, f4, 16, 8, 1, F32);
  DENSE(ON_GFX942, i32_32x32x16_i8, long, n16, 32, 16, 1, I8);
  DENSE(ON_GFX942, i32_16x16x32_i8, long, n4, 16, 32, 1, I8);
  DENSE(ON_GFX942, f32_32x32x16_fp8_fp8, long, f16, 32, 16, 1, FP8);
  TRY(ON_GFX942, mfma_f32_16x16x32_bf8_fp8, long, long, f4, (a, b, d, 0, 0, 0), 16, 32, 1, BF8, FP8);
  SPARSE(f32_16x16x32_f16, h4, h8, f4, 16, 32, F16, F16);
  SPARSE(f32_32x32x16_bf16, s4, s8, f16, 32, 16, BF16, BF16);
  SPARSE(i32_16x16x64_i8, n2, n4, n4, 16, 64, I8, I8);
  SPARSE(f32_32x32x32_fp8_bf8, n2, n4, f16, 32, 32, FP8, BF8);
}

// HIP's header converts with instructions on gfx942, and in software on the host.
void eight_bit_conversions(__hip_fp8_interpretation_t format) {
  struct Item { float2 wide, back; __hip_fp8x2_storage_t narrow; } *items = shared<Item>(4096);
  auto convert = [=] __host__ __device__(Item item) {
    item.narrow = __hip_cvt_float_to_fp8(item.wide.x, __HIP_SATFINITE, format) | __hip_cvt_float_to_fp8(item.wide.y, __HIP_SATFINITE, format) << 8;
    __hip_fp8x2_e4m3_fnuz fp8;
    __hip_fp8x2_e5m2_fnuz bf8;
    fp8.__x = bf8.__x = item.narrow;
    item.back = format == __HIP_E4M3_FNUZ ? float2(fp8) : float2(bf8);
    return item;
  };
  for (int i = 0; i < 4096; i++) items[i].wide = {std::ldexp(float(i % 64 - 32), i / 64 - 40), std::ldexp(float(i32(random_bits())), -i % 50)};
  run(16, 256, [=] __device__(int i) { items[i] = convert(items[i]); });
  for (int i = 0; i < 4096 && EXPECT(items[i].narrow == convert(items[i]).narrow && items[i].back == convert(items[i]).back);) i++;
}

int main() {
  on_both();
  is_gfx942() ? on_gfx942() : on_gfx90a();
  eight_bit_conversions(__HIP_E4M3_FNUZ), eight_bit_conversions(__HIP_E5M2_FNUZ);
  return verdict("matrix");
}
