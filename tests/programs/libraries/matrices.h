// Batches of column-major matrices, of an element type that is chosen at run time, and their product on the CPU.
#pragma once
#include <algorithm>

#include "cases.h"

using Number = std::complex<double>;

struct BFloat {
  uint16_t bits;
  BFloat() = default;
  explicit BFloat(float value) {
    uint32_t wide;
    std::memcpy(&wide, &value, 4);
    bits = (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
  explicit operator double() const {
    uint32_t wide = uint32_t(bits) << 16;
    float value;
    std::memcpy(&value, &wide, 4);
    return value;
  }
};

// One of OCP's 8-bit floats, for small whole numbers alone.
template <int MANTISSA_BITS> struct Float8 {
  static constexpr int BIAS = (1 << (6 - MANTISSA_BITS)) - 1, ONE = 1 << MANTISSA_BITS;
  uint8_t bits;
  Float8() = default;
  explicit Float8(double value) {
    int exponent, mantissa = int(std::frexp(std::abs(value), &exponent) * 2 * ONE);
    bits = value == 0 ? 0 : (value < 0) << 7 | (exponent - 1 + BIAS) << MANTISSA_BITS | (mantissa - ONE);
  }
  explicit operator double() const {
    return bits == 0 ? 0 : std::ldexp(bits >> 7 ? -1 : 1, (bits & 0x7f) / ONE - BIAS - MANTISSA_BITS) * (ONE + bits % ONE);
  }
};

struct Element {
  const char *name;
  size_t bytes;
  bool is_complex;
  // Inputs up to this size keep a product's sums exact.
  int largest_input;
  void (*store)(void *, Number);
  Number (*load)(const void *);

  Number rounded(Number value) const {
    alignas(16) char stored[16];
    store(stored, value);
    return load(stored);
  }
};

template <typename T> constexpr Element real_element(const char *name, int largest_input) {
  auto store = [](void *to, Number value) {
    *static_cast<T *>(to) = T(sizeof(T) == 1 ? std::clamp(value.real(), -128.0, 127.0) : value.real());
  };
  return {name, sizeof(T), false, largest_input, store, [](const void *from) { return Number(double(*static_cast<const T *>(from))); }};
}

template <typename T> constexpr Element complex_element(const char *name, int largest_input) {
  using Pair = std::complex<T>;
  auto store = [](void *to, Number value) { *static_cast<Pair *>(to) = Pair(value); };
  return {name, sizeof(Pair), true, largest_input, store, [](const void *from) { return Number(*static_cast<const Pair *>(from)); }};
}

inline constexpr Element F16 = real_element<_Float16>("f16", 2), BF16 = real_element<BFloat>("bf16", 3),
                         F32 = real_element<float>("f32", 60), F64 = real_element<double>("f64", 1000000),
                         F8 = real_element<Float8<3>>("f8", 4), BF8 = real_element<Float8<2>>("bf8", 4),
                         I8 = real_element<int8_t>("i8", 127), I32 = real_element<int32_t>("i32", 1000),
                         C32 = complex_element<float>("c32", 40), C64 = complex_element<double>("c64", 500000);

class Matrices {
 public:
  const Element &element;
  const int rows, columns, batches;
  // Columns are this many elements apart, and matrices `stride`.
  const int leading;
  const int64_t stride;

  Matrices(const Element &element, int rows, int columns, int batches, int padding, int largest)
      : element(element), rows(rows), columns(columns), batches(batches), leading(rows + padding),
        stride(int64_t(leading) * columns), values(size_t(rows) * columns * batches), device(stride * batches * element.bytes) {
    for (Number &value : values) value = Number(random_between(-largest, largest), element.is_complex ? random_between(-largest, largest) : 0);
    upload();
  }

  Number at(int row, int column, int batch) const { return values[(size_t(batch) * columns + column) * rows + row]; }
  void *get() const { return device.get(); }

  // Gives the device the first values again.
  void upload() {
    std::vector<unsigned char> bytes(stride * batches * element.bytes, PADDING);
    for (size_t index = 0; index < values.size(); index++) element.store(&bytes[offset_of(index)], values[index]);
    device.write(bytes);
  }

  // Describes how the device's matrices differ from `expected`, once that is rounded, or gives nothing.
  std::string difference(std::vector<Number> expected, double tolerance = 0) const {
    std::vector<unsigned char> bytes = device.read();
    std::vector<Number> got(values.size());
    for (size_t index = 0; index < values.size(); index++) {
      got[index] = element.load(&bytes[offset_of(index)]);
      expected[index] = element.rounded(expected[index]);
      std::memset(&bytes[offset_of(index)], PADDING, element.bytes);
    }
    if (size_t(std::count(bytes.begin(), bytes.end(), PADDING)) != bytes.size()) return "the padding was written";
    return compare(got, expected, tolerance);
  }

 private:
  // As a float of any width this is a NaN, which spoils a sum that takes it in.
  static constexpr unsigned char PADDING = 0xff;
  std::vector<Number> values;
  DeviceArray<unsigned char> device;

  size_t offset_of(size_t index) const { return (index / rows * leading + index % rows) * element.bytes; }
};

// D = alpha * A * B + beta * C, where A and B are each plain (N), transposed (T) or conjugated too (C).
struct Product {
  char a_form, b_form;
  int m, n, k, batches, padding;
  Number alpha, beta;

  // One product in three has sizes that fill whole tiles, since libraries have kernels for those alone.
  static Product random(char a_form, char b_form, bool is_complex) {
    bool even = random_between(0, 2) == 0;
    auto size = [=](int largest) { return even ? 32 * random_between(1, largest / 32) : random_between(1, random_between(0, 5) ? largest : 4); };
    Product product{a_form, b_form, size(140), size(100), size(260), random_between(0, 3) ? 1 : 3, even ? 0 : random_between(0, 3)};
    product.alpha = Number(random_between(0, 1) ? 1 : -2, is_complex);
    product.beta = random_between(0, 1) ? Number(0) : Number(3, -is_complex);
    return product;
  }

  Matrices a(const Element &element, int largest) const { return {element, a_form == 'N' ? m : k, a_form == 'N' ? k : m, batches, padding, largest}; }
  Matrices b(const Element &element, int largest) const { return {element, b_form == 'N' ? k : n, b_form == 'N' ? n : k, batches, padding, largest}; }
  Matrices c(const Element &element) const { return {element, m, n, batches, padding, element.largest_input}; }

  std::vector<Number> on_the_cpu(const Matrices &a, const Matrices &b, const Matrices &c) const {
    auto item = [](const Matrices &of, char form, int row, int column, int batch) {
      return form == 'N' ? of.at(row, column, batch) : form == 'T' ? of.at(column, row, batch) : std::conj(of.at(column, row, batch));
    };
    std::vector<Number> d;
    for (int batch = 0; batch < batches; batch++)
      for (int column = 0; column < n; column++)
        for (int row = 0; row < m; row++) {
          Number sum = 0;
          for (int step = 0; step < k; step++) sum += item(a, a_form, row, step, batch) * item(b, b_form, step, column, batch);
          d.push_back(alpha * sum + beta * c.at(row, column, batch));
        }
    return d;
  }
};

inline std::ostream &operator<<(std::ostream &out, const Product &it) {
  return out << it.a_form << it.b_form << ' ' << it.m << 'x' << it.n << 'x' << it.k << " batches " << it.batches << " padding "
             << it.padding << " alpha " << it.alpha << " beta " << it.beta;
}

// Alpha or beta, in the type that a product is computed in.
struct Factor {
  alignas(16) char bytes[16];
  Factor(const Element &element, Number value) { element.store(bytes, value); }
};
