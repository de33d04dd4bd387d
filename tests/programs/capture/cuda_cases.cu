// The kernels that cuda_cases.c launches, and a program that launches `walk` through the runtime. mock_card.c has each
// kernel again in C, and learns of FLAW from the variable that holds it.
#include <cuda.h>

#include <cstdio>

#include "walk.h"

#ifndef FLAW
#define FLAW 0
#endif

struct Node {
  Node *next;
  const float *weight;
};

#if FLAW
// It moves the other variables.
__device__ int padding[100] = {1};
#endif
__device__ int flaw = FLAW, step = STEP;
__constant__ float scales[4];
__device__ float bias = 1;
#ifdef UNMANAGED
__device__ int launches;
#else
__managed__ int launches;
#endif

// It works in place, follows a list through device, pinned and managed memory, and uses each kind of variable.
__global__ void walk(float *values, const Node *head, int count) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index == 0) launches += 1;
  if (index >= count) return;
  float sum = 0;
  for (const Node *node = head; node; node = node->next) sum += *node->weight;
  values[index] = values[index] * scales[index % 4] + sum + 8 / step * step * bias + (flaw == 2 && index == 777);
}

extern "C" __global__ void sweep(unsigned *words, size_t first, size_t count) {
  size_t index = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (index < count) words[first + index] = words[first + index] * 3 + 1;
}

extern "C" __global__ void copy(const unsigned *from, unsigned *to) {
#ifdef PRINTS
  if (!from) printf("nothing to copy\n");
#endif
  to[blockIdx.x * blockDim.x + threadIdx.x] = from[blockIdx.x * blockDim.x + threadIdx.x];
}

// Its input is known only to a tensor map, and its results show the launch's clusters and dynamic shared memory.
extern "C" __global__ void fetch(const __grid_constant__ CUtensorMap map, unsigned *out) {
  extern __shared__ __align__(128) unsigned tile[];
  __shared__ unsigned long long barrier;
  unsigned to = __cvta_generic_to_shared(tile), at = __cvta_generic_to_shared(&barrier), cluster, shared_bytes;
  if (threadIdx.x == 0)
    asm volatile(
        "{ .reg .pred done;\n"
        "mbarrier.init.shared::cta.b64 [%1], 1;\n"
        "fence.proxy.async;\n"
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%1], 256;\n"
        "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%2, {%3}], [%1];\n"
        "wait: mbarrier.try_wait.parity.shared::cta.b64 done, [%1], 0;\n"
        "@!done bra wait; }" ::"r"(to), "r"(at), "l"(&map), "r"(blockIdx.x * 64)
        : "memory");
  __syncthreads();
  asm("mov.u32 %0, %%cluster_nctarank; mov.u32 %1, %%dynamic_smem_size;" : "=r"(cluster), "=r"(shared_bytes));
  out[blockIdx.x * 64 + threadIdx.x] = tile[threadIdx.x] + cluster + shared_bytes;
}

int main() {
  const float host_scales[] = {1, 2, 0.5, -1};
  float *values;
  Node *head;
  cudaMallocManaged(&values, 4000);
  cudaMallocHost(&head, sizeof(Node));
  cudaMemcpyToSymbol(scales, host_scales, sizeof host_scales);
  *head = {};
  cudaGetSymbolAddress((void **)&head->weight, bias);
  for (int index = 0; index < 1000; index++) values[index] = index;
  for (int launch = 0; launch < 3; launch++) walk<<<16, 64>>>(values, head, 1000);
  bool is_right = cudaDeviceSynchronize() == cudaSuccess && launches == 3 && values[1] == 71;
  puts(is_right ? "right" : "wrong");
  return !is_right;
}
