// Every WMMA instruction against a plain product. Each element is placed as AMD's matrix instruction calculator says.
#include <hip/hip_runtime.h>

#include "check.h"

enum Type { F32, I32, F16, BF16, FP8, BF8, I8, U8, I4, U4 };
constexpr int BITS[] = {32, 32, 16, 16, 8, 8, 8, 8, 4, 4};

// For whole numbers that the type holds exactly.
u32 encoded(Type type, int value) {
  u32 half = __builtin_bit_cast(u16, _Float16(value));
  switch (type) {
  case F32: return __builtin_bit_cast(u32, float(value));
  case F16: return half;
  case BF16: return __builtin_bit_cast(u32, float(value)) >> 16;
  case BF8: return half >> 8;
  case FP8: return value ? (half >> 8 & 0x80) | ((half & 0x7fff) >> 7) - (8 << 3) : 0;
  default: return u32(value) & ~0u >> (32 - BITS[type]);
  }
}

struct Case {
  Type d, a, b;
  int depth = 16;
  // Which half holds a 16-bit result on gfx11, or which set of indices counts for a sparse A.
  int selected = 0;
  bool sparse = false;
};

struct Registers { u32 a[8], b[8], d[8], indices; };
struct Place { int lane, bit; };

// The place of element `k` of row 0 of a dense A, or of column 0 of B.
Place dense_place(int bits, int depth, int k, bool wide) {
  if (is_gpu("gfx11")) return {0, k * bits};
  if (bits == 16) return wide ? Place{32 * (k / 8) + 16 * (k / 4 % 2), k % 4 * 16} : Place{16 * (k / 4 % 2), 64 * (k / 8) + k % 4 * 16};
  if (bits * depth == 64 || !wide) return {16 * (2 * k / depth), k % (depth / 2) * bits};
  return {32 * (4 * k / depth % 2) + 16 * (2 * k / depth), k % (depth / 4) * bits};
}

// The same in a sparse product, where the bit counts elements of A that are left out too.
Place sparse_place(int bits, int depth, int k, bool wide, bool is_a) {
  if (bits == 16) return wide ? Place{16 * (k / 8), k % 8 * 16} : Place{16 * (k / 8 % 2), 128 * (k / 16) + k % 8 * 16};
  return dense_place(bits, depth, k, wide && !(is_a && bits * depth == 128));
}

Place result_place(int bits, int i, int selected, bool wide) {
  int groups = wide ? 4 : 2;
  if (is_gpu("gfx11")) return {16 * (i % groups), 32 * (i / groups) + 16 * selected};
  return wide ? Place{32 * (i / 4 % 2) + 16 * (i / 8), i % 4 * bits} : Place{16 * (i / 8), i % 8 * bits};
}

void put(u32 *words, int bit, int bits, u32 value) {
  words[bit / 32] = (words[bit / 32] & ~(~0u >> (32 - bits) << bit % 32)) | value << bit % 32;
}

// Converts to whichever vector of registers a builtin takes.
struct Operand {
  const u32 *words;
  template <typename T> __device__ operator T() const {
    T value;
    __builtin_memcpy(&value, words, sizeof(T));
    return value;
  }
};

template <typename F> void product(const char *name, Case shape, F instruction) {
  auto [d_type, a_type, b_type, depth, selected, sparse] = shape;
  int size = wave_size(), bits = BITS[a_type], copies = is_gpu("gfx11") ? size / 16 : 1, a[16][64] = {}, b[16][64];
  auto *lanes = shared<Registers>(size);
  auto any = [&](Type type) { return type == U8 ? int(random_bits() % 256) : type == U4 ? int(random_bits() % 16) : int(random_bits() % 7) - 3; };
  for (int lane = 0; lane < size; lane++) std::memset(lanes[lane].d, 0x5a, sizeof(Registers::d)), lanes[lane].indices = random_bits();
  for (int i = 0; i < 16; i++)
    for (int k = 0; k < depth; k++) {
      b[i][k] = any(b_type);
      if (!sparse) {
        auto [lane, bit] = dense_place(bits, depth, k, size == 64);
        a[i][k] = any(a_type);
        for (int copy = 0; copy < copies; copy++)
          put(lanes[lane + 16 * copy + i].a, bit, bits, encoded(a_type, a[i][k])), put(lanes[lane + 16 * copy + i].b, bit, bits, encoded(b_type, b[i][k]));
        continue;
      }
      Place in_b = sparse_place(bits, depth, k, size == 64, false), in_a = sparse_place(bits, depth, k, size == 64, true);
      put(lanes[in_b.lane + i].b, in_b.bit, bits, encoded(b_type, b[i][k]));
      if (k % 2) continue;
      // One of each two elements is stored, with two bits that say which of its four it is.
      int chosen = k + random_bits() % 2, set_bits = bits * depth == 128 ? 16 : depth * 16 / size;
      put(lanes[in_a.lane + i].a, in_a.bit / 2, bits, encoded(a_type, a[i][chosen] = any(a_type)));
      put(&lanes[in_a.lane + i].indices, selected * set_bits + in_a.bit / bits, 2, chosen % 4);
    }
  auto fill_results = [&, shape](Registers *to, auto value) {
    for (int i = 0; i < 16; i++) {
      auto [lane, bit] = result_place(BITS[shape.d], i, shape.sparse ? 0 : shape.selected, size == 64);
      for (int j = 0; j < 16; j++) put(to[lane + j].d, bit, BITS[shape.d], encoded(shape.d, value(i, j)));
    }
  };
  fill_results(lanes, [](int i, int j) { return i - 2 * j; });
  std::vector<Registers> expected(lanes, lanes + size);
  fill_results(expected.data(), [&, shape](int i, int j) {
    int sum = i - 2 * j;
    for (int k = 0; k < shape.depth; k++) sum += a[i][k] * b[j][k];
    return sum;
  });
  run(1, size, [=] __device__(int l) { instruction(lanes[l]); });
  expect(std::memcmp(lanes, expected.data(), size * sizeof(Registers)) == 0, __LINE__, name);
}

template <typename T> __device__ int store(u32 *words, T value) { return __builtin_memcpy(words, &value, sizeof(T)), 0; }

#define JOINED(a, b, c, d) a##b##c##d
#define NAMED(a, b, c, d) JOINED(a, b, c, d)
#define A Operand{r.a}
#define B Operand{r.b}
#define D Operand{r.d}
#define TRY(on, name, suffix, operands, ...) \
  product(#name, {__VA_ARGS__}, [] __device__(Registers &r) { (void)on(store(r.d, NAMED(__builtin_amdgcn_##name, _w, LANES_OF_WAVE, suffix) operands)); })

void on_gfx11() {
  TRY(ON_GFX11, wmma_f32_16x16x16_f16, , (A, B, D), F32, F16, F16);
  TRY(ON_GFX11, wmma_f32_16x16x16_bf16, , (A, B, D), F32, BF16, BF16);
  TRY(ON_GFX11, wmma_f16_16x16x16_f16_tied, , (A, B, D, false), F16, F16, F16);
  TRY(ON_GFX11, wmma_f16_16x16x16_f16_tied, , (A, B, D, true), F16, F16, F16, 16, 1);
  TRY(ON_GFX11, wmma_bf16_16x16x16_bf16_tied, , (A, B, D, true), BF16, BF16, BF16, 16, 1);
  TRY(ON_GFX11, wmma_i32_16x16x16_iu8, , (true, A, false, B, D, false), I32, I8, U8);
  TRY(ON_GFX11, wmma_i32_16x16x16_iu4, , (false, A, true, B, D, true), I32, U4, I4);
}

void on_gfx12() {
  TRY(ON_GFX12, wmma_f32_16x16x16_f16, _gfx12, (A, B, D), F32, F16, F16);
  TRY(ON_GFX12, wmma_f32_16x16x16_bf16, _gfx12, (A, B, D), F32, BF16, BF16);
  TRY(ON_GFX12, wmma_f16_16x16x16_f16, _gfx12, (A, B, D), F16, F16, F16);
  TRY(ON_GFX12, wmma_bf16_16x16x16_bf16, _gfx12, (A, B, D), BF16, BF16, BF16);
  TRY(ON_GFX12, wmma_f32_16x16x16_fp8_bf8, _gfx12, (A, B, D), F32, FP8, BF8);
  TRY(ON_GFX12, wmma_f32_16x16x16_bf8_fp8, _gfx12, (A, B, D), F32, BF8, FP8);
  TRY(ON_GFX12, wmma_i32_16x16x16_iu8, _gfx12, (false, A, true, B, D, false), I32, U8, I8);
  TRY(ON_GFX12, wmma_i32_16x16x16_iu4, _gfx12, (true, A, false, B, D, false), I32, I4, U4);
  TRY(ON_GFX12, wmma_i32_16x16x32_iu4, _gfx12, (true, A, true, B, D, false), I32, I4, I4, 32);
  TRY(ON_GFX12, swmmac_f32_16x16x32_f16, , (A, B, D, r.indices), F32, F16, F16, 32, 0, true);
  TRY(ON_GFX12, swmmac_bf16_16x16x32_bf16, , (A, B, D, r.indices >> 16), BF16, BF16, BF16, 32, LANES_OF_WAVE / 32, true);
  TRY(ON_GFX12, swmmac_f32_16x16x32_fp8_bf8, , (A, B, D, r.indices), F32, FP8, BF8, 32, 0, true);
  TRY(ON_GFX12, swmmac_i32_16x16x32_iu8, , (true, A, false, B, D, r.indices, false), I32, I8, U8, 32, 0, true);
  TRY(ON_GFX12, swmmac_i32_16x16x32_iu4, , (true, A, false, B, D, r.indices, false), I32, I4, U4, 32, 0, true);
  TRY(ON_GFX12, swmmac_i32_16x16x64_iu4, , (false, A, true, B, D, r.indices, false), I32, U4, I4, 64, 0, true);
}

int main() {
  is_gpu("gfx11") ? on_gfx11() : on_gfx12();
  return verdict("matrix");
}
