__global__ void transpose(const float *in, float *out) {
  int x = blockIdx.x * TILE + threadIdx.x;
  int y = blockIdx.y * TILE + threadIdx.y;
  out[x * DIM + y] = in[y * DIM + x];
}
