// A kernel that works in place, follows a linked list through device, pinned and managed memory, and uses both kinds
// of variable. It is launched three times. FLAW makes the versions that a replay must tell from it.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <vector>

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
__constant__ float scales[4];
__device__ float bias = 1;
__device__ int launches;

__global__ void walk(float *values, const Node *head, int *indices, int count) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index == 0) launches += 1;
  if (index >= count) return;
  float sum = 0;
  for (const Node *node = head; node; node = node->next) sum += *node->weight;
  float value = values[index] * scales[index % 4] + sum;
  for (int step = 0; step < 8; step += STEP) value += STEP * *(volatile float *)&bias;
  if (FLAW == 2 && index == 777) value += 1;
  if (FLAW == 5) value = __uint_as_float(__float_as_uint(value) + 1);
  values[index] = value;
  // Every launch writes the same indices.
  if (FLAW != 3 || index != count - 1) indices[index] = 3 * index;
  if (FLAW == 4 && index == 0) indices[count] = 5;
  if (FLAW == 6 && index == 0) launches += 1;
  if (FLAW == 7) *(volatile int *)(long)count = 0;
  while (FLAW == 8 && *(volatile int *)&launches) {}
}

#define MUST(call) \
  if ((call) != hipSuccess) return puts(#call), 1

int main() {
  const int count = 1000;
  const float host_scales[] = {1, 2, 0.5, -1}, host_bias = 0.25, weights[] = {10, 200};
  std::vector<float> expected(count), found(count);
  for (int index = 0; index < count; index++) expected[index] = index;

  float *values, *device_weights, *bias_address;
  int *indices;
  Node *first, *pinned, *managed;
  MUST(hipMalloc(&values, sizeof(float) * count));
  MUST(hipMalloc(&indices, sizeof(int) * (count + 1)));
  MUST(hipMalloc(&device_weights, sizeof weights));
  MUST(hipMalloc(&first, sizeof(Node)));
  MUST(hipHostMalloc(&pinned, sizeof(Node)));
  MUST(hipMallocManaged(&managed, sizeof(Node)));
  MUST(hipGetSymbolAddress((void **)&bias_address, HIP_SYMBOL(bias)));
  Node head{pinned, device_weights};
  *pinned = {managed, device_weights + 1};
  *managed = {nullptr, bias_address};
  MUST(hipMemset(indices, 0, sizeof(int) * (count + 1)));
  MUST(hipMemcpy(first, &head, sizeof head, hipMemcpyHostToDevice));
  MUST(hipMemcpy(device_weights, weights, sizeof weights, hipMemcpyHostToDevice));
  MUST(hipMemcpy(values, expected.data(), sizeof(float) * count, hipMemcpyHostToDevice));
  MUST(hipMemcpyToSymbol(HIP_SYMBOL(scales), host_scales, sizeof host_scales));
  MUST(hipMemcpyToSymbol(HIP_SYMBOL(bias), &host_bias, sizeof host_bias));

  for (int launch = 0; launch < 3; launch++) {
    walk<<<(count + 63) / 64, 64>>>(values, first, indices, count);
    for (int index = 0; index < count; index++) expected[index] = expected[index] * host_scales[index % 4] + 212.25;
  }
  int launched = 0;
  MUST(hipMemcpy(found.data(), values, sizeof(float) * count, hipMemcpyDeviceToHost));
  MUST(hipMemcpyFromSymbol(&launched, HIP_SYMBOL(launches), sizeof launched));
  bool is_right = found == expected && launched == 3;
  puts(is_right ? "right" : "wrong");
  return !is_right;
}
