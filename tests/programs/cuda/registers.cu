// Kernels that tell ptxas what to do with their registers. Build them for sm_90a.

__global__ void __launch_bounds__(1024) spills_to_shared(const int *in, int *out) {
  asm volatile(".pragma \"enable_smem_spilling\";");
  int values[70], all = 0;
#pragma unroll
  for (int i = 0; i < 70; i++) all ^= values[i] = in[i * 1024 + threadIdx.x];
#pragma unroll
  for (int i = 0; i < 70; i++) out[i * 1024 + threadIdx.x] = values[i] + all;
}

__global__ void __launch_bounds__(384, 1) hands_registers_over(const int *in, int *out) {
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
    out[threadIdx.x] = in[threadIdx.x];
  }
}
