#pragma once
#include "data.h"

__global__ void scan_doubling(const int *in, int *out) {
  __shared__ int sums[2][GROUP];
  int t = threadIdx.x, side = 0;
  sums[0][t] = in[thread()];
  __syncthreads();
  for (int step = 1; step < GROUP; step *= 2, side ^= 1) {
    sums[side ^ 1][t] = sums[side][t] + (t >= step ? sums[side][t - step] : 0);
    __syncthreads();
  }
  out[thread()] = sums[side][t];
}

__global__ void scan_tree(const int *in, int *out) {
  __shared__ int tree[GROUP];
  int t = threadIdx.x, base = blockIdx.x * GROUP;
  tree[2 * t] = in[base + 2 * t];
  tree[2 * t + 1] = in[base + 2 * t + 1];
  for (int step = 1; step < GROUP; step *= 2) {
    __syncthreads();
    int right = step * (2 * t + 2) - 1;
    if (right < GROUP) tree[right] += tree[right - step];
  }
  for (int step = GROUP / 4; step > 0; step /= 2) {
    __syncthreads();
    int left = step * (2 * t + 2) - 1;
    if (left + step < GROUP) tree[left + step] += tree[left];
  }
  __syncthreads();
  out[base + 2 * t] = tree[2 * t];
  out[base + 2 * t + 1] = tree[2 * t + 1];
}

__global__ void scan_rows(const int *__restrict__ in, int *__restrict__ out, int length) {
  int total = 0;
  for (int i = thread() * length; i < (thread() + 1) * length; i++) out[i] = total += in[i];
}

__global__ void reduce_interleaved(const int *in, int *out) {
  extern __shared__ int partial[];
  partial[threadIdx.x] = in[thread()];
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    unsigned at = 2 * step * threadIdx.x;
    if (at < blockDim.x) partial[at] += partial[at + step];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}

__global__ void reduce_atomically(const int *in, int *out) {
  __shared__ int total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  int value = in[thread()];
  for (int step = 1; step < 8; step *= 2) value += __shfl_xor(value, step);
  if (threadIdx.x % 8 == 0) atomicAdd(&total, value);
  __syncthreads();
  if (threadIdx.x == 0) out[blockIdx.x] = total;
}

__global__ void count_in_lds(const unsigned char *in, int *out) {
  __shared__ int bins[GROUP];
  bins[threadIdx.x] = 0;
  __syncthreads();
  for (int i = thread(); i < N; i += gridDim.x * GROUP) atomicAdd(&bins[in[i]], 1);
  __syncthreads();
  atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}

inline void scans() {
  Random<int> in(N);
  Buffer<int> out(N), totals(GROUPS);
  auto prefix = [&](int length) { return [&, length](int i) { return sum(i % length + 1, [&](int k) { return in[i - k]; }); }; };
  scan_doubling<<<GROUPS, GROUP>>>(in.device, out.device);
  out.expect("scan_doubling", prefix(GROUP));
  scan_rows<<<1, 128>>>(in.device, out.device, N / 128);
  out.expect("scan_rows", prefix(N / 128));
  scan_tree<<<GROUPS, GROUP / 2>>>(in.device, out.device);
  out.expect("scan_tree", prefix(GROUP));

  auto total = [&](int group) { return prefix(GROUP)(group * GROUP + GROUP - 1); };
  reduce_interleaved<<<GROUPS, GROUP, GROUP * sizeof(int)>>>(in.device, totals.device);
  totals.expect("reduce_interleaved", total);
  Buffer<int> more_totals(GROUPS);
  reduce_atomically<<<GROUPS, GROUP>>>(in.device, more_totals.device);
  more_totals.expect("reduce_atomically", total);

  Random<unsigned char> bytes(N, 200);
  Zeros<int> bins(GROUP);
  count_in_lds<<<4, GROUP>>>(bytes.device, bins.device);
  bins.expect("count_in_lds", [&](int bin) { return std::count(bytes.host.begin(), bytes.host.end(), bin); });
}
