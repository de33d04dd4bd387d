// A clean kernel of the program's own, and a wasteful one that hiprtc compiles and that so has no clone.
#include <hip/hiprtc.h>

#include "../emulator/check.h"

__global__ void fill(float *values) { values[threadIdx.x] = 1; }

const char SOURCE[] = "extern \"C\" __global__ void scale(float *values) { values[32 * threadIdx.x] *= 2; }";

int main() {
  Buffer<float> values(32 * 64);
  values.upload();
  fill<<<1, 64>>>(values.device);

  hiprtcProgram program;
  size_t bytes;
  EXPECT(hiprtcCreateProgram(&program, SOURCE, "scale.hip", 0, nullptr, nullptr) == HIPRTC_SUCCESS);
  EXPECT(hiprtcCompileProgram(program, 0, nullptr) == HIPRTC_SUCCESS);
  EXPECT(hiprtcGetCodeSize(program, &bytes) == HIPRTC_SUCCESS);
  std::vector<char> code(bytes);
  EXPECT(hiprtcGetCode(program, code.data()) == HIPRTC_SUCCESS);
  hipModule_t module;
  hipFunction_t scale;
  check(hipModuleLoadData(&module, code.data()));
  check(hipModuleGetFunction(&scale, module, "scale"));
  void *arguments[] = {&values.device};
  check(hipModuleLaunchKernel(scale, 1, 1, 1, 64, 1, 1, 0, nullptr, arguments, nullptr));
  values.expect("scale", [](int i) { return i >= 64 ? 0 : i % 32 == 0 ? 2 : 1; });
  return verdict("beside_closed");
}
