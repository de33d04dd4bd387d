// rocBLAS's routines for vectors, and some for matrices other than the general product, against the CPU.
#include <rocblas/rocblas.h>

#include <algorithm>

#include "cases.h"

rocblas_handle handle;

// The routine NAME for floats or for doubles, as T is.
#define CALL(name, ...) MUST(choose<T>(rocblas_s##name, rocblas_d##name)(handle, __VA_ARGS__))

template <typename T> void vectors(int n, int step) {
  auto count = [&](const char *routine, const std::string &difference) { count_case(difference, routine, sizeof(T), "bytes, n", n, "step", step); };
  std::vector<T> x = random_integers<T>(n * step, 9), y = random_integers<T>(n * step, 9), summed = y;
  x[random_between(0, n - 1) * step] = -10;
  DeviceArray<T> device_x(x), device_y(y);
  T alpha = 3, dot = 0, absolute = 0, squares = 0, result;
  int largest = 0, index;
  for (int i = 0; i < n; i++) {
    T item = x[i * step];
    dot += item * y[i * step];
    absolute += std::abs(item);
    squares += item * item;
    summed[i * step] += alpha * item;
    if (item == -10) largest = i + 1;
  }
  CALL(dot, n, device_x.get(), step, device_y.get(), step, &result);
  count("dot", compare<T, T>({result}, {dot}));
  CALL(asum, n, device_x.get(), step, &result);
  count("asum", compare<T, T>({result}, {absolute}));
  CALL(nrm2, n, device_x.get(), step, &result);
  count("nrm2", compare<T, T>({result}, {std::sqrt(squares)}, 1e-6));
  MUST(choose<T>(rocblas_isamax, rocblas_idamax)(handle, n, device_x.get(), step, &index));
  count("iamax", compare<int, int>({index}, {largest}));
  CALL(axpy, n, &alpha, device_x.get(), step, device_y.get(), step);
  count("axpy", compare(device_y.read(), summed));
}

template <typename T> void matrices(int m, int n) {
  auto count = [&](const char *routine, const std::string &difference) { count_case(difference, routine, sizeof(T), "bytes,", m, "x", n); };
  std::vector<T> a = random_integers<T>(m * n, 9), x = random_integers<T>(n, 9), y = random_integers<T>(m, 9);
  std::vector<T> a_x(m), y_a(n), updated = a, transposed(m * n), gram(m * m);
  T alpha = 2, zero = 0;
  for (int column = 0; column < n; column++)
    for (int row = 0; row < m; row++) {
      T item = alpha * a[column * m + row];
      a_x[row] += item * x[column];
      y_a[column] += item * y[row];
      updated[column * m + row] += alpha * y[row] * x[column];
      transposed[row * n + column] = item;
      for (int other = 0; other <= row; other++) gram[other * m + row] += item * a[column * m + other];
    }
  DeviceArray<T> device_a(a), device_x(x), device_y(y), of_m(m), of_n(n), of_n_by_m(m * n), of_m_by_m(m * m);
  auto plain = rocblas_operation_none, transpose = rocblas_operation_transpose;
  CALL(gemv, plain, m, n, &alpha, device_a.get(), m, device_x.get(), 1, &zero, of_m.get(), 1);
  count("gemv", compare(of_m.read(), a_x));
  CALL(gemv, transpose, m, n, &alpha, device_a.get(), m, device_y.get(), 1, &zero, of_n.get(), 1);
  count("transposed gemv", compare(of_n.read(), y_a));
  CALL(geam, transpose, transpose, n, m, &alpha, device_a.get(), m, &zero, device_a.get(), m, of_n_by_m.get(), n);
  count("geam", compare(of_n_by_m.read(), transposed));
  CALL(syrk, rocblas_fill_lower, plain, m, n, &alpha, device_a.get(), m, &zero, of_m_by_m.get(), m);
  count("syrk", compare(of_m_by_m.read(), gram));
  CALL(ger, m, n, &alpha, device_y.get(), 1, device_x.get(), 1, device_a.get(), m);
  count("ger", compare(device_a.read(), updated));
}

// The heavy diagonal keeps the systems well conditioned.
template <typename T> void triangles(int m, int n) {
  std::vector<T> lower = random_integers<T>(m * m, 1), x = random_integers<T>(m * n, 9), b(m * n);
  for (int row = 0; row < m; row++) {
    lower[row * m + row] = m;
    for (int column = 0; column < n; column++)
      for (int step = 0; step <= row; step++) b[column * m + row] += lower[step * m + row] * x[column * m + step];
  }
  DeviceArray<T> device_lower(lower), all_columns(b), first_column(std::vector<T>(b.begin(), b.begin() + m));
  T one = 1;
  CALL(trsm, rocblas_side_left, rocblas_fill_lower, rocblas_operation_none, rocblas_diagonal_non_unit, m, n, &one, device_lower.get(), m, all_columns.get(), m);
  count_case(compare(all_columns.read(), x, 1e-5), "trsm", sizeof(T), "bytes,", m, "x", n);
  CALL(trsv, rocblas_fill_lower, rocblas_operation_none, rocblas_diagonal_non_unit, m, device_lower.get(), m, first_column.get(), 1);
  x.resize(m);
  count_case(compare(first_column.read(), x, 1e-5), "trsv", sizeof(T), "bytes,", m);
}

template <typename T> void routines() {
  for (int n : {1, 63, 1000, 70001})
    for (int step : {1, 3}) vectors<T>(n, step);
  for (auto [m, n] : {std::pair{1, 5}, {64, 64}, {97, 33}, {200, 131}}) {
    matrices<T>(m, n);
    triangles<T>(m, n);
  }
}

int main() {
  MUST(rocblas_create_handle(&handle));
  routines<float>();
  routines<double>();
  MUST(rocblas_destroy_handle(handle));
  return verdict("rocBLAS routines");
}
