// The situations in which a dispatch is captured. Its argument names one, and the kernel has the same name.
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_runtime.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define MUST(call) \
  if ((call) != hipSuccess) exit((puts(#call), 1))

#ifndef REACH
#define REACH 1
#endif

// 16 pages of a large allocation.
__global__ void sparse(unsigned *words) {
  unsigned *word = words + (size_t(blockIdx.x) << 24) + threadIdx.x;
  *word = *word * 2654435761u + threadIdx.x + word[(REACH - 1) * 1024] * (REACH > 1);
}

__global__ void faults(const int *from, int *const *to) {
#ifdef MENDED
  if (to[threadIdx.x])
#endif
    *to[threadIdx.x] = from[threadIdx.x];
}

__global__ void prints(int *out) {
  if (threadIdx.x == 0) printf("from workgroup %d\n", blockIdx.x);
  out[blockIdx.x * 64 + threadIdx.x] = threadIdx.x;
}

__global__ void cooperates(int *cells, int *sums) {
  cells[blockIdx.x] = blockIdx.x + 1;
  cooperative_groups::this_grid().sync();
  sums[blockIdx.x] = cells[(blockIdx.x + 1) % gridDim.x];
}

// Dynamic LDS, a stack, a pointer to a function, and memory that was mapped through a pool.
#ifdef MENDED
__device__ int padding[2000] = {1};
#endif
__device__ int twice(int value) { return 2 * value; }
__device__ int (*volatile chosen)(int);
__global__ void chooses() { chosen = twice; }
__global__ void pooled(int *out) {
  extern __shared__ int tile[];
  volatile int own[64];
  own[out[threadIdx.x] % 64] = threadIdx.x;
  tile[threadIdx.x] = own[out[threadIdx.x] % 64];
  __syncthreads();
  out[threadIdx.x] = chosen(tile[63 - threadIdx.x]);
}

__global__ void forked(int *out) { out[threadIdx.x] += 1; }

__global__ void disguises(size_t address) { *(int *)~address += 1; }

// It is launched twice, so the second launch changes nothing.
__global__ void repeats(const float *in, float *rounded, float *out) {
  rounded[threadIdx.x] = floorf(rounded[threadIdx.x]);
  if (threadIdx.x < 65 - REACH) out[threadIdx.x] = 2 * in[threadIdx.x] + 1;
}

__global__ void cramped(int *out) { *out += 1; }

template <class T> T *allocate(size_t count) {
  T *pointer;
  MUST(hipMalloc(&pointer, count * sizeof(T)));
  return pointer;
}

int main(int, char **words) {
  std::string name = words[1];
  int status = 0;
  if (name == "forked" && fork() != 0) return wait(&status), status != 0;

  int *cells = allocate<int>(128), *sums = allocate<int>(128);
  MUST(hipMemset(cells, 1, 128 * sizeof(int)));
  if (name == "sparse") {
    unsigned *words = allocate<unsigned>(1 << 28);
    // Numbers that do not compress, around the pages that are touched.
    std::vector<unsigned> noise(1 << 17);
    for (size_t part = 0; part < 16; part++) {
      for (unsigned &word : noise) word = rand() * 3u;
      MUST(hipMemcpy(words + (part << 24), noise.data(), noise.size() * 4, hipMemcpyHostToDevice));
    }
    sparse<<<16, 1024>>>(words);
  } else if (name == "faults") {
    int **targets = allocate<int *>(2), *host_targets[] = {sums, nullptr};
    MUST(hipMemcpy(targets, host_targets, sizeof host_targets, hipMemcpyHostToDevice));
    faults<<<1, 2>>>(cells, targets);
  } else if (name == "prints") {
    prints<<<2, 64>>>(cells);
  } else if (name == "cooperates") {
    void *arguments[] = {&cells, &sums};
    MUST(hipLaunchCooperativeKernel((void *)cooperates, 4, 64, arguments, 0, nullptr));
  } else if (name == "pooled") {
    MUST(hipMallocAsync((void **)&cells, 64 * sizeof(int), nullptr));
    MUST(hipMemset(cells, 1, 64 * sizeof(int)));
    chooses<<<1, 1>>>();
    pooled<<<1, 64, 64 * sizeof(int)>>>(cells);
  } else if (name == "forked") {
    forked<<<1, 64>>>(cells);
  } else if (name == "disguises") {
    disguises<<<1, 1>>>(~size_t(cells));
  } else if (name == "repeats") {
    for (int launch = 0; launch < 2; launch++) repeats<<<1, 64>>>((float *)cells, (float *)cells + 64, (float *)sums);
  } else if (name == "cramped") {
    rlimit limit{100, 100};
    MUST(hipDeviceSynchronize());
    setrlimit(RLIMIT_FSIZE, &limit);
    cramped<<<1, 1>>>(cells);
    MUST(hipMemcpy(&status, cells, sizeof status, hipMemcpyDeviceToHost));
    printf("%x\n", status);
  }
  MUST(hipDeviceSynchronize());
}
