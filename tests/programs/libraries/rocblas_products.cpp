// rocBLAS's matrix products in every type and transposition, against the CPU.
//
//   rocblas_products [SHAPES [SOLUTIONS [SEED]]]
//
// Each type and transposition gets SHAPES random shapes. Each shape runs with the kernel that rocBLAS chooses, and with
// SOLUTIONS others that it lists as fit, which reaches the kernels that it would choose only for large matrices.
#define ROCBLAS_BETA_FEATURES_API
#define ROCBLAS_NO_DEPRECATED_WARNINGS
#include <rocblas/rocblas.h>

#include "matrices.h"

struct Type {
  const Element &element;
  rocblas_datatype id;
};

const Type f16{F16, rocblas_datatype_f16_r}, bf16{BF16, rocblas_datatype_bf16_r}, f32{F32, rocblas_datatype_f32_r},
    f64{F64, rocblas_datatype_f64_r}, i8{I8, rocblas_datatype_i8_r}, i32{I32, rocblas_datatype_i32_r},
    c32{C32, rocblas_datatype_f32_c}, c64{C64, rocblas_datatype_f64_c};

struct Kind {
  const char *name;
  Type input, output, compute;
  uint32_t flags = rocblas_gemm_flags_none;
  rocblas_math_mode math = rocblas_default_math;
};

const Kind KINDS[] = {
    {"f32", f32, f32, f32},
    {"f64", f64, f64, f64},
    {"c32", c32, c32, c32},
    {"c64", c64, c64, c64},
    {"f16", f16, f16, f16},
    {"f16 summed in f32", f16, f16, f32},
    {"f16 to f32", f16, f32, f32},
    {"bf16", bf16, bf16, f32},
    {"bf16 to f32", bf16, f32, f32},
    {"i8 to i32", i8, i32, i32},
    // These two have kernels of their own on gfx90a and on gfx942 respectively.
    {"f16 by way of bf16", f16, f16, f32, rocblas_gemm_flags_fp16_alt_impl},
    {"xf32", f32, f32, f32, rocblas_gemm_flags_none, rocblas_xf32_xdl_math_op},
};

rocblas_operation operation(char form) {
  return form == 'N' ? rocblas_operation_none : form == 'T' ? rocblas_operation_transpose : rocblas_operation_conjugate_transpose;
}

void check(rocblas_handle handle, const Kind &kind, const Product &product, size_t other_solutions) {
  const Element &input = kind.input.element;
  Matrices a = product.a(input, input.largest_input), b = product.b(input, input.largest_input);
  Matrices c = product.c(kind.output.element), d = product.c(kind.output.element);
  Factor alpha(kind.compute.element, product.alpha), beta(kind.compute.element, product.beta);
  auto call = [&](auto function, auto... last_arguments) {
    return function(handle, operation(product.a_form), operation(product.b_form), product.m, product.n, product.k, &alpha,
                    a.get(), kind.input.id, a.leading, a.stride, b.get(), kind.input.id, b.leading, b.stride, &beta,
                    c.get(), kind.output.id, c.leading, c.stride, d.get(), kind.output.id, d.leading, d.stride,
                    product.batches, kind.compute.id, last_arguments...);
  };

  std::vector<int> solutions;
  // rocBLAS 7.2 lists xf32 solutions, but looks for their kernels in a code object that lacks them.
  if (other_solutions > 0 && kind.math == rocblas_default_math) {
    int count = 0;
    MUST(call(rocblas_gemm_strided_batched_ex_get_solutions, rocblas_gemm_algo_solution_index, kind.flags, nullptr, &count));
    solutions.resize(count);
    MUST(call(rocblas_gemm_strided_batched_ex_get_solutions, rocblas_gemm_algo_solution_index, kind.flags, solutions.data(), &count));
    std::shuffle(solutions.begin(), solutions.end(), random_bits);
    solutions.resize(std::min(solutions.size(), other_solutions));
  }
  const int library_chooses = 0;
  solutions.push_back(library_chooses);

  std::vector<Number> expected = product.on_the_cpu(a, b, c);
  for (int solution : solutions) {
    auto algorithm = solution == library_chooses ? rocblas_gemm_algo_standard : rocblas_gemm_algo_solution_index;
    int status = call(rocblas_gemm_strided_batched_ex, algorithm, solution, kind.flags);
    count_case(status == 0 ? d.difference(expected) : "status " + std::to_string(status), kind.name, product, "solution", solution);
    d.upload();
  }
}

int main(int count, char **arguments) {
  int shapes = argument(count, arguments, 1, 1), solutions = argument(count, arguments, 2, 0);
  random_bits.seed(argument(count, arguments, 3, 1));
  rocblas_handle handle;
  MUST(rocblas_create_handle(&handle));
  for (const Kind &kind : KINDS) {
    MUST(rocblas_set_math_mode(handle, kind.math));
    bool is_complex = kind.input.element.is_complex;
    std::string forms = is_complex ? "NTC" : "NT";
    for (char a_form : forms)
      for (char b_form : forms)
        for (int shape = 0; shape < shapes; shape++) check(handle, kind, Product::random(a_form, b_form, is_complex), solutions);
  }
  MUST(rocblas_destroy_handle(handle));
  return verdict("rocBLAS products");
}
