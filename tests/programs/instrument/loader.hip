// loader LIBRARY.so, or loader FILE.hsaco KERNEL...: runs one wave of each kernel, and prints the sum of its output.
#include <dlfcn.h>

#include "data.h"

int main(int count, char **arguments) {
  Buffer<int> in(N);
  std::iota(in.host.begin(), in.host.end(), 0);
  in.upload();
  auto run = [&](auto launch) {
    Zeros<int> out(N);
    launch(out.device);
    out.download();
    std::printf("%d\n", std::accumulate(out.host.begin(), out.host.end(), 0));
  };

  if (count == 2) {
    void *library = dlopen(arguments[1], RTLD_NOW);
    if (!library) return std::puts(dlerror()), 1;
    run([&](int *out) { ((void (*)(const int *, int *))dlsym(library, "launch"))(in.device, out); });
    return 0;
  }
  hipModule_t module;
  check(hipModuleLoad(&module, arguments[1]));
  for (int i = 2; i < count; i++)
    run([&](int *out) {
      hipFunction_t kernel;
      check(hipModuleGetFunction(&kernel, module, arguments[i]));
      void *parameters[] = {&in.device, &out};
      check(hipModuleLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, nullptr, parameters, nullptr));
    });
}
