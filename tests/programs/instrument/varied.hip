// Kernels of many kinds, each checked against the CPU.
#include "matrices.h"
#include "scans.h"
#include "sorts.h"
#include "sparse.h"
#include "stencils.h"
#include "structs.h"

int main() {
  stencils(), scans(), sorts(), sparse(), structs(), matrices();
  std::puts("varied: ok");
}
