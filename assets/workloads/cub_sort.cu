// CUB's radix sort of 2^24 random keys, for measuring a tool's slowdown on a tuned library kernel.
// Prints the wall time of the first sort, and the median of five more.
#include "portable.h"
#include <algorithm>
#include <chrono>
#include <cub/device/device_radix_sort.cuh>
#include <random>

constexpr int N = 1 << 24;

int main() {
  Buffer<unsigned> keys(N), sorted(N);
  std::generate(keys.host.begin(), keys.host.end(), std::mt19937(1));
  keys.upload();
  size_t bytes = 0;
  check(cub::DeviceRadixSort::SortKeys(nullptr, bytes, keys.device, sorted.device, N));
  Buffer<char> scratch(bytes);

  std::vector<double> times;
  for (int round = 0; round < 6; round++) {
    auto start = std::chrono::steady_clock::now();
    check(cub::DeviceRadixSort::SortKeys(scratch.device, bytes, keys.device, sorted.device, N));
    check(cudaDeviceSynchronize());
    times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin() + 1, times.end());
  std::printf("first sort,%.3f ms\nsort,%.3f ms\n", times[0], times[3]);
  std::sort(keys.host.begin(), keys.host.end());
  sorted.expect("sort", [&](int i) { return keys.host[i]; });
  std::puts("cub_sort: ok");
}
