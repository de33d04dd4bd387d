// What a wave does beyond arithmetic: exchanges between lanes, every way to memory, calls, and the device library.
#include <hip/hip_runtime.h>

#include "lanes.h"

#define DPP(control, rows, banks, zero) __builtin_amdgcn_update_dpp(-1, l, control, rows, banks, zero)

extern "C" __device__ int __ockl_wfred_add_i32(int), __ockl_wfscan_add_i32(int, bool);

void exchanges() {
  // In a wave of 64 on gfx11, shuffles stay within each half.
  int size = wave_size(), reach = is_gpu("gfx11") ? 32 : size;
  u64 every_sixth = 0x8208208208208208;
  LANES(__shfl(l * 3, 63 - l), (l ^ (reach - 1)) * 3);
  LANES(__shfl_xor(double(l), 5), l ^ 5);
  LANES(__shfl_down(l, 3, 16), l % 16 < 13 ? l + 3 : l);
  LANES(l % 2 ? __ballot(l % 3 == 0) : 0, l % 2 ? every_sixth >> (l & -size) & ~0ull >> (64 - size) : 0);
  LANES(__lane_id() + 64 * __all(l < 64) + 128 * __any(l == 70), l % size + 64);
  LANES(l > 9 ? __builtin_amdgcn_readfirstlane(l) : __builtin_amdgcn_readlane(l, 7), l >= size ? size : l > 9 ? 10 : 7);
  LANES(__builtin_amdgcn_ds_permute((l + 5) * 4, l), (l & -reach) + (l + 59) % reach);
  LANES(__builtin_amdgcn_ds_swizzle(l, 0x401f), l ^ 16);
  LANES(__builtin_amdgcn_ds_swizzle(l, 0x801b), l ^ 3);
  LANES(DPP(0xb1, 15, 15, false), l ^ 1);
  LANES(DPP(0x102, 15, 15, false), l % 16 < 14 ? l + 2 : -1);
  LANES(DPP(0x113, 15, 15, true), l % 16 >= 3 ? l - 3 : 0);
  LANES(DPP(0x121, 5, 3, false), l / 16 % 2 || l % 16 >= 8 ? -1 : (l & 48) | (l + 15) % 16);
  if (is_gpu("gfx9")) LANES(ON_GFX9(DPP(0x138, 15, 15, false)), l - 1);
  LANES(DPP(0x140, 15, 15, false) + 64 * DPP(0x141, 15, 15, false), (l ^ 15) + 64 * (l ^ 7));
  LANES(DPP(0x153, 15, 15, false), (l & 48) + 3);
  // The device library builds these from DPP, with broadcasts or permutations between rows. For Radeon they compile only
  // when they are optimised.
#ifdef __OPTIMIZE__
  LANES(__ockl_wfred_add_i32(l), size * (size - 1) / 2 + size * (l & -size));
  LANES(__ockl_wfscan_add_i32(l, true), (l + (l & -size)) * (l % size + 1) / 2);
#endif
}

template <typename T> struct Cells { T add, low, high, swapped, bits, compared; };

template <typename T> __device__ void update(Cells<T> *cells, int i) {
  atomicAdd(&cells->add, T(i % 5)), atomicMin(&cells->low, T(1000 - i)), atomicMax(&cells->high, T(i)), atomicExch(&cells->swapped, T(7));
  if constexpr (std::is_integral_v<T>) atomicOr(&cells->bits, T(1) << i % 30), atomicXor(&cells->bits, T(1) << 30), atomicAnd(&cells->bits, ~(T(1) << 30));
  for (T seen = 0, old; (old = atomicCAS(&cells->compared, seen, seen + 1)) != seen;) seen = old;
}

// In global memory, in LDS, and in both through a flat pointer.
template <typename T> __global__ void atomics(Cells<T> *out, bool choose_lds) {
  __shared__ Cells<T> local[2];
  if (threadIdx.x < 2) local[threadIdx.x] = {0, 5000};
  __syncthreads();
  update(out, blockIdx.x * blockDim.x + threadIdx.x);
  update(out + 1, blockIdx.x * blockDim.x + threadIdx.x);
  update(local, threadIdx.x), update(choose_lds ? local + 1 : out, threadIdx.x);
  __syncthreads();
  if (threadIdx.x < 2) out[2 + threadIdx.x] = local[threadIdx.x];
}

template <typename T> void check_atomics() {
  auto *cells = shared<Cells<T>>(4);
  cells[0].low = cells[1].low = 5000;
  atomics<<<4, 250>>>(cells, true), finish();
  for (int at = 0; at < 4; at++) {
    int count = at < 2 ? 1000 : 250;
    Cells<T> got = cells[at];
    EXPECT(got.add == 2 * count && got.low == 1001 - count && got.high == count - 1 && got.swapped == 7 && got.compared == count);
    EXPECT(got.bits == (std::is_integral_v<T> ? T((1 << 30) - 1) : 0));
  }
}

void other_atomics() {
  u32 *counts = shared<u32>(2);
  float *single = shared<float>(1);
  double *wide = shared<double>(2);
  auto *pair = shared<vec<_Float16, 2>>(1);
  run(4, 64, [=] __device__(int i) {
    atomicInc(counts, 99), atomicDec(counts + 1, 99), unsafeAtomicAdd(single, 0.5f), unsafeAtomicAdd(wide, 0.25), unsafeAtomicMax(wide + 1, double(i));
#ifndef __GFX11__
    asm volatile("global_atomic_pk_add_f16 %0, %1, off" : : "v"(pair), "v"(vec<_Float16, 2>{1, -2}) : "memory");
#else
    (void)pair;
#endif
  });
  EXPECT(counts[0] == 56 && counts[1] == 44 && *single == 128 && wide[0] == 64 && wide[1] == 255);
  EXPECT(is_gpu("gfx11") || (pair->x == 256 && pair->y == -512));
}

template <typename T> __device__ __noinline__ T through_flat(const T *from) { return *from; }

// Copies through LDS and through the stack, reading each with a flat pointer as well.
template <typename T> __global__ void relay(const T *in, T *out) {
  __shared__ T local[128];
  T stack[3];
  int i = threadIdx.x;
  local[i] = in[i], local[64 + i] = through_flat(in + 64 + i);
  __syncthreads();
  stack[i % 3] = local[63 - i];
  out[63 - i] = through_flat(stack + i % 3), out[127 - i] = through_flat(local + 127 - i);
}

template <typename T> void check_width() {
  u8 *in = shared<u8>(128 * sizeof(T)), *out = shared<u8>(128 * sizeof(T));
  for (size_t i = 0; i < 128 * sizeof(T); i++) in[i] = random_bits();
  relay<<<1, 64>>>((T *)in, (T *)out), finish();
  expect(std::memcmp(in, out, 128 * sizeof(T)) == 0, __LINE__, __PRETTY_FUNCTION__);
}

using LdsPointer = __attribute__((address_space(3))) u32 *;
__device__ vec<i32, 4> buffer_load4(Buffer128, int, int, int) __asm("llvm.amdgcn.raw.buffer.load.v4i32");
__device__ i32 buffer_load_record(Buffer128, int, int, int, int) __asm("llvm.amdgcn.struct.buffer.load.i32");
__device__ void buffer_store(i32, Buffer128, int, int, int) __asm("llvm.amdgcn.raw.buffer.store.i32");
__device__ i32 buffer_add(i32, Buffer128, int, int, int) __asm("llvm.amdgcn.raw.buffer.atomic.add.i32");
__device__ void buffer_load_lds(Buffer128, LdsPointer, int, int, int, int, int) __asm("llvm.amdgcn.raw.buffer.load.lds");

__device__ u32 staged(Buffer128 buffer, int lane) {
  __shared__ u32 local[64];
#ifdef __GFX9__
  buffer_load_lds(buffer, (LdsPointer)local, 4, lane * 8, 0, 0, 0);
#endif
  __builtin_amdgcn_s_waitcnt(0), __syncthreads();
  return local[63 - lane];
}

void memory() {
  struct Three { u32 words[3]; };
  struct __attribute__((packed)) Odd { u8 bytes[7]; };
  check_width<u8>(), check_width<i16>(), check_width<u32>(), check_width<u64>(), check_width<Three>(), check_width<uint4>(), check_width<Odd>();
  i32 *words = shared<i32>(256);
  for (int i = 0; i < 256; i++) words[i] = -i;
  i8 *bytes = (i8 *)words;
  i16 *shorts = (i16 *)words;
  LANES(bytes[4 * l] + 1000 * shorts[2 * l], -1001 * l);
  LANES(__builtin_bit_cast(i32, (vec<i16, 2>{shorts[4 * l], bytes[4 * l]})), i32(u16(-2 * l) | u32(-l) << 16));
  Buffer128 raw = describe(words, 4 * 42), records = describe(words, 10, 12);
  LANES(buffer_load4(raw, 16 * l, 0, 0).y + 1000 * buffer_load4(raw, 16 * l, 0, 0).z, (l <= 10 ? -4 * l - 1 : 0) - (l < 10 ? 4000 * l + 2000 : 0));
  LANES(buffer_load_record(records, l, 4, 0, 0), l < 10 ? -3 * l - 1 : 0);
  if (is_gpu("gfx9")) LANES(staged(raw, l), 63 - l < 21 ? u32(2 * l - 126) : 0);
  LANES((buffer_store(l, raw, l % 2 ? 4 * l : 1 << 31, 0, 0), buffer_add(100, raw, 4 * l, 0, 0)), l >= 42 ? 0 : l % 2 ? l : -l);
  EXPECT(words[41] == 141 && words[42] == -42 && words[43] == -43);
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

struct Shape { __device__ virtual int area(int side) = 0; };
struct Square : Shape { __device__ int area(int side) override { return side * side; } };
struct Triangle : Shape { __device__ int area(int side) override { return side * side / 2; } };

__device__ __noinline__ int area_of(Shape *shape, int side) { return shape->area(side); }

__device__ int virtual_area(int lane) {
  Square square;
  Triangle triangle;
  return area_of(lane % 3 ? (Shape *)&square : &triangle, lane);
}

__device__ int on_the_heap(int lane) {
  int *volatile cells = (int *)malloc(4 * (lane + 1));
  for (int i = 0; i <= lane; i++) cells[i] = i;
  int last = cells[lane];
  free(cells);
  return last;
}

__global__ void greet(double value) {
  if (threadIdx.x == 70) printf("thread %d has %.2f and %s\n", threadIdx.x, value, "a string");
}

// Ragged in all three dimensions, with a last wave that is not full.
__global__ void number_threads(int *out) {
  extern __shared__ int dynamic[];
  int size = blockDim.x * blockDim.y * blockDim.z, local = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  int first = ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * size;
  dynamic[size - 1 - local] = first + size - 1 - local;
  __syncthreads();
  out[first + local] += dynamic[local];
}

int main() {
  exchanges();
  check_atomics<int>(), check_atomics<u32>(), check_atomics<u64>(), check_atomics<float>(), check_atomics<double>(), other_atomics();
  memory();
  LANES(fibonacci(l % 12), std::lround(std::pow((1 + std::sqrt(5)) / 2, l % 12) / std::sqrt(5)));
  LANES(virtual_area(l), l % 3 ? l * l : l * l / 2);
  LANES(on_the_heap(l), l);
  int *numbers = shared<int>(24 * 105);
  number_threads<<<dim3(2, 3, 4), dim3(7, 5, 3), 4 * 105>>>(numbers), finish();
  for (int i = 0; i < 24 * 105 && EXPECT(numbers[i] == i);) i++;
  greet<<<1, 128>>>(2.5), finish();
  return verdict("waves");
}
