// Times rocBLAS's product of two square half-precision matrices, summed in single precision, and checks the result.
//
//   rocblas_product SIZE
//
// After a first product, which loads the kernel, it runs one for each line of its input and prints the CPU seconds.
#include <hip/hip_runtime_api.h>
#include <rocblas/rocblas.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <random>
#include <vector>

#define MUST(call) \
  if (int(call) != 0) std::fprintf(stderr, "%s failed\n", #call), std::exit(1)

double cpu_seconds() {
  timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

int main(int, char **arguments) {
  const size_t size = std::atoi(arguments[1]), count = size * size;
  std::mt19937 random(1);
  // Small whole numbers make every sum exact until it is rounded to a half.
  std::vector<_Float16> inputs(2 * count), result(count);
  for (auto &number : inputs) number = int(random() % 9) - 4;
  _Float16 *a;
  MUST(hipMalloc((void **)&a, 3 * count * sizeof *a));
  MUST(hipMemcpy(a, inputs.data(), 2 * count * sizeof *a, hipMemcpyHostToDevice));
  _Float16 *b = a + count, *c = b + count;
  rocblas_handle handle;
  MUST(rocblas_create_handle(&handle));

  auto product = [&] {
    const float one = 1, zero = 0;
    const auto half = rocblas_datatype_f16_r;
    MUST(hipMemset(c, 0, count * sizeof *c));
    MUST(hipDeviceSynchronize());
    double start = cpu_seconds();
    MUST(rocblas_gemm_ex(handle, rocblas_operation_none, rocblas_operation_none, size, size, size, &one, a, half, size, b, half, size,
                         &zero, c, half, size, c, half, size, rocblas_datatype_f32_r, rocblas_gemm_algo_standard, 0, 0));
    MUST(hipDeviceSynchronize());
    double seconds = cpu_seconds() - start;
    MUST(hipMemcpy(result.data(), c, count * sizeof *c, hipMemcpyDeviceToHost));
    for (int sample = 0; sample < 1000; sample++) {
      size_t row = random() % size, column = random() % size;
      float sum = 0;
      for (size_t k = 0; k < size; k++) sum += float(inputs[k * size + row]) * float(inputs[count + column * size + k]);
      if (result[column * size + row] != _Float16(sum)) std::fputs("the product is wrong\n", stderr), std::exit(1);
    }
    return seconds;
  };
  product();
  while (std::getchar() == '\n') std::printf("%f\n", product()), std::fflush(stdout);
}
