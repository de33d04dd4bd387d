// Runs a kernel that copies every 32nd word: `by_hand` from the code object that is named, or else one from hiprtc.
#include <hip/hip_runtime.h>

#include <hip/hiprtc.h>

#include "check.h"

const char *SOURCE = R"(__device__ int pick(const int *in, int i) {
  return in[32 * i];
}
extern "C" __global__ void at_run_time(const int *in, int *out) {
  out[threadIdx.x] = pick(in, threadIdx.x);
})";

std::vector<char> compiled() {
  hiprtcProgram program;
  size_t size = 0;
  EXPECT(hiprtcCreateProgram(&program, SOURCE, "picker.hip", 0, nullptr, nullptr) == HIPRTC_SUCCESS);
  EXPECT(hiprtcCompileProgram(program, 0, nullptr) == HIPRTC_SUCCESS && hiprtcGetCodeSize(program, &size) == HIPRTC_SUCCESS);
  std::vector<char> code(size);
  EXPECT(hiprtcGetCode(program, code.data()) == HIPRTC_SUCCESS);
  return code;
}

int main(int count, char **arguments) {
  hipModule_t module;
  hipFunction_t kernel;
  check(count > 1 ? hipModuleLoad(&module, arguments[1]) : hipModuleLoadData(&module, compiled().data()));
  check(hipModuleGetFunction(&kernel, module, count > 1 ? "by_hand" : "at_run_time"));
  int *in = shared<int>(32 * 64), *out = shared<int>(64);
  for (int i = 0; i < 32 * 64; i++) in[i] = i;
  void *values[] = {&in, &out};
  check(hipModuleLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, 0, values, nullptr)), finish();
  for (int i = 0; i < 64; i++) EXPECT(out[i] == 32 * i);
  check(hipModuleUnload(module));
  return verdict("modules");
}
