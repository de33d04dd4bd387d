// One wave through each construct that the pass treats in its own way. The tests know each kernel's figures.
#include <cstring>

#include "data.h"

__device__ int visits[64 * 32];

__global__ void no_arguments() { visits[threadIdx.x * 32] += 1; }

__device__ __noinline__ int descend(const int *in, int depth) {
  if (depth == 0) return 0;
  int below = descend(in + 64, depth - 1);
  return below * 2 + in[threadIdx.x];
}

__global__ void recursion(const int *in, int *out, int depth) { out[threadIdx.x] = descend(in, depth); }

__device__ __noinline__ int read_anywhere(const int *pointer) { return *pointer; }

// 16 lanes read a global line each, 32 read one bank of LDS, and 16 read scratch.
__global__ void flat_pointers(const int *in, int *out) {
  __shared__ int column[64][32];
  int t = threadIdx.x, own = t;
  column[0][t % 32] = 0;
  if (t >= 32) column[t][0] = t;
  __syncthreads();
  out[t] = read_anywhere(t < 16 ? &in[t * 32] : t < 32 ? &own : &column[t][0]);
}

__device__ __noinline__ int swap_halves(int value) {
  __shared__ int slots[64][2];
  slots[threadIdx.x][0] = value;
  __syncthreads();
  return slots[threadIdx.x ^ 32][0];
}

__global__ void lds_in_callee(const int *in, int *out) { out[threadIdx.x] = swap_halves(in[threadIdx.x]); }

// 34 bytes of each lane's own line.
__global__ void copy_any_length(const int *in, int *out, size_t length) {
  __builtin_memcpy(out + threadIdx.x * 32, in + threadIdx.x * 32, length);
}

using Resource = int __attribute__((ext_vector_type(4)));
__device__ int raw_load(Resource, int lane_offset, int scalar_offset, int policy) __asm("llvm.amdgcn.raw.buffer.load.i32");
__device__ int record_load(Resource, int index, int lane_offset, int scalar_offset, int policy) __asm("llvm.amdgcn.struct.buffer.load.i32");
__device__ void raw_store(int, Resource, int lane_offset, int scalar_offset, int policy) __asm("llvm.amdgcn.raw.buffer.store.i32");

__device__ Resource resource(const int *base, int stride, int records) {
  auto address = (unsigned long long)base;
  return {int(address), int(address >> 32) | stride << 16, records, 0x20000};
}

// The first 32 lanes read 128 bytes that start 64 bytes into a line, and 20 read a record of 128 bytes each.
__global__ void buffers(const int *in, int *out, int start) {
  int t = threadIdx.x;
  int value = raw_load(resource(in, 0, 0x7ffffffe), t < 32 ? t * 4 : 0x80000000, start, 0);
  value += record_load(resource(in, 128, 20), t, 4, 0, 0);
  raw_store(value, resource(out, 0, 256), t * 4, 0, 0);
}

__global__ void straight_into_lds(int *in, int *out) {
  __shared__ int staged[64];
#ifdef __gfx942__
  auto from = (__attribute__((address_space(1))) int *)in + threadIdx.x * 2;
  __builtin_amdgcn_global_load_lds(from, (__attribute__((address_space(3))) int *)staged, 4, 0, 0);
  __builtin_amdgcn_s_waitcnt(0);
#else
  staged[threadIdx.x] = in[threadIdx.x * 2];
#endif
  __syncthreads();
  out[threadIdx.x] = staged[threadIdx.x ^ 1];
}

__device__ __noinline__ int first_of(const int *in) { return in[0]; }
__device__ __noinline__ int second_of(const int *in) { return in[1]; }
__device__ int (*readers[2])(const int *) = {first_of, second_of};

__global__ void out_of_reach(const int *in, int *out, int reader) {
  int value;
  asm volatile("global_load_dword %0, %1, off\n s_waitcnt vmcnt(0)" : "=v"(value) : "v"(in + threadIdx.x));
  out[threadIdx.x] = value + readers[reader](in);
}

struct Table {
  int entries[64];
};

__global__ void arguments_and_scratch(Table table, char odd, int *out) {
  int own[80];
  for (int i = 0; i < 80; i++) own[(i + threadIdx.x) % 80] = table.entries[i % 64] + odd;
  out[threadIdx.x] = own[(2 * threadIdx.x + blockDim.y - 1) % 80];
}

// Keeps many values alive across its accesses, in the largest workgroup. Whether each multiply is fused with its add
// shows in the last bits of the result.
__global__ void __launch_bounds__(1024) crowded(const float *in, float *out) {
  float values[100];
#pragma unroll
  for (int i = 0; i < 100; i++) values[i] = in[threadIdx.x + i * 7] * 1.1f;
  __syncthreads();
  float total = 0;
#pragma unroll
  for (int i = 0; i < 100; i++) total = values[i] * total / 9 + in[threadIdx.x + i * 5] * 0.3f + values[99 - i];
  out[threadIdx.x] = total;
}

int main() {
  Random<int> in(N, 100);
  Zeros<int> out(64), lines(64 * 32);

  no_arguments<<<1, 64>>>();
  no_arguments<<<1, 64>>>();
  check(hipMemcpyFromSymbol(lines.device, visits, sizeof visits, 0, hipMemcpyDeviceToDevice));
  lines.expect("no_arguments", [](int i) { return i % 32 ? 0 : 2; });
  copy_any_length<<<1, 64>>>(in.device, lines.device, 34);
  lines.expect("copy_any_length", [&](int i) { return i % 32 < 9 ? in[i] : 0; });
  recursion<<<1, 64>>>(in.device, out.device, 5);
  out.expect("recursion", [&](int t) { return sum(5, [&](int level) { return in[level * 64 + t] << level; }); });
  flat_pointers<<<1, 64>>>(in.device, out.device);
  out.expect("flat_pointers", [&](int t) { return t < 16 ? in[t * 32] : t; });
  lds_in_callee<<<1, 64>>>(in.device, out.device);
  out.expect("lds_in_callee", [&](int t) { return in[t ^ 32]; });
  buffers<<<1, 64>>>(in.device, out.device, 64);
  out.expect("buffers", [&](int t) { return (t < 32 ? in[16 + t] : 0) + (t < 20 ? in[t * 32 + 1] : 0); });
  straight_into_lds<<<1, 64>>>(in.device, out.device);
  out.expect("straight_into_lds", [&](int t) { return in[(t ^ 1) * 2]; });
  out_of_reach<<<1, 64>>>(in.device, out.device, 1);
  out.expect("out_of_reach", [&](int t) { return in[t] + in[1]; });
  Table table;
  std::iota(table.entries, table.entries + 64, 0);
  arguments_and_scratch<<<1, 64>>>(table, 3, out.device);
  out.expect("arguments_and_scratch", [](int t) { return t + 3; });

  Random<float> reals(N, 7);
  Buffer<float> totals(1024);
  crowded<<<1, 1024>>>(reals.device, totals.device);
  totals.download();
  unsigned digest = 0, bits;
  for (float total : totals.host) std::memcpy(&bits, &total, 4), digest = mix(digest ^ bits);
  std::printf("features: ok, digest %08x\n", digest);
}
