// Transposes a small matrix and a larger one. Without padding, reading the tile's columns conflicts.
#include "portable.h"

#ifndef TILE
#define TILE 32
#endif
#ifndef PAD
#define PAD 0
#endif

__global__ void transpose(const float *in, float *out, int size) {
  __shared__ float tile[TILE * (TILE + 1)];
  int x = blockIdx.x * TILE, y = blockIdx.y * TILE;
  tile[threadIdx.y * (TILE + PAD) + threadIdx.x] = in[(y + threadIdx.y) * size + x + threadIdx.x];
  __syncthreads();
  out[(x + threadIdx.y) * size + y + threadIdx.x] = tile[threadIdx.x * (TILE + PAD) + threadIdx.y];
}

int main() {
  for (int size : {64, 512}) {
    Buffer<float> in(size * size), out(size * size);
    for (int index = 0; index < size * size; index++) in.host[index] = index;
    in.upload();
    transpose<<<dim3(size / TILE, size / TILE), dim3(TILE, TILE)>>>(in.device, out.device, size);
    out.download();
    if (out.host[1] != size) return 1;
  }
}
