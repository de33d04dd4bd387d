// Four kernels whose lines and conflicts say little about their time. Each sums 32 floats for each thread.
#include <hip/hip_runtime.h>

constexpr int THREADS = 4096;

// Every byte that is fetched is used: 512 KiB come from memory.
__global__ void rows(const volatile float *in, float *out) {
  int t = blockIdx.x * 256 + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < 32; k++) sum += in[t * 32 + k];
  out[t] = sum;
}

// One float of each line is used: 16 MiB come from memory.
__global__ void sparse(const volatile float *in, float *out) {
  int t = blockIdx.x * 256 + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < 32; k++) sum += in[(k * THREADS + t) * 32];
  out[t] = sum;
}

// 1 KiB of scratch for each lane, and many times more scratch than global traffic.
__global__ void spills(const float *in, float *out) {
  int t = blockIdx.x * 256 + threadIdx.x;
  volatile float own[256];
  float sum = in[t];
  for (int k = 0; k < 256; k++) own[k] = k;
  for (int k = 0; k < 256; k++) sum += own[(k + t) % 256];
  out[t] = sum;
}

// Every lane adds to one address.
__global__ void contended(const float *in, float *out) {
  int t = blockIdx.x * 256 + threadIdx.x;
  for (int k = 0; k < 32; k++) unsafeAtomicAdd(out + (in[k * THREADS + t] > 1), 1.f);
}

int main() {
  float *in, *out;
  if (hipMalloc(&in, THREADS * 4096) || hipMalloc(&out, THREADS * 4) || hipMemset(in, 0, THREADS * 4096)) return 1;
  for (auto kernel : {rows, sparse}) kernel<<<THREADS / 256, 256>>>(in, out);
  for (auto kernel : {spills, contended}) kernel<<<THREADS / 256, 256>>>(in, out);
  return hipDeviceSynchronize();
}
