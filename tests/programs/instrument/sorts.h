#pragma once
#include "data.h"

__global__ void sort_bitonic(const int *in, int *out) {
  __shared__ int keys[GROUP];
  int t = threadIdx.x;
  keys[t] = in[thread()];
  for (int run = 2; run <= GROUP; run *= 2)
    for (int step = run / 2; step > 0; step /= 2) {
      __syncthreads();
      int other = t ^ step;
      if (other > t && (keys[t] > keys[other]) == ((t & run) == 0)) {
        int key = keys[t];
        keys[t] = keys[other], keys[other] = key;
      }
    }
  __syncthreads();
  out[thread()] = keys[t];
}

__global__ void sort_odd_even(const int *in, int *out) {
  __shared__ int keys[GROUP];
  for (int i = threadIdx.x; i < GROUP; i += GROUP / 2) keys[i] = in[blockIdx.x * GROUP + i];
  for (int round = 0; round < GROUP; round++) {
    __syncthreads();
    int at = 2 * threadIdx.x + round % 2;
    if (at + 1 == GROUP) continue;
    int low = keys[at], high = keys[at + 1];
    if (low > high) keys[at] = high, keys[at + 1] = low;
  }
  __syncthreads();
  for (int i = threadIdx.x; i < GROUP; i += GROUP / 2) out[blockIdx.x * GROUP + i] = keys[i];
}

__global__ void sort_by_rank(const int *in, int *out) {
  __shared__ int keys[GROUP];
  int key = keys[threadIdx.x] = in[thread()], rank = 0;
  __syncthreads();
  for (unsigned i = 0; i < GROUP; i++) rank += keys[i] < key || (keys[i] == key && i < threadIdx.x);
  out[blockIdx.x * GROUP + rank] = key;
}

__global__ void sort_by_insertion(int *keys, int length) {
  int *row = keys + thread() * length;
  for (int i = 1; i < length; i++) {
    int key = row[i], at = i;
    for (; at > 0 && row[at - 1] > key; at--) row[at] = row[at - 1];
    row[at] = key;
  }
}

__global__ void search_sorted(const int *sorted, const int *wanted, int *places, int length) {
  int low = 0, high = length, key = wanted[thread()];
  while (low < high) {
    int middle = (low + high) / 2;
    if (sorted[middle] < key) low = middle + 1;
    else high = middle;
  }
  places[thread()] = low;
}

inline void sorts() {
  constexpr int COUNT = 4 * GROUP;
  auto sorted = [](std::vector<int> keys, int length) {
    for (auto run = keys.begin(); run != keys.end(); run += length) std::sort(run, run + length);
    return [keys](int i) { return keys[i]; };
  };
  Random<int> first(COUNT, 999, 1), second(COUNT, 999, 2), third(COUNT, 999, 3), rows(COUNT, 999, 4);
  Buffer<int> out(COUNT), places(COUNT);
  sort_bitonic<<<4, GROUP>>>(first.device, out.device);
  out.expect("sort_bitonic", sorted(first.host, GROUP));
  sort_odd_even<<<4, GROUP / 2>>>(second.device, out.device);
  out.expect("sort_odd_even", sorted(second.host, GROUP));
  sort_by_rank<<<4, GROUP>>>(third.device, out.device);
  out.expect("sort_by_rank", sorted(third.host, GROUP));
  sort_by_insertion<<<1, COUNT / 8>>>(rows.device, 8);
  rows.expect("sort_by_insertion", sorted(rows.host, 8));
  search_sorted<<<4, GROUP>>>(out.device, first.device, places.device, GROUP);
  places.expect("search_sorted", [&](int i) { return sum(GROUP, [&](int k) { return int(out.host[k] < first[i]); }); });
}
