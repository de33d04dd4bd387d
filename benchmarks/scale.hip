// Programs that are large in one way each. The first argument picks one, and the others give its size.
#include <hip/hip_runtime.h>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

__global__ void fill(float *out) { out[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

__global__ void conflicts(float *out, int rounds, int stride) {
  __shared__ float tile[4096];
  for (int i = threadIdx.x; i < 4096; i += 256) tile[i] = i;
  __syncthreads();
  float sum = 0;
#pragma nounroll
  for (int i = 0; i < rounds; i++) sum += tile[(threadIdx.x * stride + i) & 4095];
  out[blockIdx.x * 256 + threadIdx.x] = sum;
}

float *floats(long count) {
  float *buffer;
  if (hipMalloc(&buffer, count * sizeof(float)) != hipSuccess) std::exit(1);
  return buffer;
}

void threads(int count, int launches) {
  float *buffer = floats(64);
  std::vector<std::thread> all;
  for (int i = 0; i < count; i++)
    all.emplace_back([=] {
      for (int j = 0; j < launches / count; j++) fill<<<1, 64, 0, hipStreamPerThread>>>(buffer);
      if (hipStreamSynchronize(hipStreamPerThread) != hipSuccess) std::exit(1);
    });
  for (auto &thread : all) thread.join();
}

int main(int, char **argv) {
  std::string mode = argv[1];
  int size = std::atoi(argv[2]);
  if (mode == "allocations")
    for (int i = 0; i < size; i++) fill<<<1, 64>>>(floats(1024));
  else if (mode == "threads") threads(size, std::atoi(argv[3]));
  else if (mode == "pages") fill<<<size / 256, 256>>>(floats(size));
  else if (mode == "conflicts") conflicts<<<16, 256>>>(floats(4096), size, 32);
  else return 2;
  return hipDeviceSynchronize();
}
