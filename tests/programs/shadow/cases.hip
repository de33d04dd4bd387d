// Kernels that a shadow run must leave unharmed, or give up on. `cases NAME` prints "NAME: ok" if its results are right.
#include <map>

#include "../emulator/check.h"

constexpr int COUNT = 64 * 256;
__device__ u32 launches;
__constant__ u32 STEP = 3;

// Each of its effects would show if it happened twice.
__global__ void accumulate(u32 *values, u32 *total, u32 *pinned) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  values[i] += STEP, pinned[i] += 1;
  atomicAdd(total, 1);
  if (i == 0) launches += 1;
}

void effects() {
  Buffer<u32> values(COUNT), total(1);
  u32 *pinned = shared<u32>(COUNT), seen = 0;
  values.upload(), total.upload();
  for (int workgroups : {64, 64, 32}) accumulate<<<workgroups, 256>>>(values.device, total.device, pinned);
  values.expect("values", [](int i) { return i < COUNT / 2 ? 9 : 6; });
  total.expect("total", [](int) { return COUNT * 5 / 2; });
  check(hipMemcpyFromSymbol(&seen, HIP_SYMBOL(launches), sizeof seen));
  EXPECT(seen == 3 && pinned[0] == 3 && pinned[COUNT - 1] == 2);
}

__global__ void add_one(u32 *values) { values[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

// Every kind of memory, and launches from a graph between two events.
void memories() {
  u32 *managed, *pooled, *mapped;
  std::vector<u32> registered(COUNT), copy(COUNT);
  hipStream_t stream;
  check(hipStreamCreate(&stream));
  check(hipMallocManaged(&managed, COUNT * 4));
  std::memset(managed, 0, COUNT * 4);
  check(hipMallocAsync((void **)&pooled, COUNT * 4, stream));
  check(hipMemsetAsync(pooled, 0, COUNT * 4, stream));
  check(hipHostRegister(registered.data(), COUNT * 4, hipHostRegisterDefault));
  check(hipHostGetDevicePointer((void **)&mapped, registered.data(), 0));
  hipGraph_t graph;
  hipGraphExec_t runnable;
  check(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (u32 *values : {managed, pooled, mapped}) add_one<<<64, 256, 0, stream>>>(values);
  check(hipStreamEndCapture(stream, &graph));
  check(hipGraphInstantiate(&runnable, graph, nullptr, nullptr, 0));
  hipEvent_t start, end;
  check(hipEventCreate(&start)), check(hipEventCreate(&end));
  check(hipEventRecord(start, stream)), check(hipGraphLaunch(runnable, stream)), check(hipEventRecord(end, stream));
  check(hipMemcpyAsync(copy.data(), pooled, COUNT * 4, hipMemcpyDeviceToHost, stream));
  finish();
  float milliseconds = 0;
  check(hipEventElapsedTime(&milliseconds, start, end));
  EXPECT(milliseconds > 0 && managed[COUNT - 1] == 1 && copy[COUNT - 1] == 1 && registered[COUNT - 1] == 1);
}

__global__ void greet() { printf("hello from the GPU\n"); }

__global__ void wait_for_flag(volatile u32 *flag, bool sleeps) {
  while (*flag == 0)
    if (sleeps) __builtin_amdgcn_s_sleep(1);
}

// The second launch lies behind a kernel that waits for the launching thread.
void host_flag(bool sleeps) {
  u32 *flag = shared<u32>(1), *values = shared<u32>(COUNT);
  wait_for_flag<<<1, 1>>>(flag, sleeps);
  add_one<<<64, 256>>>(values);
  *flag = 1;
  finish();
  EXPECT(values[COUNT - 1] == 1);
}

__global__ void relay(volatile u32 *turn) {
  while (*turn != blockIdx.x) __builtin_amdgcn_s_sleep(1);
  *turn = blockIdx.x + 1;
}

void chain() {
  Buffer<u32> turn(1);
  turn.upload();
  relay<<<48, 1>>>(turn.device);
  turn.expect("turn", [](int) { return 48; });
}

// Where each thread's number lands depends on who came first.
__global__ void append(u32 *list, u32 *length) { list[atomicAdd(length, 1)] = blockIdx.x * blockDim.x + threadIdx.x; }

void queue() {
  Buffer<u32> list(COUNT), length(1);
  length.upload();
  append<<<64, 256>>>(list.device, length.device);
  length.expect("length", [](int) { return COUNT; });
}

// The tests have the interpreter misread these literals, which are 0x4049999a and 0x1234567.
__global__ void scale(const float *in, float *out) { out[threadIdx.x] = in[32 * threadIdx.x] * 3.15f; }
__global__ void offset(u32 *values) { values[threadIdx.x] += 0x1234567; }

void literals() {
  Buffer<float> in(32 * 64), out(64);
  Buffer<u32> values(64);
  for (int i = 0; i < 32 * 64; i++) in.host[i] = i + 0.37f;
  in.upload(), values.upload();
  scale<<<1, 64>>>(in.device, out.device), offset<<<1, 64>>>(values.device);
  out.expect("scale", [](int i) { return (32 * i + 0.37f) * 3.15f; });
  values.expect("offset", [](int) { return 0x1234567; });
}

// A grid of far more work than a small budget has time for.
__global__ void grind(const u32 *in, u32 *out) {
  u32 value = in[32 * threadIdx.x];
  for (int i = 0; i < 2000; i++) value = value * value + i;
  out[(blockIdx.y * gridDim.x + blockIdx.x) * 64 + threadIdx.x] = value;
}

void large() {
  Buffer<u32> in(32 * 64), out(200 * 100 * 64);
  in.upload();
  grind<<<dim3(200, 100), 64>>>(in.device, out.device);
  u32 value = 0;
  for (int i = 0; i < 2000; i++) value = value * value + i;
  out.expect("grind", [&](int) { return value; });
}

void peek() {
  Buffer<u32> values(1);
  values.upload();
  std::printf("%u\n", *(volatile u32 *)values.device);
}

int main(int, char **arguments) {
  std::map<std::string, void (*)()> cases = {
      {"effects", effects},
      {"memories", memories},
      {"printf", [] { greet<<<1, 1>>>(), finish(); }},
      {"sleeping", [] { host_flag(true); }},
      {"spinning", [] { host_flag(false); }},
      {"chain", chain},
      {"queue", queue},
      {"literals", literals},
      {"large", large},
      {"peek", peek},
      {"null", [] { add_one<<<1, 64>>>(nullptr), finish(); }},
  };
  cases.at(arguments[1])();
  return verdict(arguments[1]);
}
