// rocSPARSE's products, conversions and triangular solver against dense arithmetic on the CPU.
#define ROCSPARSE_DEPRECATED_MSG(message)
#include <rocsparse/rocsparse.h>

#include "cases.h"

rocsparse_handle handle;

// The routine NAME for floats or for doubles, as T is.
#define CALL(name, ...) MUST(choose<T>(rocsparse_s##name, rocsparse_d##name)(handle, __VA_ARGS__))

// One element in `rarity` of the n x n matrix is set. Its heavy diagonal keeps the triangular system well conditioned.
template <typename T> void check(int n, int rarity) {
  auto count = [&](const char *routine, const std::string &difference) { count_case(difference, routine, sizeof(T), "bytes, n", n, "rarity", rarity); };
  const int width = 5;
  std::vector<int> starts{0}, rows, columns;
  std::vector<T> values, dense(n * n), x = random_integers<T>(n * width, 9), a_x(n * width), x_a(n), lower_x(n);
  for (int row = 0; row < n; row++) {
    for (int column = 0; column < n; column++) {
      if (row != column && random_between(1, rarity) != 1) continue;
      T value = dense[column * n + row] = row == column ? 4 * n : random_between(1, 3);
      rows.push_back(row);
      columns.push_back(column);
      values.push_back(value);
      for (int index = 0; index < width; index++) a_x[index * n + row] += value * x[index * n + column];
      x_a[column] += value * x[row];
      if (column <= row) lower_x[row] += value * x[column];
    }
    starts.push_back(values.size());
  }
  auto first_column = [=](const std::vector<T> &of) { return std::vector<T>(of.begin(), of.begin() + n); };

  int set = values.size();
  DeviceArray<int> device_starts(starts), device_columns(columns), device_rows(set);
  DeviceArray<T> device_values(values), device_x(x), device_lower_x(lower_x), y(n), wide_y(n * width), device_dense(n * n);
  rocsparse_mat_descr general;
  rocsparse_mat_info analysis;
  MUST(rocsparse_create_mat_descr(&general));
  MUST(rocsparse_create_mat_info(&analysis));
  auto plain = rocsparse_operation_none;
  T one = 1, zero = 0;
#define MATRIX general, device_values.get(), device_starts.get(), device_columns.get()

  CALL(csrmv, plain, n, n, set, &one, MATRIX, nullptr, device_x.get(), &zero, y.get());
  count("csrmv", compare(y.read(), first_column(a_x)));
  CALL(csrmv, rocsparse_operation_transpose, n, n, set, &one, MATRIX, nullptr, device_x.get(), &zero, y.get());
  count("transposed csrmv", compare(y.read(), x_a));
  CALL(csrmv_analysis, plain, n, n, set, MATRIX, analysis);
  CALL(csrmv, plain, n, n, set, &one, MATRIX, analysis, device_x.get(), &zero, y.get());
  count("adaptive csrmv", compare(y.read(), first_column(a_x)));
  CALL(csrmm, plain, plain, n, width, n, set, &one, MATRIX, device_x.get(), n, &zero, wide_y.get(), n);
  count("csrmm", compare(wide_y.read(), a_x));
  CALL(csr2dense, n, n, MATRIX, device_dense.get(), n);
  count("csr2dense", compare(device_dense.read(), dense));
  MUST(rocsparse_csr2coo(handle, device_starts.get(), set, n, device_rows.get(), rocsparse_index_base_zero));
  count("csr2coo", compare(device_rows.read(), rows));
  y.write(x_a);
  CALL(coomv, plain, n, n, set, &one, general, device_values.get(), device_rows.get(), device_columns.get(), device_x.get(), &zero, y.get());
  count("coomv", compare(y.read(), first_column(a_x)));

  // The solver sorts the rows, and its waves wait for each other.
  size_t bytes;
  CALL(csrsv_buffer_size, plain, n, set, MATRIX, analysis, &bytes);
  DeviceBytes workspace(bytes);
  CALL(csrsv_analysis, plain, n, set, MATRIX, analysis, rocsparse_analysis_policy_force, rocsparse_solve_policy_auto, workspace.get());
  CALL(csrsv_solve, plain, n, set, &one, MATRIX, analysis, device_lower_x.get(), y.get(), rocsparse_solve_policy_auto, workspace.get());
  count("csrsv", compare(y.read(), first_column(x), 1e-5));
  MUST(rocsparse_destroy_mat_info(analysis));
  MUST(rocsparse_destroy_mat_descr(general));
}

int main() {
  MUST(rocsparse_create_handle(&handle));
  for (auto [n, rarity] : {std::pair{7, 2}, {130, 1}, {301, 10}, {500, 100}}) {
    check<float>(n, rarity);
    check<double>(n, rarity);
  }
  MUST(rocsparse_destroy_handle(handle));
  return verdict("rocSPARSE");
}
