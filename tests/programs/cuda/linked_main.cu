// With linked_library.cu, a program for separate compilation (-rdc=true).
#include "../../../assets/workloads/portable.h"

extern __device__ int offset;
__device__ int fetch_strided(const int *from, int i);

__global__ void across_files(const int *in, int *out) { out[threadIdx.x] = fetch_strided(in, threadIdx.x) + offset; }

int main() {
  Buffer<int> in(256), out(32);
  for (int i = 0; i < 256; i++) in.host[i] = i;
  in.upload();
  across_files<<<1, 32>>>(in.device, out.device);
  out.expect("across_files", [](int i) { return 8 * i + 7; });
  std::puts("linked: ok");
}
