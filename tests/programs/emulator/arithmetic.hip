// Computes the same expressions on the GPU and on the CPU, for edge cases and random bits.
#include <hip/hip_runtime.h>

#include <hip/hip_bf16.h>

#include <limits>

#include "check.h"

constexpr int COUNT = 2048;
using half1 = _Float16;
using u128 = unsigned __int128;

// Random bits, with many zeros, ones, small numbers and extremes among them.
template <typename T> T any_bits() {
  u64 words[(sizeof(T) + 7) / 8];
  for (u64 &word : words) {
    u64 bits = random_bits(), width = sizeof(T) < 8 ? 8 * sizeof(T) : 64, top = 1ull << (width - 1);
    u64 special[] = {0, ~0ull, top, top - 1, bits % 70, -(bits % 70), bits >> bits % 64};
    word = random_bits() % 2 ? bits : special[random_bits() % 7];
  }
  T value;
  std::memcpy(&value, words, sizeof(T));
  return value;
}

template <typename T> T any() {
  if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, half1>) {
    if (random_bits() % 50 == 0) return T(random_bits() % 2 ? INFINITY : -INFINITY);
    if (random_bits() % 3 == 0) return T(std::ldexp(double(i32(random_bits())), -22 - int(random_bits() % 12)));
    T value = any_bits<T>();
    return value != value ? T(NAN) : value;
  }
  return any_bits<T>();
}

template <typename T> bool agree(T gpu, T cpu, int ulps) {
  if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, half1>) {
    if (gpu != gpu || cpu != cpu) return gpu != gpu && cpu != cpu;
    if constexpr (std::is_floating_point_v<T>)
      for (; ulps > 0 && gpu != cpu; ulps--) gpu = std::nextafter(gpu, cpu);
    return gpu == cpu;
  }
  return std::memcmp(&gpu, &cpu, sizeof(T)) == 0;
}

template <typename T> std::string hex(T value) {
  std::string text;
  for (int at = sizeof(T); at--;) text += {"0123456789abcdef"[((u8 *)&value)[at] >> 4], "0123456789abcdef"[((u8 *)&value)[at] & 15]};
  return text;
}

// With `uniform`, a whole wave has the same operands, so that the compiler uses scalar instructions.
template <typename T, typename R, bool uniform, typename F> __global__ void apply(const T *__restrict__ in, R *out, F f) {
  int i = uniform ? blockIdx.x : blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = f(in[i], in[COUNT + i], in[2 * COUNT + i]);
}

template <typename T, bool uniform = false, typename F, typename G> void compare(const char *text, int ulps, F gpu, G cpu) {
  using R = decltype(cpu(T(), T(), T()));
  static T *in = shared<T>(3 * COUNT);
  static R *out = shared<R>(COUNT);
  for (int i = 0; i < 3 * COUNT; i++) in[i] = any<T>();
  apply<T, R, uniform><<<uniform ? COUNT : COUNT / 256, uniform ? 1 : 256>>>(in, out, gpu);
  finish();
  for (int i = 0; i < COUNT; i++) {
    T a = in[i], b = in[COUNT + i], c = in[2 * COUNT + i];
    if (agree<R>(out[i], cpu(a, b, c), ulps)) continue;
    std::fprintf(stderr, "%s of %s, %s, %s: %s on the GPU, %s on the CPU\n", text, hex(a).c_str(), hex(b).c_str(),
                 hex(c).c_str(), hex(out[i]).c_str(), hex(cpu(a, b, c)).c_str());
    failures++;
    return;
  }
}

#define OF(T, where, ...) [] where(T a, T b, T c) { return __VA_ARGS__; }
#define NEAR(T, ulps, gpu, ...) compare<T>(#T " " #gpu, ulps, OF(T, __device__, gpu), OF(T, , __VA_ARGS__))
#define EQUAL(T, gpu, ...) NEAR(T, 0, gpu, __VA_ARGS__)
#define SAME(T, ...) EQUAL(T, (__VA_ARGS__), __VA_ARGS__)
#define HD __host__ __device__

// Many results in one kernel, which saves compiling time.
template <typename T, int N> struct Many { T values[N]; };
template <typename T, typename... Rest> HD Many<T, sizeof...(Rest)> many(Rest... values) { return {{T(values)...}}; }

template <typename T> HD auto integer_operations(T a, T b, T c) {
  using U = std::conditional_t<sizeof(T) == 8, u64, u32>;
  constexpr int BITS = 8 * sizeof(T);
  T divisor = b == 0 || b == T(-1) ? 3 : b, low = a < b ? a : b, high = a < b ? b : a, sum, difference, product;
  int shift = b & (BITS - 1);
  bool overflows[] = {__builtin_add_overflow(a, b, &sum), __builtin_sub_overflow(a, b, &difference), __builtin_mul_overflow(a, b, &product)};
  return many<T>(sum, difference, product, overflows[0], overflows[1], overflows[2], U(a) * U(b) + U(c), a / divisor, a % divisor,
                 a / 7, U(a) << shift, a >> shift, (U(a) << 3) + U(c), (U(a) + U(b)) << 2, (a & b) | c, (a & b) | (~a & c), a & ~b,
                 a | ~b, ~(a ^ b), ~(a & b), ~(a | b), U(a ^ b) + U(c), a >> 3 & 15, i8(a >> 2), i16(a), low, high, low < c ? low : c,
                 high > c ? high : c, c < low ? low : c > high ? high : c, a == b, a <= b, a >= c, a > 1000, a != 77,
                 a < 0 ? -U(a) : a, U(high) - U(low), ((U(1) << shift) - 1) & c, a ^ (U(1) << shift), (a >> shift & 1) ? b : c);
}

HD auto bit_operations(u64 a, u64 b, u64 c) {
  u32 x = a, y = b;
  return many<u64>(__builtin_popcountll(a), __builtin_popcount(x), a ? __builtin_clzll(a) : 64, x ? __builtin_clz(x) : 32,
                   a ? __builtin_ctzll(a) : 64, x ? __builtin_ctz(x) : 32, __builtin_clrsb(x), __builtin_bitreverse64(a),
                   __builtin_bitreverse32(x), __builtin_bswap64(a), __builtin_bswap16(x), __builtin_rotateleft32(x, y),
                   __builtin_rotateright64(a, b), u64(x) * y + c, u64(i64(i32(x)) * i32(y)) + c, u128(a) * b >> 64,
                   u64(x & 0xffffff) * (y & 0xffffff), i64(i32(x << 8) >> 8) * (i32(y << 8) >> 8), (x & 0xffff) | y << 16,
                   (x >> 16) | (y & 0xffff0000), (x >> 8 & 255) + (y >> 24), __builtin_elementwise_add_sat(x, y),
                   __builtin_elementwise_sub_sat(x, y), __builtin_elementwise_add_sat(i32(x), i32(y)), ((u128(a) << 64 | b) + c) >> 40);
}

template <typename V> HD auto vector_operations(V a, V b, V c) {
  return many<V>(a & b, __builtin_elementwise_add_sat(a, b), __builtin_elementwise_sub_sat(a, c.yx), __builtin_elementwise_min(a, b),
                 __builtin_elementwise_max(a.yy, c), a >> (b & 7), (a & 63) * (b >> 9) + 5, (a >> 1) - (c.yx >> 1), (a & 15) << (b & 3));
}

// Each lane indexes an array that stays in registers or goes to scratch, by an index that may be uniform.
HD u32 indexed(u32 a, u32 b, u32 c, u32 lane) {
  vec<u32, 16> registers;
  u16 stack[100];
  for (int i = 0; i < 16; i++) registers[i] = a * i + lane;
  for (int i = 0; i < 100; i++) stack[i] = c + i * b;
  registers[b % 16] = c;
  return registers[c % 16] + stack[a % 100];
}

template <typename T> void integers() {
  SAME(T, integer_operations<T>(a, b, c));
  if constexpr (sizeof(T) >= 4)
    compare<T, true>("uniform integers", 0, OF(T, __device__, integer_operations<T>(a, b, c)), OF(T, , integer_operations<T>(a, b, c)));
}

template <typename T> HD T within(T value, T limit) { return value > -limit && value < limit ? value : T(1.5); }

template <typename T> void floats() {
  SAME(T, T(a / b));
  SAME(T, T(T(a * b) - c));
  SAME(T, T(-__builtin_elementwise_abs(a) + T(0.5)));
  SAME(T, __builtin_elementwise_min(__builtin_elementwise_max(a, b), c));
  SAME(T, __builtin_elementwise_floor(a));
  SAME(T, __builtin_elementwise_ceil(a));
  SAME(T, __builtin_elementwise_trunc(a));
  SAME(T, __builtin_elementwise_rint(a));
  SAME(T, __builtin_elementwise_round(a));
  SAME(T, __builtin_elementwise_sqrt(a));
  SAME(T, many<u8>(a < b, a <= b, a == b, a != b, !(a < b), !(a >= b), a < b || a > b, __builtin_isunordered(a, b), __builtin_isinf(a),
                   __builtin_isnormal(a), __builtin_isfpclass(a, 0x90), __builtin_isfpclass(a, 0x2c)));
  SAME(T, many<i64>(i32(within<T>(a, 6e4)), i16(within<T>(b, 3e4)), i64(within<float>(c, 9e18)), u32(within<double>(a * a, 4e9))));
  SAME(T, float(a));
  SAME(T, double(a));
  SAME(u64, T(a));
  SAME(i32, T(T(a) + T(i16(b))));
  SAME(u32, T(T(a) * T(u8(b >> 8))));
}

// RDNA4 does these on its scalar unit.
template <typename T> HD auto uniform_floats(T a, T b, T c) {
  a = within<T>(a, 100), b = within<T>(b, 100), c = within<T>(c, 100);
  return many<float>(T(a + b), T(a - c), T(a * b), __builtin_elementwise_min(a, T(2)), __builtin_elementwise_max(b, T(-3)), a < b ? c : a,
                     !(a >= c) ? b : c, __builtin_elementwise_floor(a), __builtin_elementwise_ceil(b), __builtin_elementwise_trunc(c),
                     __builtin_elementwise_rint(a), T(i32(a)), T(u32(b * b)), half1(c), __builtin_fmaf(a, b, c), __builtin_fmaf(a, 7.25f, c),
                     __builtin_fmaf(a, b, 7.25f), __builtin_sqrtf(__builtin_fabsf(a)), float(a) / 7);
}

// The bounds are OpenCL's, which the device library is written to.
#define MATHS(function, ulps) NEAR(T, ulps, T(function(a)), T(std::function((long double)a)))
#define MATHS2(function, ulps) NEAR(T, ulps, T(function(a, b)), T(std::function((long double)a, (long double)b)))

template <typename T> void maths_library() {
  SAME(T, __builtin_elementwise_fma(a, b, c));
  MATHS(sin, 4), MATHS(cos, 4), MATHS(tan, 5), MATHS(asin, 4), MATHS(atan, 5), MATHS(tanh, 5), MATHS(exp, 3), MATHS(exp2, 3);
  MATHS(expm1, 3), MATHS(log, 3), MATHS(log2, 3), MATHS(log1p, 2), MATHS(cbrt, 2), MATHS(erf, 16), MATHS(logb, 0);
  MATHS2(pow, 16), MATHS2(atan2, 6), MATHS2(hypot, 4), MATHS2(fmod, 0), MATHS2(remainder, 0);
  NEAR(T, 2, T(rsqrt(a)), T(1 / std::sqrt((long double)a)));
  EQUAL(T, T(ldexp(a, int(within<T>(b, 3000)))), std::ldexp(a, int(within<T>(b, 3000))));
}

using half2v = vec<half1, 2>;
using float2v = vec<float, 2>;
using short2v = vec<i16, 2>;

// Finite halves whose products and sums are exact in a float.
HD half2v halves(u32 bits) { return {half1(i8(bits)) / 8, half1(i8(bits >> 8)) / 4}; }
HD float2v pair(u32 bits) { return {float(i16(bits)), float(i8(bits >> 16)) / 4}; }

template <int BITS, bool is_signed> HD u32 dot(u32 a, u32 b, u32 sum) {
  for (int at = 32 - BITS; at >= 0; at -= BITS)
    sum += is_signed ? u32(i32(a << at) >> (32 - BITS)) * u32(i32(b << at) >> (32 - BITS)) : (a << at >> (32 - BITS)) * (b << at >> (32 - BITS));
  return sum;
}

__device__ Many<u32, 4> integer_dots(u32 a, u32 b, u32 c) {
#if defined(__GFX11__) || defined(__GFX12__)
  return many<u32>(__builtin_amdgcn_sudot4(true, a, true, b, c, false), __builtin_amdgcn_udot4(a, b, c, false),
                   __builtin_amdgcn_sudot8(true, a, true, b, c, false), dot<16, true>(a, b, c));
#else
  return many<u32>(__builtin_amdgcn_sdot4(a, b, c, false), __builtin_amdgcn_udot4(a, b, c, false), __builtin_amdgcn_sdot8(a, b, c, false),
                   __builtin_amdgcn_sdot2(__builtin_bit_cast(short2v, a), __builtin_bit_cast(short2v, b), c, false));
#endif
}

void packed_and_mixed() {
  SAME(short2v, vector_operations(a, b, c));
  using ushort2v = vec<u16, 2>;
  SAME(ushort2v, vector_operations(a, b, c));
  SAME(u32, many<half2v>(halves(a) * halves(b).yx, halves(a) - halves(c), halves(a).xx + half1(2), halves(b) * half1(3.5)));
  SAME(u32, many<float2v>(pair(a) * pair(b).yx, pair(a) - pair(c), pair(b) + 2.0f, __builtin_elementwise_fma(pair(a), pair(b).xx, -pair(c))));
  EQUAL(half1, __builtin_fmaf16(a, b, c), half1(double(a) * double(b) + double(c)));
  SAME(half1, __builtin_fmaf(a, -float(b), __builtin_fabsf(c)));
  SAME(float, half1(a));
  SAME(float, __builtin_fminf(__builtin_fmaxf(a * b, 0), 1));
  SAME(float, __bfloat162float(__float2bfloat16(a) * __float2bfloat16(b)));
  EQUAL(u32, __builtin_amdgcn_fdot2(halves(a), -halves(b), i8(c), false),
        i8(c) - float(halves(a).x) * float(halves(b).x) - float(halves(a).y) * float(halves(b).y));
  EQUAL(u32, integer_dots(a, b, c), many<u32>(dot<8, true>(a, b, c), dot<8, false>(a, b, c), dot<4, true>(a, b, c), dot<16, true>(a, b, c)));
}

int main() {
  integers<i8>(), integers<u8>(), integers<i16>(), integers<u16>(), integers<i32>(), integers<u32>(), integers<i64>(), integers<u64>();
  SAME(u64, bit_operations(a, b, c));
  compare<u64, true>("uniform bits", 0, OF(u64, __device__, bit_operations(a, b, c)), OF(u64, , bit_operations(a, b, c)));
  SAME(u32, indexed(a, b, c, 0));
  compare<u32, true>("uniform index", 0, OF(u32, __device__, indexed(a, b, c, threadIdx.x)), OF(u32, , indexed(a, b, c, 0)));
  compare<float, true>("uniform floats", 0, OF(float, __device__, uniform_floats(a, b, c)), OF(float, , uniform_floats(a, b, c)));
  compare<half1, true>("uniform halves", 0, OF(half1, __device__, uniform_floats(a, b, c)), OF(half1, , uniform_floats(a, b, c)));
  floats<half1>(), floats<float>(), floats<double>();
  maths_library<float>(), maths_library<double>();
  packed_and_mixed();
  return verdict("arithmetic");
}
