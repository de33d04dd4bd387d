// The runtime's services over the software GPU's driver. The argument names what to try.
#include <hip/hip_runtime.h>

#include <hip/hip_cooperative_groups.h>
#include <hsa/hsa.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>
#include <map>
#include <numeric>
#include <set>

#include "check.h"

__device__ int variable[4] = {1, 2, 3, 4};
__constant__ int constant;

__global__ void add(int *cells, int amount) { cells[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

template <typename T> std::vector<T> fetched(const T *device, size_t count) {
  std::vector<T> host(count);
  check(hipMemcpy(host.data(), device, count * sizeof(T), hipMemcpyDefault));
  return host;
}

bool all_are(const int *device, size_t count, int value) { return fetched(device, count) == std::vector<int>(count, value); }

int *zeroed(size_t count) {
  int *cells;
  check(hipMalloc(&cells, 4 * count)), check(hipMemset(cells, 0, 4 * count));
  return cells;
}

void memory() {
  std::vector<u8> bytes(5 << 20);
  for (u8 &byte : bytes) byte = random_bits();
  u8 *first = (u8 *)zeroed(2 << 20), *second = (u8 *)zeroed(2 << 20);
  for (size_t size : {1, 63, 4097, 70001, 5 << 20}) {
    check(hipMemcpy(first + 1, bytes.data(), size, hipMemcpyHostToDevice)), check(hipMemcpy(second + 2, first + 1, size, hipMemcpyDeviceToDevice));
    EXPECT(fetched(second + 2, size) == std::vector<u8>(bytes.begin(), bytes.begin() + size));
  }
  check(hipMemset(first + 3, 9, 1001));
  auto filled = fetched(first, 1005);
  EXPECT(std::count(&filled[3], &filled[1004], 9) == 1001 && filled[2] == bytes[1] && filled[1004] == bytes[1003]);
  check(hipMemcpy2D(second, 64, bytes.data(), 100, 37, 20, hipMemcpyHostToDevice));
  for (int row = 0; row < 20; row++) EXPECT(std::memcmp(fetched(second + 64 * row, 37).data(), &bytes[100 * row], 37) == 0);

  std::vector<int> registered(256);
  int *managed, *mapped, *pooled;
  check(hipMallocManaged(&managed, 1024)), std::fill_n(managed, 256, 0), check(hipMemPrefetchAsync(managed, 1024, 0));
  check(hipHostRegister(registered.data(), 1024, 0)), check(hipHostGetDevicePointer((void **)&mapped, registered.data(), 0));
  check(hipMallocAsync(&pooled, 1024, 0)), check(hipMemsetAsync(pooled, 0, 1024));
  for (int *cells : {managed, mapped, pooled, shared<int>(256)}) add<<<2, 128>>>(cells, 5), EXPECT(all_are(cells, 256, 5));
  EXPECT(managed[255] == 5 && registered[255] == 5);
  check(hipFreeAsync(pooled, 0)), check(hipHostUnregister(registered.data())), check(hipFree(managed));

  int ten = 10, values[4];
  check(hipMemcpyToSymbol(constant, &ten, 4));
  run(1, 4, [] __device__(int i) { variable[i] *= constant; });
  check(hipMemcpyFromSymbol(values, variable, 16));
  EXPECT(values[0] == 10 && values[3] == 40);

  size_t available, total;
  void *too_much;
  check(hipMemGetInfo(&available, &total));
  EXPECT(available < total && hipMalloc(&too_much, total) == hipErrorOutOfMemory);
}

void streams() {
  hipStream_t first, second;
  hipEvent_t start, end;
  check(hipStreamCreate(&first)), check(hipStreamCreate(&second)), check(hipEventCreate(&start)), check(hipEventCreate(&end));
  int *cells = zeroed(1 << 16);
  bool called = false;
  check(hipEventRecord(start, first));
  add<<<256, 256, 0, first>>>(cells, 3);
  check(hipEventRecord(end, first)), check(hipStreamWaitEvent(second, end, 0));
  each_thread<<<256, 256, 0, second>>>([=] __device__(int i) { cells[i] *= 2; });
  check(hipStreamAddCallback(second, [](hipStream_t, hipError_t, void *flag) { *(bool *)flag = true; }, &called, 0));
  check(hipStreamSynchronize(second));
  float milliseconds;
  check(hipEventElapsedTime(&milliseconds, start, end));
  EXPECT(called && all_are(cells, 1 << 16, 6) && milliseconds > 0);

  hipGraph_t graph;
  hipGraphExec_t replay;
  check(hipStreamBeginCapture(first, hipStreamCaptureModeGlobal));
  for (int i = 1; i <= 20; i++) add<<<1, 64, 0, first>>>(cells, i);
  check(hipStreamEndCapture(first, &graph)), check(hipGraphInstantiate(&replay, graph, nullptr, nullptr, 0));
  for (int i = 0; i < 10; i++) check(hipGraphLaunch(replay, first));
  EXPECT(all_are(cells, 64, 6 + 10 * 210));
}

// Waits for each of its turns without sleeping, so only preemption lets the other side run.
__global__ void take_turns(int *turn, int first) {
  for (int mine = first; mine < 20; mine += 2) {
    while (__atomic_load_n(turn, __ATOMIC_ACQUIRE) != mine) {}
    __atomic_store_n(turn, mine + 1, __ATOMIC_RELEASE);
  }
}

__global__ void rotate_across_grid(int *cells) {
  auto grid = cooperative_groups::this_grid();
  for (int round = 0; round < 3; round++) {
    int next = cells[(grid.thread_rank() + blockDim.x) % grid.size()];
    grid.sync(), cells[grid.thread_rank()] = next, grid.sync();
  }
}

void waiting() {
  hipStream_t streams[2];
  int *turn = shared<int>(1);
  for (hipStream_t &stream : streams) check(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  for (int side : {1, 0}) take_turns<<<1, 1, 0, streams[side]>>>(turn, side);
  finish(), EXPECT(*turn == 20);

  // The first wave of a workgroup waits for its last.
  int *countdown = shared<int>(1);
  int size = wave_size(), waves = 1024 / size;
  run(1, 1024, [=] __device__(int i) {
    while (__atomic_load_n(countdown, __ATOMIC_ACQUIRE) != waves - 1 - i / size) {}
    __atomic_store_n(countdown, waves - i / size, __ATOMIC_RELEASE);
  });
  EXPECT(*countdown == waves);

  // Each workgroup waits for the one before it, as in a single-pass scan, in a grid far too large to be resident.
  int *done = shared<int>(1);
  run(3000, 1, [=] __device__(int i) {
    while (__atomic_load_n(done, __ATOMIC_ACQUIRE) != i) {}
    __atomic_store_n(done, i + 1, __ATOMIC_RELEASE);
  });
  EXPECT(*done == 3000);

  int per_unit, units;
  check(hipOccupancyMaxActiveBlocksPerMultiprocessor(&per_unit, rotate_across_grid, 128, 0));
  check(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, 0));
  int threads = per_unit * units * 128, *cells = shared<int>(threads);
  std::iota(cells, cells + threads, 0);
  void *arguments[] = {&cells};
  check(hipLaunchCooperativeKernel(rotate_across_grid, per_unit * units, 128, arguments, 0, 0)), finish();
  for (int i = 0; i < threads && EXPECT(cells[i] == (i + 3 * 128) % threads);) i++;
}

#ifdef __GFX9__
#define READ_CLOCK(pair) "s_memtime " pair "\n"
#else
#define READ_CLOCK(pair) "s_sendmsg_rtn_b64 " pair ", sendmsg(MSG_RTN_GET_REALTIME)\n"
#endif
// Two instructions on every GPU.
#ifdef __GFX12__
#define BARRIER "s_barrier_signal -1\n s_barrier_wait -1\n"
#else
#define BARRIER "s_barrier\n s_nop 0\n"
#endif

// HIP's __smid reads the register that gfx9 has for this on gfx12 too.
__device__ u32 unit_of_wave() {
#ifdef __GFX12__
  return __builtin_amdgcn_s_getreg(GETREG_IMMED(3, 10, 23));
#else
  return __smid();
#endif
}

void clocks() {
  struct Sample { u64 start, ticks, unit; } *samples = shared<Sample>(128);
  for (Sample *dispatch : {samples, samples + 64})
    run(64, 256, [=] __device__(int i) {
      u64 start, end;
      asm volatile(READ_CLOCK("%0") BARRIER "s_sleep 1\n" READ_CLOCK("%1") "s_waitcnt lgkmcnt(0)" : "=&s"(start), "=&s"(end));
      dispatch[i / 256] = {start, end - start, unit_of_wave()};
    });
  std::set<u64> units;
  for (int i = 0; i < 64; i++) units.insert(samples[i].unit), EXPECT(samples[i].ticks == 4 && samples[64].start > samples[i].start);
  EXPECT(units.size() == 8 && samples[63].start > samples[0].start);
}

void several_gpus() {
  int count, *cells[3];
  check(hipGetDeviceCount(&count));
  EXPECT(count == 3);
  for (int gpu = 0; gpu < 3; gpu++) check(hipSetDevice(gpu)), add<<<1, 64>>>(cells[gpu] = zeroed(64), gpu + 1), finish();
  check(hipMemcpyPeer(cells[1], 1, cells[0], 0, 256)), check(hipDeviceEnablePeerAccess(1, 0));
  add<<<1, 64>>>(cells[1], 10), finish();
  EXPECT(all_are(cells[0], 64, 1) && all_are(cells[1], 64, 11) && all_are(cells[2], 64, 3));
}

bool succeeds(pid_t child) {
  int status;
  return waitpid(child, &status, 0) == child && status == 0;
}

// Two processes take turns, and then one that has used the GPU forks and runs this program again.
void processes(char *program) {
  for (int round = 0; round < 2; round++) EXPECT(hsa_init() == HSA_STATUS_SUCCESS && hsa_shut_down() == HSA_STATUS_SUCCESS);
  int *turn = (int *)mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pid_t child = fork();
  check(hipHostRegister(turn, 4096, 0));
  take_turns<<<1, 1>>>(turn, child == 0), finish();
  if (child == 0) _exit(0);
  EXPECT(succeeds(child) && *turn == 20);
  if ((child = fork()) == 0) _exit(execl(program, program, "clocks", nullptr));
  EXPECT(succeeds(child));
  clocks();
}

// Counts wake-ups, which unlike time do not depend on the machine's load.
void idle() {
  add<<<1, 64>>>(zeroed(64), 1), finish(), usleep(200000);
  rusage before, after;
  getrusage(RUSAGE_SELF, &before), usleep(500000), getrusage(RUSAGE_SELF, &after);
  long wake_ups = after.ru_nvcsw - before.ru_nvcsw;
  EXPECT(wake_ups > 5 && wake_ups < 100);
}

__global__ void unknown_instruction() { asm volatile("s_nop 0\n .long 0xbfff0000"); }
__global__ void failed_assertion(int value) { assert(value == 1); }

int main(int, char **arguments) {
  std::string name = arguments[1];
  std::map<std::string, void (*)()> cases = {{"memory", memory}, {"streams", streams}, {"waiting", waiting}, {"clocks", clocks}, {"gpus", several_gpus}, {"idle", idle}};
  std::vector<int> unpinned(1 << 20);
  if (name == "processes") processes(arguments[0]);
  else if (name == "null") add<<<1, 64>>>(nullptr, 1), finish();
  else if (name == "unpinned") add<<<1, 64>>>(unpinned.data(), 1), finish();
  else if (name == "unknown") unknown_instruction<<<1, 1>>>(), finish();
  else if (name == "assert") failed_assertion<<<1, 1>>>(2), finish();
  else cases.at(name)();
  return verdict(name.c_str());
}
