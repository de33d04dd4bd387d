// What the checkers of AMD's libraries share. Each runs many cases in one process and compares them with the CPU's
// results. It names every case that is wrong, and ends with "LIBRARY: N cases, M wrong".
#pragma once
#include <hip/hip_runtime_api.h>

#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <sstream>
#include <string>
#include <vector>

// Every library's status of success is zero.
#define MUST(call) must(int(call), #call)

inline void must(int status, const char *call) {
  if (status == 0) return;
  std::fprintf(stderr, "status %d from %s\n", status, call);
  std::exit(2);
}

inline int cases_run = 0, cases_wrong = 0;

// Counts one case. `difference` is empty if the case is right.
template <typename... Words> void count_case(const std::string &difference, const Words &...name) {
  cases_run++;
  if (difference.empty()) return;
  cases_wrong++;
  std::ostringstream line;
  ((line << ' ' << name), ...);
  std::printf("wrong:%s: %s\n", line.str().c_str(), difference.c_str());
  std::fflush(stdout);
}

inline int verdict(const char *library) {
  std::printf("%s: %d cases, %d wrong\n", library, cases_run, cases_wrong);
  return cases_wrong != 0;
}

inline int argument(int count, char **arguments, int index, int otherwise) {
  return index < count ? std::atoi(arguments[index]) : otherwise;
}

// Libraries have one function for floats and another for doubles. This gives the one for T.
template <typename T, typename Single, typename Double> auto choose(Single single, Double wide) {
  if constexpr (sizeof(T) == 4) return single;
  else return wide;
}

inline std::mt19937 random_bits(1);

inline int random_between(int lowest, int highest) { return lowest + int(random_bits() % (highest - lowest + 1)); }

// Device memory that is freed with its owner.
class DeviceBytes {
 public:
  explicit DeviceBytes(size_t bytes) { MUST(hipMalloc(&memory, bytes + (bytes == 0))); }
  DeviceBytes(const DeviceBytes &) = delete;
  ~DeviceBytes() { MUST(hipFree(memory)); }
  template <typename T = void> T *get() const { return static_cast<T *>(memory); }

 private:
  void *memory = nullptr;
};

// An array on the device, made from one on the host.
template <typename T> class DeviceArray : DeviceBytes {
 public:
  explicit DeviceArray(const std::vector<T> &values) : DeviceBytes(values.size() * sizeof(T)), count(values.size()) {
    write(values);
  }
  explicit DeviceArray(size_t count) : DeviceArray(std::vector<T>(count)) {}
  T *get() const { return DeviceBytes::get<T>(); }
  void write(const std::vector<T> &values) { MUST(hipMemcpy(get(), values.data(), count * sizeof(T), hipMemcpyHostToDevice)); }
  std::vector<T> read() const {
    std::vector<T> values(count);
    MUST(hipMemcpy(values.data(), get(), count * sizeof(T), hipMemcpyDeviceToHost));
    return values;
  }

 private:
  size_t count;
};

// Small whole numbers keep sums exact, in whatever order they are added.
template <typename T> std::vector<T> random_integers(size_t count, int largest) {
  std::vector<T> values(count);
  for (T &value : values) value = T(random_between(-largest, largest));
  return values;
}

// Describes the first element that differs by more than `tolerance` times (1 + its size), or gives nothing.
template <typename T, typename U> std::string compare(const std::vector<T> &got, const std::vector<U> &expected, double tolerance = 0) {
  if (got.size() != expected.size()) return "the length differs";
  for (size_t at = 0; at < got.size(); at++) {
    std::complex<double> is(got[at]), should(expected[at]);
    if (std::abs(is - should) <= tolerance * (1 + std::abs(should))) continue;
    std::ostringstream text;
    text << "element " << at << " is " << is << ", not " << should;
    return text.str();
  }
  return "";
}
