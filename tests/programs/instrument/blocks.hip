// Blocks whose counts and lanes are known: two workgroups of two waves.
#include "data.h"

__device__ __noinline__ unsigned stir(unsigned value, int rounds) {
#pragma nounroll
  for (int round = 0; round < rounds; round++)
    value = value * value + 12345; // the callee's loop
  return value;
}

__global__ void branches(const unsigned *in, unsigned *out, int rounds) {
  unsigned value = in[thread()];
  if (threadIdx.x % 4 == 0)
    value = stir(value, rounds) ^ in[thread() + 1]; // a quarter of the lanes
  out[thread()] = value;
}

int main(int, char **arguments) {
  int rounds = std::atoi(arguments[1]);
  Random<unsigned> in(257);
  Buffer<unsigned> out(256);
  branches<<<2, 128>>>(in.device, out.device, rounds);
  out.expect("branches", [&](int i) {
    unsigned value = in[i];
    for (int round = 0; round < rounds; round++) value = value * value + 12345;
    return i % 4 ? in[i] : value ^ in[i + 1];
  });
  std::puts("blocks: ok");
}
