// hipBLASLt's matrix products in every type and transposition, and with its epilogues, against the CPU.
//
//   hipblaslt [SHAPES [SOLUTIONS [SEED]]]
//
// Each kind and transposition gets SHAPES random shapes, and each shape runs with the heuristic's first SOLUTIONS.
#include <hipblaslt/hipblaslt.h>

#include "matrices.h"

struct Type {
  const Element &element;
  hipDataType id;
};

const Type f16{F16, HIP_R_16F}, bf16{BF16, HIP_R_16BF}, f32{F32, HIP_R_32F}, f64{F64, HIP_R_64F}, i8{I8, HIP_R_8I}, i32{I32, HIP_R_32I},
    f8{F8, HIP_R_8F_E4M3}, bf8{BF8, HIP_R_8F_E5M2};

struct Kind {
  const char *name;
  Type input, output, scale;
  hipblasComputeType_t compute = HIPBLAS_COMPUTE_32F;
  hipblasLtEpilogue_t epilogue = HIPBLASLT_EPILOGUE_DEFAULT;
};

const Kind KINDS[] = {
    {"f32", f32, f32, f32},
    {"f64", f64, f64, f64, HIPBLAS_COMPUTE_64F},
    {"f16", f16, f16, f32},
    {"f16 to f32", f16, f32, f32},
    {"bf16", bf16, bf16, f32},
    {"bf16 to f32", bf16, f32, f32},
    {"i8", i8, i8, i32, HIPBLAS_COMPUTE_32I},
    {"i8 to i32", i8, i32, i32, HIPBLAS_COMPUTE_32I},
    {"f32 with bias and ReLU", f32, f32, f32, HIPBLAS_COMPUTE_32F, HIPBLASLT_EPILOGUE_RELU_BIAS},
    {"f16 with bias", f16, f16, f32, HIPBLAS_COMPUTE_32F, HIPBLASLT_EPILOGUE_BIAS},
    {"f16 with bias and GELU", f16, f16, f32, HIPBLAS_COMPUTE_32F, HIPBLASLT_EPILOGUE_GELU_BIAS},
    {"bf16 with bias and ReLU", bf16, bf16, f32, HIPBLAS_COMPUTE_32F, HIPBLASLT_EPILOGUE_RELU_BIAS},
    {"bf16 with GELU", bf16, bf16, f32, HIPBLAS_COMPUTE_32F, HIPBLASLT_EPILOGUE_GELU},
    {"f8 to f32", f8, f32, f32},
    {"bf8 to f16", bf8, f16, f32},
    {"f8 to bf16 with bias", f8, bf16, f32, HIPBLAS_COMPUTE_32F, HIPBLASLT_EPILOGUE_BIAS},
};

bool has_kernels(const Kind &kind) {
  hipDeviceProp_t properties;
  MUST(hipGetDeviceProperties(&properties, 0));
  return (kind.input.id != f8.id && kind.input.id != bf8.id) || std::strncmp(properties.gcnArchName, "gfx12", 5) == 0;
}

const size_t WORKSPACE_BYTES = 32 << 20;

struct Layout {
  hipblasLtMatrixLayout_t layout;
  Layout(const Matrices &of, hipDataType type) {
    MUST(hipblasLtMatrixLayoutCreate(&layout, type, of.rows, of.columns, of.leading));
    MUST(hipblasLtMatrixLayoutSetAttribute(layout, HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &of.batches, sizeof of.batches));
    MUST(hipblasLtMatrixLayoutSetAttribute(layout, HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &of.stride, sizeof of.stride));
  }
  Layout(const Layout &) = delete;
  ~Layout() { MUST(hipblasLtMatrixLayoutDestroy(layout)); }
};

void apply_epilogue(hipblasLtEpilogue_t epilogue, const Matrices &bias, std::vector<Number> &values) {
  for (size_t index = 0; index < values.size(); index++) {
    double x = values[index].real();
    if (epilogue & HIPBLASLT_EPILOGUE_BIAS) x += bias.at(index % bias.rows, 0, 0).real();
    if (epilogue & HIPBLASLT_EPILOGUE_RELU) x = std::max(x, 0.0);
    if (epilogue & HIPBLASLT_EPILOGUE_GELU) x = x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    values[index] = x;
  }
}

void check(hipblasLtHandle_t handle, void *workspace, const Kind &kind, const Product &product, int solutions) {
  // Small inputs keep most sums of bytes within a byte.
  int largest = kind.output.id == HIP_R_8I ? 2 : kind.input.element.largest_input;
  Matrices a = product.a(kind.input.element, largest), b = product.b(kind.input.element, largest);
  Matrices c = product.c(kind.output.element), d = product.c(kind.output.element), bias(kind.output.element, product.m, 1, 1, 0, 9);
  Layout a_layout(a, kind.input.id), b_layout(b, kind.input.id), c_layout(c, kind.output.id);
  Factor alpha(kind.scale.element, product.alpha), beta(kind.scale.element, product.beta);

  hipblasLtMatmulDesc_t description;
  MUST(hipblasLtMatmulDescCreate(&description, kind.compute, kind.scale.id));
  auto set = [&](auto attribute, auto value) { MUST(hipblasLtMatmulDescSetAttribute(description, attribute, &value, sizeof value)); };
  set(HIPBLASLT_MATMUL_DESC_TRANSA, product.a_form == 'N' ? HIPBLAS_OP_N : HIPBLAS_OP_T);
  set(HIPBLASLT_MATMUL_DESC_TRANSB, product.b_form == 'N' ? HIPBLAS_OP_N : HIPBLAS_OP_T);
  set(HIPBLASLT_MATMUL_DESC_EPILOGUE, kind.epilogue);
  if (kind.epilogue & HIPBLASLT_EPILOGUE_BIAS) {
    set(HIPBLASLT_MATMUL_DESC_BIAS_POINTER, bias.get());
    set(HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, kind.output.id);
  }

  hipblasLtMatmulPreference_t preference;
  MUST(hipblasLtMatmulPreferenceCreate(&preference));
  MUST(hipblasLtMatmulPreferenceSetAttribute(preference, HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &WORKSPACE_BYTES, sizeof WORKSPACE_BYTES));
  std::vector<hipblasLtMatmulHeuristicResult_t> found(solutions);
  MUST(hipblasLtMatmulAlgoGetHeuristic(handle, description, a_layout.layout, b_layout.layout, c_layout.layout, c_layout.layout,
                                       preference, solutions, found.data(), &solutions));
  if (solutions == 0) count_case("the heuristic found no solution", kind.name, product);

  std::vector<Number> expected = product.on_the_cpu(a, b, c);
  apply_epilogue(kind.epilogue, bias, expected);
  double tolerance = kind.epilogue & HIPBLASLT_EPILOGUE_GELU ? 0.01 : 0;
  for (int rank = 0; rank < solutions; rank++) {
    MUST(hipblasLtMatmul(handle, description, &alpha, a.get(), a_layout.layout, b.get(), b_layout.layout, &beta, c.get(),
                         c_layout.layout, d.get(), c_layout.layout, &found[rank].algo, workspace, WORKSPACE_BYTES, nullptr));
    count_case(d.difference(expected, tolerance), kind.name, product, "solution", rank);
    d.upload();
  }
  MUST(hipblasLtMatmulPreferenceDestroy(preference));
  MUST(hipblasLtMatmulDescDestroy(description));
}

int main(int count, char **arguments) {
  int shapes = argument(count, arguments, 1, 1), solutions = argument(count, arguments, 2, 1);
  random_bits.seed(argument(count, arguments, 3, 1));
  hipblasLtHandle_t handle;
  MUST(hipblasLtCreate(&handle));
  DeviceBytes workspace(WORKSPACE_BYTES);
  for (const Kind &kind : KINDS)
    for (char a_form : {'N', 'T'})
      for (char b_form : {'N', 'T'})
        for (int shape = 0; shape < shapes && has_kernels(kind); shape++)
          check(handle, workspace.get(), kind, Product::random(a_form, b_form, false), solutions);
  MUST(hipblasLtDestroy(handle));
  return verdict("hipBLASLt");
}
