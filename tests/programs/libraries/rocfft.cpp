// rocFFT's transforms against the definition. rocFFT compiles its kernels as it runs.
#include <rocfft/rocfft.h>

#include "cases.h"

using Number = std::complex<double>;

// The first length is the one whose elements are adjacent. What is left of `values` counts as a batch.
std::vector<Number> on_the_cpu(std::vector<Number> values, const std::vector<size_t> &lengths, int sign) {
  size_t stride = 1;
  for (size_t length : lengths) {
    std::vector<Number> turns(length), transformed(values.size());
    for (size_t step = 0; step < length; step++) turns[step] = std::polar(1.0, sign * 2 * M_PI * step / length);
    for (size_t index = 0; index < values.size(); index++) {
      size_t frequency = index / stride % length, first = index - frequency * stride;
      for (size_t step = 0; step < length; step++) transformed[index] += values[first + step * stride] * turns[step * frequency % length];
    }
    values = transformed;
    stride *= length;
  }
  return values;
}

template <typename T> void check(rocfft_transform_type type, const std::vector<size_t> &lengths, size_t batches) {
  bool is_real = type == rocfft_transform_type_real_forward;
  size_t size = batches;
  for (size_t length : lengths) size *= length;
  std::vector<T> parts = random_integers<T>(is_real ? size : 2 * size, 9);
  std::vector<Number> input(size), expected;
  for (size_t index = 0; index < size; index++) input[index] = is_real ? Number(parts[index]) : Number(parts[2 * index], parts[2 * index + 1]);
  std::vector<Number> whole = on_the_cpu(input, lengths, type == rocfft_transform_type_complex_inverse ? 1 : -1);
  // A real transform leaves out the half that mirrors the other.
  for (size_t index = 0; index < size; index++)
    if (!is_real || index % lengths[0] <= lengths[0] / 2) expected.push_back(whole[index]);

  rocfft_plan plan;
  auto precision = sizeof(T) == 4 ? rocfft_precision_single : rocfft_precision_double;
  MUST(rocfft_plan_create(&plan, rocfft_placement_notinplace, type, precision, lengths.size(), lengths.data(), batches, nullptr));
  DeviceArray<T> from(parts);
  DeviceArray<std::complex<T>> to(expected.size());
  void *in = from.get(), *out = to.get();
  MUST(rocfft_execute(plan, &in, &out, nullptr));
  count_case(compare(to.read(), expected, sizeof(T) == 4 ? 1e-3 : 1e-10), "type", type, sizeof(T), "bytes, length", lengths[0], "dimensions", lengths.size());
  MUST(rocfft_plan_destroy(plan));
}

int main() {
  MUST(rocfft_setup());
  check<float>(rocfft_transform_type_complex_forward, {64}, 5);
  check<float>(rocfft_transform_type_complex_inverse, {210}, 3);
  check<float>(rocfft_transform_type_real_forward, {100}, 2);
  check<float>(rocfft_transform_type_complex_forward, {16, 27}, 2);
  check<double>(rocfft_transform_type_complex_forward, {1024}, 1);
  // A prime length takes Bluestein's algorithm.
  check<double>(rocfft_transform_type_complex_inverse, {101}, 2);
  MUST(rocfft_cleanup());
  return verdict("rocFFT");
}
