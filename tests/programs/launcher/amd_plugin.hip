// A kernel and a clone such as AMD's plugins make, written by hand from the description of their binary contract.
#include "portable.h"
#include <cstdint>

struct Descriptor {
  uint64_t count, capacity;
  char *data;
  uint64_t *filled;
  uint32_t *errors;
  uint8_t *locks, *flags;
};

struct Header {
  uint64_t exec, size, time, file;
  uint32_t line, column, type, data;
  uint16_t block[3], ids;
  uint8_t lanes, architecture, padding[6];
};

enum { ADDRESS, INTERVAL, BLOCK_START };
enum { READ = 1, WRITE = 2, GLOBAL = 1 << 2, LDS = 3 << 2 };

constexpr uint64_t murmur(const char *text, uint64_t length) {
  constexpr uint64_t M = 0xc6a4a7935bd1e995;
  uint64_t hash = 0xc70f6907 ^ length * M;
  for (uint64_t at = 0; at < length; at += 8) {
    uint64_t word = 0;
    for (uint64_t byte = 0; byte < 8 && at + byte < length; byte++) word |= uint64_t(uint8_t(text[at + byte])) << 8 * byte;
    if (at + 8 <= length) word *= M, word ^= word >> 47, word *= M;
    hash = (hash ^ word) * M;
  }
  hash = (hash ^ hash >> 47) * M;
  return hash ^ hash >> 47;
}
static_assert(murmur("/src/kernel.cpp", 15) == 0xde61de32f6d84a7d);
constexpr uint64_t FILE_HASH = murmur(__FILE__, sizeof __FILE__ - 1);

// Every lane of the wave must be active. `first` is a lane's address, or with `second` an interval.
__device__ void send(Descriptor *to, uint32_t type, uint32_t data, uint32_t line, uint64_t first = 0, uint64_t second = 0) {
  uint64_t index = (blockIdx.y * gridDim.x + blockIdx.x) % to->count, lane = threadIdx.x % 64, time = clock64();
  uint64_t body = type == ADDRESS ? 12 * 64 : type == INTERVAL ? 16 : 0;
  if (lane == 0) {
    for (uint8_t free = 0; !__atomic_compare_exchange_n(&to->locks[index], &free, 1, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED); free = 0) {}
    if (to->filled[index] + 64 + body > to->capacity) {
      __atomic_store_n(&to->flags[index], 1, __ATOMIC_RELEASE);
      while (__atomic_load_n(&to->flags[index], __ATOMIC_ACQUIRE)) __builtin_amdgcn_s_sleep(1);
    }
  }
  __builtin_amdgcn_wave_barrier();
  char *message = to->data + index * to->capacity + __atomic_load_n(&to->filled[index], __ATOMIC_ACQUIRE);
  uint32_t *words = (uint32_t *)(message + 64);
  if (type == ADDRESS) words[lane] = threadIdx.x, words[64 + lane] = first, words[128 + lane] = first >> 32;
  __builtin_amdgcn_wave_barrier();
  if (lane == 0) {
    Header header = {~0ul, body | (type == ADDRESS ? 3ul << 62 : 0), time, FILE_HASH, line, 3, type, data,
                     {uint16_t(blockIdx.x), uint16_t(blockIdx.y)}, uint16_t(threadIdx.x / 64), 64, 6};
    uint64_t interval[] = {first, second};
    __builtin_memcpy(message, &header, 64);
    if (type == INTERVAL) __builtin_memcpy(words, interval, 16);
    to->filled[index] += 64 + body;
    __atomic_store_n(&to->locks[index], 0, __ATOMIC_RELEASE);
  }
  __builtin_amdgcn_wave_barrier();
}

// Uses no hidden argument, unlike its clone.
extern "C" __global__ void gather(const float *in, float *out, int stride) {
  extern __shared__ float staged[];
  int i = blockIdx.x * 128 + threadIdx.x;
  staged[threadIdx.x * 2] = in[i * stride];
  out[i] = staged[threadIdx.x * 2];
}
constexpr uint32_t LOAD_LINE = __LINE__ - 3;

extern "C" __global__ void __amd_crk_gatherPv(const float *in, float *out, int stride, Descriptor *to) {
  extern __shared__ float staged[];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  send(to, BLOCK_START, 0, LOAD_LINE - 1);
  send(to, ADDRESS, READ | GLOBAL | 4 << 6, LOAD_LINE, uint64_t(&in[i * stride]));
  send(to, ADDRESS, WRITE | LDS | 4 << 6, LOAD_LINE, uint64_t(&staged[threadIdx.x * 2]));
  *(volatile float *)&staged[threadIdx.x * 2] = in[i * stride];
  send(to, BLOCK_START, 1, LOAD_LINE + 1);
  out[i] = *(volatile float *)&staged[threadIdx.x * 2];
  send(to, INTERVAL, 1, 0xffffff, 1000, 1007);
}

int main(int argc, char **) {
  constexpr int N = 128 * 50;
  Buffer<float> in(N * 4), out(N);
  for (int i = 0; i < N * 4; i++) in.host[i] = float(i);
  in.upload();
  gather<<<N / 128, 128, 1024>>>(in.device, out.device, 1);
  if (argc > 1) check(hipDeviceSynchronize()), std::puts("paused"), std::fflush(stdout), std::getchar();
  gather<<<N / 128, 128, 1024>>>(in.device, out.device, 4);
  if (argc > 1) std::puts("launched"), std::fflush(stdout);
  out.expect("gather", [](int i) { return i * 4; });
  std::puts("amd_plugin: ok");
}
