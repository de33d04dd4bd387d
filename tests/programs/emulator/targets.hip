// Prints the GPU's target and runs one kernel. It is built for many targets, as a program and as a library.
#include <hip/hip_runtime.h>

#include "check.h"

// It uses no device library, because ROCm 6.3 has none for generic targets.
__global__ void fill(int *cells) { cells[__builtin_amdgcn_workitem_id_x()] = 7; }

extern "C" int try_case(const char *argument) {
  std::string name = argument;
  hipDeviceProp_t properties;
  check(hipGetDeviceProperties(&properties, 0));
  std::printf("%s\n", properties.gcnArchName);
  std::vector<int> unpinned(1 << 20);
  if (name == "crash") *(volatile int *)nullptr = 1;
  if (name != "unused") {
    int *cells = name == "unpinned" ? unpinned.data() : name == "null" ? nullptr : shared<int>(64);
    fill<<<1, 64>>>(cells), finish();
    EXPECT(cells[63] == 7);
  }
  return verdict(argument);
}

int main(int, char **arguments) { return try_case(arguments[1]); }
