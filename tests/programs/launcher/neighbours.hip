// Programs that share a process, or the GPU's memory, with more than their own code. The first argument picks one.
#include "portable.h"
#include <hip/hip_cooperative_groups.h>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

__global__ void fill(int *out) { out[threadIdx.x] = 1; }

struct Table { int values[64]; };
__constant__ int weights[64];

// Each line but the last reaches memory that the runtime owns.
__global__ void use_runtime(int *out, Table table, int past) {
  if (threadIdx.x == 0) printf("printed %d %s\n", 7, "words");
  out[threadIdx.x] = table.values[threadIdx.x] + weights[threadIdx.x];
  out[threadIdx.x] += ((volatile short *)__builtin_amdgcn_dispatch_ptr())[threadIdx.x % 8];
  for (int bytes : {64, 100000}) {
    volatile int *heap = threadIdx.x == 0 ? (int *)malloc(bytes) : nullptr;
    if (heap) heap[bytes / 4 - 1] = 2;
    free((int *)heap);
  }
  if (past && threadIdx.x == 0) out[0] = out[past];
}

// Apart from the kernel above, because HIP 6.3 overwrites the grid's barrier when it makes the heap.
__global__ void meet(int *out) {
  cooperative_groups::this_grid().sync();
  out[threadIdx.x] = 1;
}

void require(bool holds, const char *what) {
  if (holds) return;
  std::fprintf(stderr, "wrong: %s\n", what);
  std::exit(1);
}

void launch() {
  Buffer<int> data(64);
  data.upload();
  fill<<<1, 64>>>(data.device);
  data.expect("fill", [](int) { return 1; });
}

// It waits for every child that it has, and for the end of a pipe that is older than its first launch.
void reap() {
  int ends[2];
  char byte;
  require(pipe(ends) == 0, "a pipe");
  launch();
  if (fork() == 0) _exit(0);
  while (wait(nullptr) > 0) {}
  close(ends[1]);
  require(read(ends[0], &byte, 1) == 0, "the pipe's end");
}

void runtime_memory(int past) {
  Buffer<int> data(64);
  Table table{};
  use_runtime<<<2, 64>>>(data.device, table, past);
  void *arguments[] = {&data.device};
  check(hipLaunchCooperativeKernel((void *)meet, dim3(2), dim3(64), arguments, 0, nullptr));
  check(hipDeviceSynchronize());
}

int main(int, char **argv) {
  std::string mode = argv[1];
  if (mode == "launch") launch();
  else if (mode == "pause") launch(), sleep(2), launch();
  else if (mode == "reap") reap();
  else if (mode == "runtime-memory") runtime_memory(std::atoi(argv[2]));
  else return 2;
  std::puts("neighbours: ok");
  // At exit, Debian's ROCr 7 writes to stderr, which a test keeps full until it has read this line.
  std::fflush(stdout);
}
