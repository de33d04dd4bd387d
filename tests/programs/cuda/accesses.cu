// Every kind of access that is probed, in kernels whose totals Nsight Compute can confirm. Needs sm_90.
#include "../../../assets/workloads/portable.h"
#include <cuda_fp16.h>

constexpr int N = 1 << 14;

__device__ __forceinline__ unsigned mix(unsigned x) {
  x = (x ^ x >> 15) * 0x2c1b3c6du;
  return (x ^ x >> 12) * 0x297a2d39u >> 8;
}

// Scattered, paired or strided lanes, some of them off.
__device__ __forceinline__ int slot(int round, int slots, bool &on) {
  unsigned lane = threadIdx.x % 32, seed = mix(blockIdx.x * 977 + threadIdx.x / 32 * 131 + round);
  unsigned group = seed % 3 == 0 ? lane : lane & ~(seed % 3);
  on = (seed >> 4) % 2 || mix(seed + lane) % 4;
  return ((seed >> 8) % 2 ? mix(seed ^ group) : group * ((seed >> 10) % 35)) % slots;
}

template <typename T> __global__ void shared_random(const T *in, T *out) {
  __shared__ T slots[512];
  slots[threadIdx.x] = slots[threadIdx.x + 256] = in[0];
  bool on;
#pragma unroll 1
  for (int round = 0; round < 8; round++) {
    T value = in[0];
    __syncthreads();
    int at = slot(round, 512, on);
    if (on) value = slots[at];
    __syncthreads();
    at = slot(round + 100, 512, on);
    if (on) slots[at] = value;
  }
  __syncthreads();
  out[blockIdx.x * 256 + threadIdx.x] = slots[threadIdx.x];
}

template <typename T> __global__ void global_random(const T *in, T *out) {
  bool on;
  int at = slot(0, 4096, on);
  if (on) out[blockIdx.x * 256 + threadIdx.x] = in[at];
}

__global__ void shared_atomics(int *out) {
  __shared__ int bins[64];
  if (threadIdx.x < 64) bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[mix(threadIdx.x) % 64], threadIdx.x);
  __syncthreads();
  if (threadIdx.x < 64) atomicAdd(out + threadIdx.x, bins[threadIdx.x]);
}

// ptxas makes an increment of this, in which lanes on one word share a pass.
__global__ void histogram(int *out) {
  __shared__ int bins[64];
  if (threadIdx.x < 64) bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[mix(blockIdx.x * 256 + threadIdx.x) % 64], 1);
  __syncthreads();
  if (threadIdx.x < 64) out[threadIdx.x] = bins[threadIdx.x];
}

__global__ void stencil(const float *__restrict__ in, float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i] + in[i + 1] + in[i + 8] + in[i + 9] + in[i + 256];
}

__global__ void reduce(const float *in, float *out) {
  extern __shared__ float partial[];
  partial[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
  for (int step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    int at = 2 * step * threadIdx.x;
    if (at < blockDim.x) partial[at] += partial[at + step];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}

__global__ void ragged_rows(const float *in, float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
#pragma unroll 1
  for (int k = 0; k < i % 7; k++) sum += in[i * 3 + k];
  out[i] = sum;
}

// ptxas turns these into 16- and 8-byte accesses.
__global__ void merged(const float *in, float *out) {
  __shared__ float rows[256][8];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int k = 0; k < 8; k++) rows[threadIdx.x][k] = i + k;
  __syncthreads();
  const float *row = rows[threadIdx.x ^ 5];
  out[i] = row[0] + row[1] + row[2] + row[4] * row[5] + in[i];
}

__global__ void far_apart(const float *near, const float *far, float *out) {
  out[threadIdx.x] = (threadIdx.x % 3 ? near : far)[threadIdx.x];
}

__device__ __noinline__ float load_anywhere(const float *from) { return *from; }

__global__ void generic(const float *in, float *out, int use_shared) {
  __shared__ float staged[512];
  staged[threadIdx.x * 2] = in[threadIdx.x * 2];
  __syncthreads();
  out[blockIdx.x * 256 + threadIdx.x] = load_anywhere((blockIdx.x % 2 == use_shared ? staged : in) + threadIdx.x * 2);
}

__global__ void predicated(const float *in, float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = 0;
  asm("{ .reg .pred p; setp.eq.u32 p, %2, 0; @!p ld.global.f32 %0, [%1 + 4]; }" : "+f"(value) : "l"(in + i * 2), "r"(i % 5));
  out[i] = value;
}

__global__ void async_copy(const float4 *in, float4 *out, int valid) {
  __shared__ float4 staged[256];
  unsigned to = __cvta_generic_to_shared(staged + threadIdx.x);
  int i = blockIdx.x * 256 + threadIdx.x, bytes = threadIdx.x < valid ? 16 : 0;
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;\n cp.async.wait_all;" ::"r"(to), "l"(in + i), "r"(bytes) : "memory");
  __syncthreads();
  out[i] = staged[threadIdx.x];
}

// Each warp copies 8 columns of 4 rows, as cuBLAS's single-precision products do.
template <typename T> __global__ void cached_copy(const T *in, T *out, int column_step, int row_step) {
  __shared__ T staged[2048];
  int column = threadIdx.x % 8, row = threadIdx.x / 8, place = column * column_step + row * row_step;
  unsigned to = __cvta_generic_to_shared(staged + place);
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2;\n cp.async.wait_all;" ::"r"(to), "l"(in + row * 64 + column),
               "n"(sizeof(T))
               : "memory");
  out[blockIdx.x * blockDim.x + threadIdx.x] = staged[place];
}

__global__ void matrices(unsigned *out) {
  __shared__ __align__(16) __half tile[32][32];
  unsigned row = __cvta_generic_to_shared(tile[threadIdx.x]), a = threadIdx.x, b, c;
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %1, %1, %1};" ::"r"(row), "r"(a) : "memory");
  __syncwarp();
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(b), "=r"(c) : "r"(row) : "memory");
  out[threadIdx.x] = b + c;
}

// More executions than a lane's sums hold, with the most waste and the most shortfall, in whole warps and in a part.
__global__ void long_loop(const float4 *in, float *out) {
  __shared__ float column[32 * 32];
  float sum = 0;
#pragma unroll 1
  for (int round = 0; round < 300; round++) {
    float4 same = in[round];
    column[threadIdx.x % 32 * 32 + round % 32] = round;
    sum += ((const char *)in)[threadIdx.x * 32 + round] + same.x * same.y + same.z * same.w;
    __syncwarp();
  }
  out[blockIdx.x * blockDim.x + threadIdx.x] = sum + column[threadIdx.x];
}

// More counters than a warp has lanes.
__global__ void many_sites(const float *in, float *out) {
  float sum = 0;
#pragma unroll
  for (int site = 1; site <= 70; site++) sum += in[site % 2 ? threadIdx.x * site : mix(threadIdx.x + site) % N];
  out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

__device__ __noinline__ void leave_if(bool is_done) {
  if (is_done) asm volatile("exit;");
}

// Lanes that have counted something leave in three ways, and the barriers rely on that.
__global__ void early_exits(const float *in, float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = 0;
  if (threadIdx.x % 8 == 0) return;
  __syncthreads();
  out[i] = in[i * 2];
  leave_if(threadIdx.x % 8 == 1);
#pragma unroll 1
  for (int round = 0; round < threadIdx.x % 8; round++) {
    __syncthreads();
    out[i] = round;
  }
}

// One probe serves all three if the arrays are whole sectors apart.
__global__ void one_index(const float *a, const float *b, float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = a[i] + b[i];
}

template <typename T> void random_patterns(Buffer<float> &in, Buffer<float> &out) {
  shared_random<<<16, 256>>>((T *)in.device, (T *)out.device);
  global_random<<<16, 256>>>((T *)in.device, (T *)out.device);
}

bool launch_all() {
  Buffer<float> in(4 * N), out(N);
  Buffer<int> counts(64);
  for (int i = 0; i < 4 * N; i++) in.host[i] = float(i % 100);
  in.upload(), counts.upload();
  auto x = [](int i) { return i % 100; };

  random_patterns<char>(in, out), random_patterns<short>(in, out), random_patterns<float>(in, out);
  random_patterns<double>(in, out), random_patterns<float4>(in, out);
  shared_atomics<<<8, 256>>>(counts.device);
  histogram<<<64, 256>>>(counts.device);
  stencil<<<N / 256, 256>>>(in.device, out.device);
  out.expect("stencil", [&](int i) { return x(i) + x(i + 1) + x(i + 8) + x(i + 9) + x(i + 256); });
  reduce<<<N / 256, 256, 1024>>>(in.device, out.device);
  ragged_rows<<<N / 256, 256>>>(in.device, out.device);
  out.expect("ragged_rows", [&](int i) {
    int sum = 0;
    for (int k = 0; k < i % 7; k++) sum += x(i * 3 + k);
    return sum;
  });
  merged<<<N / 256, 256>>>(in.device, out.device);
  float *far;
  check(cudaMallocHost(&far, 4096));
  far_apart<<<1, 100>>>(in.device, far, out.device);
  generic<<<N / 256, 256>>>(in.device, out.device, 1);
  out.expect("generic", [&](int i) { return x(i % 256 * 2); });
  predicated<<<N / 256, 256>>>(in.device, out.device);
  out.expect("predicated", [&](int i) { return i % 5 ? x(i * 2 + 1) : 0; });
  async_copy<<<N / 1024, 256>>>((float4 *)in.device, (float4 *)out.device, 200);
  out.expect("async_copy", [&](int i) { return i % 1024 < 800 ? x(i) : 0; });
  cached_copy<<<16, 256>>>(in.device, out.device, 128, 1);
  cached_copy<<<16, 256>>>(in.device, out.device, 1, 8);
  out.expect("cached_copy", [&](int i) { return i < 4096 ? x(i % 256 / 8 * 64 + i % 8) : out.host[i]; });
  cached_copy<<<16, 256>>>((float2 *)in.device, (float2 *)out.device, 128, 1);
  long_loop<<<8, 72>>>((float4 *)in.device, out.device);
  many_sites<<<8, 256>>>(in.device, out.device);
  early_exits<<<N / 256, 256>>>(in.device, out.device);
  out.expect("early_exits", [&](int i) { return i % 8 == 1 ? x(i * 2) : i % 8 ? i % 8 - 1 : 0; });
  for (int apart : {8, 9}) {
    one_index<<<N / 256, 256>>>(in.device, in.device + apart, out.device);
    out.expect("one_index", [&](int i) { return x(i) + x(i + apart); });
  }
  matrices<<<1, 32>>>((unsigned *)counts.device);
  counts.download();
  for (int i = 0; i < 32; i++)
    if (counts.host[i] != 2 * i) return std::puts("matrices: wrong"), false;
  return true;
}

// With an argument, every launch is repeated.
int main(int count, char **) {
  for (int round = 0; round < count; round++)
    if (!launch_all()) return 1;
  std::puts("accesses: ok");
}
