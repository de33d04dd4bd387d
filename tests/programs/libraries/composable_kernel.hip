// A product of halves from Composable Kernel's templates, against the CPU.
#include <hip/hip_runtime.h>

#include "matrices.h"

#include <ck/ck.hpp>
#include <ck/tensor_operation/gpu/device/impl/device_gemm_xdl_cshuffle.hpp>
#include <ck/tensor_operation/gpu/element/element_wise_operation.hpp>

namespace device = ck::tensor_operation::device;
using Row = ck::tensor_layout::gemm::RowMajor;
using Column = ck::tensor_layout::gemm::ColumnMajor;
using Half = ck::half_t;
using Same = ck::tensor_operation::element_wise::PassThrough;
template <ck::index_t... Values> using List = ck::Sequence<Values...>;

// One wave makes a tile of 32 x 32 with one matrix instruction. It loads single elements, so that any size will do.
using Gemm = device::DeviceGemm_Xdl_CShuffle<Row, Column, Row, Half, Half, Half, float, float, Same, Same, Same,
                                             device::GemmSpecialization::MNKPadding, 1, 64, 32, 32, 32, 8, 8, 32, 32, 1, 1,
                                             List<4, 16, 1>, List<1, 0, 2>, List<1, 0, 2>, 2, 1, 8, true,  // How A is loaded
                                             List<4, 16, 1>, List<1, 0, 2>, List<1, 0, 2>, 2, 1, 8, true,  // How B is loaded
                                             1, 1, List<1, 16, 1, 4>, 1>;                                  // How C is stored

int main() {
  for (int shape = 0; shape < 12; shape++) {
    Product product = Product::random('T', 'N', false);
    product.batches = 1;
    product.alpha = 1;
    product.beta = 0;
    Matrices a = product.a(F16, 5), b = product.b(F16, 5), c = product.c(F16);
    // A column-major C is the row-major transpose of C, which is the product with A and B exchanged.
    auto argument = Gemm::MakeArgument((Half *)b.get(), (Half *)a.get(), (Half *)c.get(), product.n, product.m, product.k,
                                       b.leading, a.leading, c.leading, Same(), Same(), Same());
    MUST(!Gemm::IsSupportedArgument(argument));
    Gemm::MakeInvoker().Run(argument);
    count_case(c.difference(product.on_the_cpu(a, b, c)), product);
  }
  return verdict("Composable Kernel");
}
