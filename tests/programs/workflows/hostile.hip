// The test gives this file, its kernel and the comment below names that no output may obey.
#include "portable.h"

extern "C" __global__ void KERNEL_NAME_THAT_THE_TEST_REPLACES_IN_THE_EXECUTABLE_FILE(const float *in, float *out) {
  out[threadIdx.x] = in[threadIdx.x * 32]; // COMMENT
}

int main() {
  Buffer<float> in(64 * 32), out(64);
  in.upload();
  KERNEL_NAME_THAT_THE_TEST_REPLACES_IN_THE_EXECUTABLE_FILE<<<1, 64>>>(in.device, out.device);
  out.expect("the kernel", [](int) { return 0; });
}
