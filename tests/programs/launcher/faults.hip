// Ways for a program to end or misbehave. The first argument picks one. Each begins with one whole dispatch of `scale`.
// It builds as CUDA too.
#include "portable.h"
#include <csignal>
#include <cstring>
#include <fstream>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

constexpr int N = 1 << 18;

__global__ void scale(int *data) { data[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }

// Writes 100 times, tells the host, and outlasts the test. A real card is let go after about a minute.
__global__ void endless(volatile int *data, int *started) {
  for (int i = 0; i < 100; i++) data[i * 64 + threadIdx.x] = i;
#ifdef __HIP__
  __hip_atomic_store(started, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM);
  for (;;) __builtin_amdgcn_s_sleep(127);
#else
  __threadfence_system();
  *(volatile int *)started = 1;
  for (int i = 0; i < 60000; i++) __nanosleep(1000000);
#endif
}

__global__ void scribble(unsigned long *memory, size_t words, unsigned long pattern) {
  for (size_t i = threadIdx.x; i < words; i += blockDim.x) memory[i] = pattern * (i + 1);
}

void say(const char *line) { std::puts(line), std::fflush(stdout); }

void start_endless(int *data) {
  int *started;
#ifdef __HIP__
  check(hipHostMalloc(&started, sizeof(int), hipHostMallocCoherent));
#else
  check(cudaMallocHost(&started, sizeof(int)));
#endif
  *started = 0;
  endless<<<1, 64>>>(data, started);
  while (!__atomic_load_n(started, __ATOMIC_ACQUIRE)) usleep(1000);
}

// Aims a kernel at the rings, from `skip` bytes in.
void overwrite_rings(size_t skip, unsigned long pattern) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    unsigned long start, end;
    if (line.find("memfd:omniprobe (") == line.npos || std::sscanf(line.c_str(), "%lx-%lx", &start, &end) != 2) continue;
    scribble<<<1, 64>>>((unsigned long *)(start + skip), (end - start - skip) / 8, pattern);
    return check(GPU(DeviceSynchronize)());
  }
  std::exit(1);
}

int main(int, char **argv) {
  std::string mode = argv[1];
  Buffer<int> data(N);
  for (int i = 0; i < N; i++) data.host[i] = i;
  data.upload();
  scale<<<N / 256, 256>>>(data.device);
  check(GPU(DeviceSynchronize)());

  int status = 0;
  if (mode == "abort") std::abort();
  if (mode == "exit-mid-kernel") start_endless(data.device), _exit(0);
  if (mode == "killed-mid-kernel") start_endless(data.device), raise(SIGKILL);
  if (mode == "hang" || mode == "hang-deaf") {
    if (mode == "hang-deaf") signal(SIGINT, [](int) { (void)!write(1, "interrupted\n", 12); });
    start_endless(data.device), say("running");
    for (;;) pause();
  }
  if (mode == "exec") execl("/proc/self/exe", argv[0], "plain", nullptr);
  if (mode == "fork") {
    if (fork() == 0) _exit(0);
    if (wait(&status) < 0 || status != 0 || std::system("true") != 0) return 1;
  }
  if (mode == "overwrite") overwrite_rings(std::atol(argv[2]), std::strtoul(argv[3], nullptr, 0));
  if (mode == "pause") say("paused"), std::getchar();

  scale<<<N / 256, 256>>>(data.device);
  if (mode == "pause") say("launched");
  data.expect("scale", [](int i) { return i * 4; });
  say("faults: ok");
}
