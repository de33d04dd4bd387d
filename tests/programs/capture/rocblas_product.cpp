// One single-precision product by rocBLAS, which adds to its output. The numbers are small, so the sums are exact.
#include <hip/hip_runtime_api.h>
#include <rocblas/rocblas.h>

#include <cstdio>
#include <vector>

#define MUST(call) \
  if (int(call) != 0) return puts(#call), 1

int main() {
  const int size = 96, count = size * size;
  const float one = 1;
  std::vector<float> host(3 * count), found(count);
  for (int index = 0; index < 3 * count; index++) host[index] = index * 7 % 11 - 5;
  float *a;
  rocblas_handle handle;
  MUST(hipMalloc((void **)&a, 3 * count * sizeof(float)));
  MUST(hipMemcpy(a, host.data(), 3 * count * sizeof(float), hipMemcpyHostToDevice));
  MUST(rocblas_create_handle(&handle));
  MUST(rocblas_sgemm(handle, rocblas_operation_none, rocblas_operation_none, size, size, size, &one, a, size, a + count,
                     size, &one, a + 2 * count, size));
  MUST(hipMemcpy(found.data(), a + 2 * count, count * sizeof(float), hipMemcpyDeviceToHost));
  for (int index = 0; index < count; index++) {
    float sum = host[2 * count + index];
    for (int k = 0; k < size; k++) sum += host[k * size + index % size] * host[count + index / size * size + k];
    if (sum != found[index]) return puts("wrong"), 1;
  }
  puts("right");
}
