// Ways of using the CUDA runtime that the preload must survive. The argument names one. Needs sm_90.
#include "../../../assets/workloads/portable.h"
#include <cooperative_groups.h>
#include <map>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace cg = cooperative_groups;

void require(bool holds) {
  if (!holds) std::puts("wrong result"), std::exit(1);
}

__global__ void add(int *data, int amount) { data[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

__device__ int total = 5;
static __device__ int table[4] = {1, 2, 3, 4};
__constant__ int weights[32];
__managed__ int managed;

__device__ __noinline__ int sum_to(const int *data, int n) { return n ? data[n] + sum_to(data, n - 1) : 0; }

__global__ void use_variables(int *out) {
  static __device__ int launches;
  out[threadIdx.x] = weights[threadIdx.x] + weights[1] + table[threadIdx.x % 4] + sum_to(weights, 2) + managed;
  if (threadIdx.x == 0) printf("launch %d, sine %.3f\n", ++launches, sin(1e10 * total++));
}

__global__ void no_arguments() { total += 100; }

void variables() {
  Buffer<int> out(32);
  for (int round = 1; round <= 2; round++) {
    std::vector<int> host(32, round);
    check(cudaMemcpyToSymbol(weights, host.data(), sizeof weights));
    managed = 10 * round;
    use_variables<<<1, 32>>>(out.device);
    out.expect("use_variables", [&](int i) { return 14 * round + 1 + i % 4; });
  }
  no_arguments<<<1, 1>>>();
  int seen;
  check(cudaMemcpyFromSymbol(&seen, total, sizeof seen));
  require(seen == 107);
}

__global__ void many_registers(int *data) {
  int values[48];
  for (int k = 0; k < 48; k++) values[k] = ((volatile int *)data)[threadIdx.x + k * 1024];
  __syncthreads();
  for (int k = 0; k < 48; k++) ((volatile int *)data)[threadIdx.x + k * 1024] = values[47 - k] + 1;
}

__global__ void large_shared(int *data) {
  extern __shared__ int staged[];
  staged[threadIdx.x * 100] = threadIdx.x;
  __syncthreads();
  data[threadIdx.x] = staged[(threadIdx.x ^ 1) * 100];
}

__global__ void whole_grid(int *data) {
  __shared__ int staged[256];
  cg::grid_group grid = cg::this_grid();
  staged[threadIdx.x] = data[grid.thread_rank()] = 1;
  grid.sync();
  atomicAdd(&total, data[grid.size() - 1 - grid.thread_rank()] * staged[threadIdx.x ^ 1]);
}

__global__ void __cluster_dims__(2, 1, 1) in_cluster(int *data) {
  __shared__ int mine[32];
  mine[threadIdx.x] = blockIdx.x;
  cg::this_cluster().sync();
  data[blockIdx.x * 32 + threadIdx.x] = cg::this_cluster().map_shared_rank(mine, blockIdx.x % 2 ^ 1)[threadIdx.x];
  cg::this_cluster().sync();
}

void limits() {
  Buffer<int> data(48 * 1024), small(256), wide(1 << 20);
  data.upload();
  many_registers<<<1, 1024>>>(data.device);
  data.expect("many_registers", [](int) { return 1; });
  check(cudaFuncSetAttribute(large_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 102400));
  large_shared<<<1, 256, 102400>>>(small.device);
  small.expect("large_shared", [](int i) { return i ^ 1; });
  in_cluster<<<8, 32>>>(small.device);
  small.expect("in_cluster", [](int i) { return i / 32 ^ 1; });

  int per_sm, sms, seen;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, whole_grid, 256, 0));
  check(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  void *arguments[] = {&wide.device};
  check(cudaLaunchCooperativeKernel((void *)whole_grid, per_sm * sms, 256, arguments));
  check(cudaMemcpyFromSymbol(&seen, total, sizeof seen));
  require(seen == 5 + per_sm * sms * 256);

  add<<<1, 2000>>>(small.device, 1);
  require(cudaGetLastError() != cudaSuccess);
}

__device__ int twice(int x) { return 2 * x; }
__device__ int (*operation)(int) = twice;
__global__ void through_pointer(int *data) { data[threadIdx.x] = operation(threadIdx.x); }

void indirect() {
  Buffer<int> data(32);
  through_pointer<<<1, 32>>>(data.device);
  data.expect("through_pointer", [](int i) { return 2 * i; });
}

void threads() {
  std::vector<std::thread> all;
  for (int index = 0; index < 4; index++)
    all.emplace_back([index] {
      Buffer<int> data(1 << 16);
      data.upload();
      check(cudaDeviceSynchronize());
      cudaStream_t stream = index ? cudaStreamPerThread : 0;
      if (index == 1) check(cudaStreamCreate(&stream));
      for (int i = 0; i < 50; i++) add<<<256, 256, 0, stream>>>(data.device, 1);
      check(cudaStreamSynchronize(stream));
      data.expect("threads", [](int) { return 50; });
    });
  for (auto &thread : all) thread.join();
}

cudaGraph_t capture(cudaStream_t stream, int *data, int first, int second) {
  cudaGraph_t graph;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  add<<<1, 256, 0, stream>>>(data, first);
  add<<<1, 256, 0, stream>>>(data, second);
  check(cudaStreamEndCapture(stream, &graph));
  return graph;
}

void graphs() {
  Buffer<int> data(256);
  data.upload();
  cudaStream_t stream;
  check(cudaStreamCreate(&stream));
  cudaGraphExec_t executable;
  cudaGraph_t graph = capture(stream, data.device, 1, 2);
  check(cudaGraphInstantiate(&executable, graph));
  for (int i = 0; i < 10; i++) check(cudaGraphLaunch(executable, stream));

  cudaGraphNode_t root;
  size_t one = 1;
  check(cudaGraphGetRootNodes(graph, &root, &one));
  int amount = 1000;
  void *arguments[] = {&data.device, &amount};
  cudaKernelNodeParams changed = {(void *)add, 1, 256, 0, arguments};
  check(cudaGraphExecKernelNodeSetParams(executable, root, &changed));
  check(cudaGraphDestroy(graph));
  for (int i = 0; i < 2; i++) check(cudaGraphLaunch(executable, stream));

  cudaGraphExecUpdateResultInfo result;
  graph = capture(stream, data.device, 10000, 20000);
  check(cudaGraphExecUpdate(executable, graph, &result));
  check(cudaGraphDestroy(graph));
  for (int i = 0; i < 2; i++) check(cudaGraphLaunch(executable, stream));
  data.expect("graphs", [](int) { return 30 + 2004 + 60000; });
  check(cudaGraphExecDestroy(executable));
}

__global__ void double_pairs(int2 *data) { data[threadIdx.x].x *= 2, data[threadIdx.x].y *= 2; }

// The preload launches a copy of the graph, in which the node must be off too.
void disabled() {
  Buffer<int> data(256);
  data.upload();
  cudaStream_t stream;
  cudaGraph_t graph;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int amount : {1000, 1}) {
    add<<<1, 256, 0, stream>>>(data.device, amount);
    double_pairs<<<1, 128, 0, stream>>>((int2 *)data.device);
  }
  check(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable;
  cudaGraphNode_t root;
  size_t one = 1;
  check(cudaGraphInstantiate(&executable, graph));
  check(cudaGraphGetRootNodes(graph, &root, &one));
  check(cudaGraphNodeSetEnabled(executable, root, 0));
  for (int i = 0; i < 3; i++) check(cudaGraphLaunch(executable, stream));
  data.expect("disabled", [](int) { return 42; });
}

// A graph that allocates memory cannot be copied.
void allocating() {
  Buffer<int> data(256);
  data.upload();
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  void *spare;
  check(cudaStreamCreate(&stream));
  add<<<1, 256, 0, stream>>>(data.device, 1);
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  check(cudaMallocAsync(&spare, 256, stream));
  add<<<1, 256, 0, stream>>>(data.device, 1);
  double_pairs<<<1, 128, 0, stream>>>((int2 *)data.device);
  check(cudaFreeAsync(spare, stream));
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph));
  check(cudaGraphLaunch(executable, stream));
  data.expect("allocating", [](int) { return 4; });
}

// The same kernel is launched alone, in a graph, and in that graph's child.
void nested() {
  Buffer<int> data(256);
  data.upload();
  cudaStream_t stream;
  check(cudaStreamCreate(&stream));
  add<<<1, 256, 0, stream>>>(data.device, 1);
  cudaGraph_t graph = capture(stream, data.device, 10, 20);
  cudaGraphNode_t nodes[2], child;
  size_t count = 2;
  check(cudaGraphGetNodes(graph, nodes, &count));
  check(cudaGraphAddChildGraphNode(&child, graph, nodes, count, capture(stream, data.device, 100, 200)));
  cudaGraphExec_t executable;
  check(cudaGraphInstantiate(&executable, graph));
  check(cudaGraphLaunch(executable, stream));
  data.expect("nested", [](int) { return 331; });
}

// Gives up after about ten seconds.
__global__ void wait_for_flag(volatile int *flag) {
  for (int tries = 0; !flag[0] && tries < 10000; tries++) __nanosleep(1000000);
  flag[1] = flag[0];
}

__global__ void set_flag(int *flag) { *flag = 1; }

// More nodes than one finish kernel takes. Node N has N blocks.
void long_graph() {
  constexpr int NODES = 40, LAUNCHES = 3;
  Buffer<int> data(NODES * 256);
  data.upload();
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int blocks = 1; blocks <= NODES; blocks++) add<<<blocks, 256, 0, stream>>>(data.device, 1);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph));
  for (int i = 0; i < LAUNCHES; i++) check(cudaGraphLaunch(executable, stream));
  data.expect("long graph", [](int i) { return LAUNCHES * (NODES - i / 256); });
}

void waiting() {
  Buffer<int> flag(2);
  flag.upload();
  cudaFuncAttributes loaded;
  check(cudaFuncGetAttributes(&loaded, set_flag));
  cudaStream_t first, second;
  check(cudaStreamCreate(&first)), check(cudaStreamCreate(&second));
  wait_for_flag<<<1, 1, 0, first>>>(flag.device);
  set_flag<<<1, 1, 0, second>>>(flag.device);
  flag.expect("waiting", [](int) { return 1; });
}

void unsynchronized() {
  int *data;
  check(cudaMalloc(&data, 1 << 24));
  for (int i = 0; i < 3; i++) add<<<1 << 14, 256>>>(data, 1);
}

void reset() {
  for (int i = 0; i < 3; i++) unsynchronized(), check(cudaDeviceReset());
}

void forks() {
  unsynchronized();
  if (fork() == 0) _exit(system("true"));
  int status;
  require(wait(&status) > 0 && status == 0);
  unsynchronized();
}

void fault() {
  unsynchronized();
  add<<<1, 32>>>(nullptr, 1);
  require(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
}

__global__ void count_up(volatile int *data, int rounds) {
  for (int k = 0; k < rounds; k++) data[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

// 16384 wave accesses for each of $ROUNDS rounds.
void long_kernel() {
  Buffer<int> data(1 << 18);
  data.upload();
  int rounds = std::atoi(std::getenv("ROUNDS"));
  count_up<<<1024, 256>>>(data.device, rounds);
  std::puts("launched"), std::fflush(stdout);
  data.expect("count_up", [&](int) { return rounds; });
}

// Pauses before and after 1024 launches of 2^20 wave accesses, to say its process id and the device's free memory.
void soak() {
  Buffer<int> data(1 << 18);
  data.upload();
  for (int launches : {1, 1024}) {
    for (int i = 0; i < launches; i++) count_up<<<1024, 256>>>(data.device, 64), check(cudaDeviceSynchronize());
    size_t free_bytes, all_bytes;
    check(cudaMemGetInfo(&free_bytes, &all_bytes));
    std::printf("paused %d %zu\n", getpid(), free_bytes), std::fflush(stdout), std::getchar();
  }
  data.expect("count_up", [](int) { return 1025 * 64; });
}

int main(int, char **arguments) {
  std::map<std::string, void (*)()> all = {
      {"variables", variables}, {"limits", limits},   {"indirect", indirect},     {"threads", threads},
      {"graphs", graphs},       {"waiting", waiting}, {"exit", unsynchronized},   {"reset", reset},
      {"fork", forks},          {"fault", fault},     {"long", long_kernel},      {"soak", soak},
      {"nested", nested},       {"disabled", disabled}, {"allocating", allocating},
      {"long-graph", long_graph}};
  all.at(arguments[1])();
  std::puts("features: ok");
}
