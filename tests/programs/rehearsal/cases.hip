// Kernels that are launched once, and whose results show it if they run twice. The argument names one.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#define MUST(call) \
  if ((call) != hipSuccess) exit((puts(#call), 1))

struct Node {
  Node *next;
  int *cell;
};

__device__ int launches;

__global__ void walks(const Node *node) {
  for (; node; node = node->next) atomicAdd(node->cell, 1);
  if (threadIdx.x == 0) launches += 1;
}

__global__ void prints(int *cell) {
  if (atomicAdd(cell, 1) == 0) printf("from the kernel\n");
}

// Nothing shows that it uses the host's memory.
__global__ void waits(int *cell, size_t disguised_flag) {
  while (!__atomic_load_n((int *)~disguised_flag, __ATOMIC_ACQUIRE)) __builtin_amdgcn_s_sleep(100);
  atomicAdd(cell, 1);
}

template <class T> T *uploaded(T value) {
  T *pointer;
  MUST(hipMalloc(&pointer, sizeof value));
  MUST(hipMemcpy(pointer, &value, sizeof value, hipMemcpyHostToDevice));
  return pointer;
}

int main(int, char **words) {
  std::string name = words[1];
  int *cell = uploaded(0), *pinned, sum, count = 1;
  MUST(hipHostMalloc(&pinned, sizeof(int)));
  *pinned = 0;
  if (name == "prints") {
    prints<<<1, 64>>>(cell);
  } else if (name == "waits") {
    waits<<<1, 64>>>(cell, ~size_t(pinned));
    __atomic_store_n(pinned, 1, __ATOMIC_RELEASE);
  } else {
    int *other = name == "pinned" ? pinned : uploaded(0);
    walks<<<1, 64>>>(uploaded(Node{uploaded(Node{nullptr, cell}), other}));
    MUST(hipMemcpyFromSymbol(&count, launches, sizeof count));
  }
  MUST(hipMemcpy(&sum, cell, sizeof sum, hipMemcpyDeviceToHost));
  printf("%d %d\n", sum, count);
}
