// Every conversion that gfx950 adds or changes, through the compiler's builtins, against HIP's code for the host.
#include <hip/hip_runtime.h>

#include "small_floats.h"

struct Lane {
  u32 in[32], out[32], noise;
  float scale;
};

// Becomes whatever type a builtin asks for.
struct Words {
  const u32 *words;
  template <typename T> __device__ operator T() const {
    T value;
    __builtin_memcpy(&value, words, sizeof value);
    return value;
  }
};

enum Manner { PLAIN = 0, RANDOM = 1, INTERLEAVED = 2, UNSCALED = 4 };

// `from_part` and `to_part` choose among the runs of `count` numbers that a register has room for.
template <typename F> void convert(const char *name, Format to, Format from, int count, int from_part, int to_part, int manner, F builtin) {
  Lane *lanes = shared<Lane>(256);
  std::vector<Lane> expected(256);
  Format small = std::min(to, from);
  for (int l = 0; l < 256; l++) {
    Lane &lane = lanes[l];
    for (int word = 0; word < 32; word++) lane.in[word] = random_bits(), lane.out[word] = random_bits();
    float factor = manner & UNSCALED ? 1 : std::ldexp(1.f, -int(random_bits() % 4));
    // Only the scale's exponent counts.
    lane.scale = factor * 1.75f, lane.noise = random_bits(), expected[l] = lane;
    u32 noise = lane.noise;
    for (int index = 0; index < count; index++) {
      u32 code = random_bits() % (1 << BITS[small]);
      while (!std::isfinite(decoded(small, code))) code--;
      u32 result = encoded(to, decoded(small, code) * factor);
      if (to == small) {
        code = encoded(from, decoded(small, code) * factor * (48 + random_bits() % 17) / 64);
        float value = decoded(from, code) / factor;
        result = manner & RANDOM ? encoded_at_random(to, value, noise) : encoded(to, value);
        noise = noise << 1 ^ (noise >> 31 ? 197 : 0);
      }
      put(lane.in, BITS[from], manner & INTERLEAVED ? index % 2 * 16 + index / 2 : from_part * count + index, code);
      put(expected[l].out, BITS[to], to_part * count + index, result);
    }
  }
  run(1, 256, [=] __device__(int l) {
    Lane &lane = lanes[l];
    auto result = builtin(Words{lane.in}, Words{lane.in + (manner & INTERLEAVED ? 16 : 1)}, Words{lane.out}, lane.noise, lane.scale);
    // A vector of six dwords is padded to eight.
    __builtin_memcpy(lane.out, &result, sizeof result == 32 ? 24 : sizeof result);
  });
  for (int l = 0; l < 256 && expect(std::memcmp(lanes[l].out, expected[l].out, sizeof(Lane::out)) == 0, l, name);) l++;
}

#define TRY(name, arguments, ...) \
  convert(#name, __VA_ARGS__, [] __device__(Words a, Words b, Words old, u32 noise, float scale) { return __builtin_amdgcn_cvt_##name arguments; })

#define EIGHT_BITS(small)                                                                      \
  TRY(f32_##small, (a, 3), f32, small, 1, 3, 0, UNSCALED);                                     \
  TRY(pk_f32_##small, (a, true), f32, small, 2, 1, 0, UNSCALED);                               \
  TRY(pk_##small##_f32, (a, b, old, true), small, f32, 2, 0, 1, UNSCALED);                     \
  TRY(sr_##small##_f32, (a, noise, old, 2), small, f32, 1, 0, 2, UNSCALED | RANDOM);           \
  TRY(scalef32_f32_##small, (a, scale, 1), f32, small, 1, 1, 0, PLAIN);                        \
  TRY(scalef32_f16_##small, (old, a, scale, 2, true), f16, small, 1, 2, 1, PLAIN);             \
  TRY(scalef32_pk_##small##_f32, (old, a, b, scale, true), small, f32, 2, 0, 1, PLAIN);        \
  TRY(scalef32_pk_##small##_f16, (old, a, scale, false), small, f16, 2, 0, 0, PLAIN);          \
  TRY(scalef32_pk_##small##_bf16, (old, a, scale, true), small, bf16, 2, 0, 1, PLAIN);         \
  EIGHT_BITS_AND(small, f32, 1), EIGHT_BITS_AND(small, f16, 2), EIGHT_BITS_AND(small, bf16, 3)
#define EIGHT_BITS_AND(small, wide, part)                                                      \
  TRY(scalef32_pk_##wide##_##small, (a, scale, part % 2), wide, small, 2, part % 2, 0, PLAIN), \
      TRY(scalef32_sr_##small##_##wide, (old, a, noise, scale, part), small, wide, 1, 0, part, RANDOM)

#define SIX_BITS(small)                                                                    \
  TRY(scalef32_2xpk16_##small##_f32, (a, b, scale), small, f32, 32, 0, 0, INTERLEAVED);    \
  TRY(scalef32_pk32_##small##_f16, (a, scale), small, f16, 32, 0, 0, PLAIN);               \
  TRY(scalef32_pk32_##small##_bf16, (a, scale), small, bf16, 32, 0, 0, PLAIN);             \
  SIX_BITS_AND(small, f32), SIX_BITS_AND(small, f16), SIX_BITS_AND(small, bf16)
#define SIX_BITS_AND(small, wide)                                                \
  TRY(scalef32_pk32_##wide##_##small, (a, scale), wide, small, 32, 0, 0, PLAIN), \
      TRY(scalef32_sr_pk32_##small##_##wide, (a, noise, scale), small, wide, 32, 0, 0, RANDOM)

// Clang 22's builtin for rounding to fp4 at random loses the old bytes, so that instruction is written out.
#define FOUR_BITS_AND(wide, Pair, part, selection)                                                                       \
  TRY(scalef32_pk_##wide##_fp4, (a, scale, part), wide, fp4, 2, part, 0, PLAIN);                                         \
  convert("sr_pk_fp4_" #wide, fp4, wide, 2, 0, part, RANDOM, [] __device__(Pair a, Words, u32 old, u32 noise, float scale) { \
    asm("v_cvt_scalef32_sr_pk_fp4_" #wide " %0, %1, %2, %3 op_sel:[0,0," selection "]" : "+&v"(old) : "v"(a), "v"(noise), "v"(scale)); \
    return old;                                                                                                          \
  })

int main() {
  EIGHT_BITS(fp8);
  EIGHT_BITS(bf8);
  SIX_BITS(fp6);
  SIX_BITS(bf6);
  FOUR_BITS_AND(f32, u64, 1, "1,0");
  FOUR_BITS_AND(f16, u32, 2, "0,1");
  FOUR_BITS_AND(bf16, u32, 3, "1,1");
  TRY(scalef32_pk_fp4_f32, (old, a, b, scale, 2), fp4, f32, 2, 0, 2, PLAIN);
  TRY(scalef32_pk_fp4_f16, (old, a, scale, 3), fp4, f16, 2, 0, 3, PLAIN);
  TRY(scalef32_pk_fp4_bf16, (old, a, scale, 1), fp4, bf16, 2, 0, 1, PLAIN);
  return verdict("conversions");
}
