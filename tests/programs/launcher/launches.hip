// Ways of launching kernels that a tool must not disturb. The first argument picks one; each checks its own results.
#include "portable.h"
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_ext.h>
#include <deque>
#include <string>
#include <sys/mman.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

__global__ void first(int *out) { out[threadIdx.x] += 1; }
__global__ void second(int *out) { out[threadIdx.x] *= 3; }

__global__ void transpose16(const float *in, float *out, int size) {
  __shared__ float tile[16][16];
  tile[threadIdx.y][threadIdx.x] = in[(blockIdx.y * 16 + threadIdx.y) * size + blockIdx.x * 16 + threadIdx.x];
  __syncthreads();
  out[(blockIdx.x * 16 + threadIdx.y) * size + blockIdx.y * 16 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void reverse_in_dynamic_lds(int *data, char odd_size) {
  extern __shared__ int slots[];
  __shared__ int fixed[64];
  fixed[threadIdx.x % 64] = odd_size;
  slots[threadIdx.x * 8] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = slots[(blockDim.x - 1 - threadIdx.x) * 8] + fixed[(threadIdx.x + 1) % 64] * gridDim.y;
}

__device__ __noinline__ int sum_down(const int *data, int count) {
  volatile int frame[4] = {count};
  return count == 0 ? 0 : sum_down(data, count - 1) + data[count - 1] + frame[0] - count;
}
__global__ void recurse(const int *in, int *out) { out[threadIdx.x] = sum_down(in, threadIdx.x % 8); }

__device__ int marks[64];
__global__ void no_arguments() { marks[threadIdx.x] = threadIdx.x; }
__global__ __launch_bounds__(64) void bounded(int *out) { out[threadIdx.x] = marks[63 - threadIdx.x]; }
__global__ void widest(int *out) { out[threadIdx.x] = blockDim.x; }

__global__ void number_workgroups(int *out) {
  out[(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x] = 1;
}

// The result depends on the order of the launches.
__global__ void step(unsigned *state, unsigned by) { *state = *state * 31 + by; }

// Ends only if its partner runs at the same time.
__global__ void meet(int *mine, int *theirs) {
  __hip_atomic_store(mine, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM);
  while (!__hip_atomic_load(theirs, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM)) __builtin_amdgcn_s_sleep(127);
}

__global__ void rotate_workgroups(int *data) {
  int next = data[(blockIdx.x + 1) % gridDim.x];
  cooperative_groups::this_grid().sync();
  data[blockIdx.x] = next;
}

__global__ void far_down(int *out);

void require(bool holds, const char *what) {
  if (holds) return;
  std::fprintf(stderr, "%s is wrong\n", what);
  std::exit(1);
}

void repeat(int times) {
  Buffer<int> data(64);
  data.upload();
  for (int i = 0; i < times; i++) first<<<1, 64>>>(data.device);
  data.expect("first", [&](int) { return times; });
}

void unsynchronised() {
  int *data;
  check(hipMalloc(&data, 256));
  first<<<1, 64>>>(data);
  second<<<1, 64>>>(data);
  second<<<1, 64>>>(data);
}

void transpose() {
  constexpr int SIZE = 1024;
  Buffer<float> in(SIZE * SIZE), out(SIZE * SIZE);
  for (int i = 0; i < SIZE * SIZE; i++) in.host[i] = float(i);
  in.upload();
  transpose16<<<dim3(SIZE / 16, SIZE / 16), dim3(16, 16)>>>(in.device, out.device, SIZE);
  out.expect("transpose16", [](int i) { return i % SIZE * SIZE + i / SIZE; });
}

void shapes() {
  Buffer<int> data(1024), narrow(64);
  for (int i = 0; i < 1024; i++) data.host[i] = i;
  data.upload();
  recurse<<<1, 64>>>(data.device, narrow.device);
  narrow.expect("recurse", [](int i) { return i % 8 * (i % 8 - 1) / 2; });
  reverse_in_dynamic_lds<<<1, 1024, 1024 * 32>>>(data.device, 5);
  data.expect("reverse_in_dynamic_lds", [](int i) { return 1023 - i + 5; });
  no_arguments<<<1, 64>>>();
  bounded<<<1, 64>>>(narrow.device);
  narrow.expect("bounded", [](int i) { return 63 - i; });
  widest<<<1, 1024>>>(data.device);
  data.expect("widest", [](int) { return 1024; });

  // These events take their times from the kernel's own completion signal.
  hipEvent_t start, stop;
  float milliseconds = 0;
  check(hipEventCreate(&start)), check(hipEventCreate(&stop));
  hipExtLaunchKernelGGL(far_down, dim3(1), dim3(64), 0, nullptr, start, stop, 0, narrow.device);
  check(hipEventSynchronize(stop)), check(hipEventElapsedTime(&milliseconds, start, stop));
  require(milliseconds > 0, "the time between a kernel's events");
  narrow.expect("far_down", [](int) { return 70000; });
}

void grid(dim3 size) {
  Buffer<int> out(size.x * size.y * size.z);
  number_workgroups<<<size, 1>>>(out.device);
  out.expect("number_workgroups", [](int) { return 1; });
}

void odd_shape(int times) {
  Buffer<int> out(3);
  for (int i = 0; i < times; i++) number_workgroups<<<3, 7>>>(out.device);
  out.expect("number_workgroups", [](int) { return 1; });
}

// A chain of steps, captured as a graph.
struct Chain {
  unsigned nodes;
  Buffer<unsigned> state{1};
  hipStream_t stream;
  hipGraphExec_t ready;

  explicit Chain(unsigned nodes) : nodes(nodes) {
    state.upload();
    hipGraph_t graph;
    check(hipStreamCreate(&stream)), check(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal));
    for (unsigned by = 0; by < nodes; by++) step<<<1, 1, 0, stream>>>(state.device, by);
    check(hipStreamEndCapture(stream, &graph)), check(hipGraphInstantiate(&ready, graph, nullptr, nullptr, 0));
  }

  void replay(int times) {
    unsigned expected = 0;
    for (int time = 0; time < times; time++) {
      check(hipGraphLaunch(ready, stream));
      for (unsigned by = 0; by < nodes; by++) expected = expected * 31 + by;
    }
    check(hipStreamSynchronize(stream));
    state.expect("step", [&](int) { return expected; });
  }
};

void graph(int replays) { Chain(256).replay(replays); }

// With one hardware queue for all, each thread's graph piles up behind those of the others. One thread captures them
// all: HIP 7.2 loses nodes of graphs that are built at the same time, and a copy would break another thread's capture.
void graphs_in_threads(int threads, int replays) {
  std::deque<Chain> chains;
  for (int i = 0; i < threads; i++) chains.emplace_back(250);
  std::vector<std::thread> others;
  for (auto &chain : chains) others.emplace_back(&Chain::replay, &chain, replays);
  for (auto &other : others) other.join();
}

void cooperative() {
  Buffer<int> data(4);
  data.host = {0, 1, 2, 3};
  data.upload();
  void *arguments[] = {&data.device};
  check(hipLaunchCooperativeKernel((void *)rotate_workgroups, dim3(4), dim3(1), arguments, 0, nullptr));
  data.expect("rotate_workgroups", [](int i) { return (i + 1) % 4; });
}

void two_gpus() {
  auto use = [](int device) { check(hipSetDevice(device)), repeat(20); };
  std::thread other(use, 1);
  use(0);
  other.join();
}

int *shared_flags() { return (int *)mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0); }

void two_streams() {
  int *flags = shared_flags();
  hipStream_t streams[2];
  check(hipHostRegister(flags, 4096, hipHostRegisterDefault));
  for (auto &stream : streams) check(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  for (int side : {0, 1}) meet<<<1, 1, 0, streams[side]>>>(flags + side, flags + 1 - side);
  check(hipDeviceSynchronize());
}

// The first kernel ends only after the host has queued all the others behind it.
void behind_the_host(int launches) {
  int *flags = shared_flags();
  Buffer<unsigned> state(1);
  state.upload();
  check(hipHostRegister(flags, 4096, hipHostRegisterDefault));
  step<<<1, 1>>>(state.device, 0);
  meet<<<1, 1>>>(flags, flags + 1);
  unsigned expected = 0;
  for (int by = 0; by < launches; by++) step<<<1, 1>>>(state.device, by), expected = expected * 31 + by;
  __atomic_store_n(flags + 1, 1, __ATOMIC_RELEASE);
  state.expect("step", [&](int) { return expected; });
}

void two_processes() {
  int *flags = shared_flags(), side = fork() == 0, status = 0;
  check(hipHostRegister(flags, 4096, hipHostRegisterDefault));
  meet<<<1, 1>>>(flags + side, flags + 1 - side);
  check(hipDeviceSynchronize());
  if (side == 1) std::exit(0);
  require(wait(&status) > 0 && status == 0, "the child's status");
}

// Each file has a kernel called `fill` that writes its own number.
void modules(int count, char **files) {
  Buffer<int> out(2048);
  for (int number = 1; number <= count; number++) {
    hipModule_t module;
    hipFunction_t fill;
    void *arguments[] = {&out.device};
    check(hipModuleLoad(&module, files[number - 1])), check(hipModuleGetFunction(&fill, module, "fill"));
    check(hipModuleLaunchKernel(fill, 1, 1, 1, 64, 1, 1, 0, nullptr, arguments, nullptr));
    out.expect("fill", [&](int) { return number; }, 2048);
    check(hipModuleUnload(module));
  }
}

int main(int argc, char **argv) {
  std::string mode = argv[1];
  auto number = [&](int index) { return std::atoi(argv[index]); };
  if (mode == "repeat") repeat(number(2));
  else if (mode == "unsynchronised") unsynchronised();
  else if (mode == "transpose") transpose();
  else if (mode == "shapes") shapes();
  else if (mode == "grid") grid(dim3(number(2), number(3), number(4)));
  else if (mode == "odd-shape") odd_shape(number(2));
  else if (mode == "graph") graph(number(2));
  else if (mode == "graphs-in-threads") graphs_in_threads(number(2), number(3));
  else if (mode == "behind-the-host") behind_the_host(number(2));
  else if (mode == "cooperative") cooperative();
  else if (mode == "two-gpus") two_gpus();
  else if (mode == "two-streams") two_streams();
  else if (mode == "two-processes") two_processes();
  else if (mode == "modules") modules(argc - 2, argv + 2);
  else return 2;
  std::puts("launches: ok");
}

#line 70000
__global__ void far_down(int *out) { out[threadIdx.x] = __LINE__; }
