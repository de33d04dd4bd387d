// rocPRIM's device-wide algorithms against the C++ library's.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <numeric>

#include "cases.h"

#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>
#include <rocprim/device/device_select.hpp>

// Each algorithm is called twice. The first call only asks how large a workspace it needs.
template <typename Algorithm> void run(Algorithm algorithm) {
  size_t bytes = 0;
  MUST(algorithm(nullptr, bytes));
  DeviceBytes workspace(bytes);
  MUST(algorithm(workspace.get(), bytes));
}

struct IsPositive {
  __host__ __device__ bool operator()(int value) const { return value > 0; }
};

void check(size_t n) {
  std::vector<int> values = random_integers<int>(n, 1000), expected(n);
  DeviceArray<int> in(values), out(n), total(1);

  run([&](void *workspace, size_t &bytes) { return rocprim::reduce(workspace, bytes, in.get(), total.get(), n); });
  count_case(compare<int, int>(total.read(), {std::accumulate(values.begin(), values.end(), 0)}), "reduce", n);

  run([&](void *workspace, size_t &bytes) { return rocprim::inclusive_scan(workspace, bytes, in.get(), out.get(), n); });
  std::partial_sum(values.begin(), values.end(), expected.begin());
  count_case(compare(out.read(), expected), "scan", n);

  run([&](void *workspace, size_t &bytes) { return rocprim::radix_sort_keys(workspace, bytes, in.get(), out.get(), n); });
  std::partial_sort_copy(values.begin(), values.end(), expected.begin(), expected.end());
  count_case(compare(out.read(), expected), "sort", n);

  run([&](void *workspace, size_t &bytes) { return rocprim::select(workspace, bytes, in.get(), out.get(), total.get(), n, IsPositive()); });
  expected.erase(std::copy_if(values.begin(), values.end(), expected.begin(), IsPositive()), expected.end());
  std::vector<int> selected = out.read();
  selected.resize(total.read()[0]);
  count_case(compare(selected, expected), "select", n);
}

int main() {
  // The sort takes one of three algorithms, by size.
  for (size_t n : {1, 65, 1000, 30011, 1100003}) check(n);
  return verdict("rocPRIM");
}
