// A PyTorch extension without PyTorch's headers, which would take a minute to compile.
__global__ void doubled(const float *source, float *out) {
  int i = blockIdx.x * 256 + threadIdx.x;
  out[i] = 2 * source[16 * i];
}

extern "C" void launch(const float *source, float *out, int count) { doubled<<<count / 256, 256>>>(source, out); }
