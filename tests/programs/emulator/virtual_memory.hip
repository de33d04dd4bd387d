// The virtual memory API, and the kinds of memory that HIP builds on it. The argument names what to try.
#include <hip/hip_runtime.h>

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>

#include "check.h"

using Handle = hipMemGenericAllocationHandle_t;

constexpr size_t BYTES = 2 << 20, CELLS = BYTES / 4;

__global__ void add(int *cells, int amount) { cells[threadIdx.x] += amount; }

int first_of(const int *cells) {
  int value;
  check(hipMemcpy(&value, cells, 4, hipMemcpyDefault));
  return value;
}

void add_to(int *cells, int amount) { add<<<1, 64>>>(cells, amount), finish(); }

hipError_t try_to_create(Handle *handle, size_t bytes, int gpu) {
  hipMemAllocationProp properties{};
  properties.type = hipMemAllocationTypePinned;
  properties.requestedHandleType = hipMemHandleTypePosixFileDescriptor;
  properties.location = {hipMemLocationTypeDevice, gpu};
  return hipMemCreate(handle, bytes, &properties, 0);
}

Handle create(size_t bytes = BYTES, int gpu = 0) {
  Handle handle;
  check(try_to_create(&handle, bytes, gpu));
  return handle;
}

int *reserve(size_t bytes) {
  void *address;
  check(hipMemAddressReserve(&address, bytes, 0, nullptr, 0));
  return (int *)address;
}

void allow(int *address, size_t bytes, int gpu) {
  hipMemAccessDesc access{{hipMemLocationTypeDevice, gpu}, hipMemAccessFlagsProtReadWrite};
  check(hipMemSetAccess(address, bytes, &access, 1));
}

void map(int *address, Handle handle, size_t bytes = BYTES) { check(hipMemMap(address, bytes, 0, handle, 0)), allow(address, bytes, 0); }

void mappings() {
  Handle first = create(), second = create();
  int *low = reserve(2 * BYTES), *high = low + CELLS, *alias = reserve(BYTES);
  map(low, first), map(high, second), map(alias, first);
  // Half of this wave's lanes fall in each buffer.
  add_to(high - 32, 1), add_to(low, 2), add_to(alias, 3);
  EXPECT(first_of(low) == 5 && first_of(alias) == 5 && first_of(alias + CELLS - 1) == 1 && first_of(high) == 1);

  // The contents follow the buffers when these change places.
  check(hipMemUnmap(low, BYTES)), check(hipMemUnmap(high, BYTES));
  map(low, second), map(high, first), add_to(low, 10);
  EXPECT(first_of(low) == 11 && first_of(high) == 5);
  for (int *address : {low, high, alias}) check(hipMemUnmap(address, BYTES));

  // A new buffer shows nothing of the one whose place it takes.
  check(hipMemRelease(first)), check(hipMemRelease(second));
  map(low, first = create());
  EXPECT(first_of(low) == 0);
  check(hipMemUnmap(low, BYTES)), check(hipMemRelease(first));
  check(hipMemAddressFree(low, 2 * BYTES)), check(hipMemAddressFree(alias, BYTES));

  EXPECT(try_to_create(&first, size_t(17) << 30, 0) == hipErrorOutOfMemory);
}

void exported() {
  Handle original = create(), imported;
  int descriptor, *cells = reserve(BYTES), *alias = reserve(BYTES);
  check(hipMemExportToShareableHandle(&descriptor, original, hipMemHandleTypePosixFileDescriptor, 0));
  // HIP 6 takes the descriptor's address, and HIP 7.2 its value.
  void *shareable = HIP_VERSION_MAJOR < 7 ? &descriptor : (void *)intptr_t(descriptor);
  check(hipMemImportFromShareableHandle(&imported, shareable, hipMemHandleTypePosixFileDescriptor));
  map(cells, original), map(alias, imported), add_to(cells, 4);
  EXPECT(first_of(alias) == 4);
}

// Memory cannot be shared between processes, and an attempt must end in an error.
void other_process() {
  auto *handle = (hipIpcMemHandle_t *)mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  int ready[2], status;
  void *memory;
  EXPECT(pipe(ready) == 0);
  if (fork() == 0) {
    close(ready[1]);
    char exported;
    _exit(read(ready[0], &exported, 1) == 1 && hipIpcOpenMemHandle(&memory, *handle, hipIpcMemLazyEnablePeerAccess) == hipSuccess);
  }
  check(hipMalloc(&memory, 4096));
  if (hipIpcGetMemHandle(handle, memory) == hipSuccess) EXPECT(write(ready[1], "y", 1) == 1);
  close(ready[1]);
  EXPECT(wait(&status) > 0 && status == 0);
}

void several_gpus() {
  Handle handle = create(BYTES, 1);
  int *cells = reserve(BYTES);
  check(hipMemMap(cells, BYTES, 0, handle, 0));
  for (int gpu : {1, 0}) allow(cells, BYTES, gpu);
  for (int gpu : {0, 1}) check(hipSetDevice(gpu)), add_to(cells, 1 + gpu);
  EXPECT(first_of(cells) == 3);
  check(hipMemUnmap(cells, BYTES)), check(hipMemRelease(handle));
}

void use_managed_memory() {
  int *cells;
  check(hipMallocManaged(&cells, BYTES));
  cells[0] = 1, add_to(cells, 2);
  EXPECT(cells[0] == 3);
  check(hipFree(cells));
}

void use_pool(hipMemPool_t pool, hipStream_t stream) {
  int *cells;
  check(pool ? hipMallocFromPoolAsync((void **)&cells, BYTES, pool, stream) : hipMallocAsync(&cells, BYTES, stream));
  check(hipMemsetAsync(cells, 0, 256, stream));
  add<<<1, 64, 0, stream>>>(cells, 6);
  check(hipStreamSynchronize(stream));
  EXPECT(first_of(cells) == 6);
  check(hipFreeAsync(cells, stream)), check(hipStreamSynchronize(stream));
}

void use_mapped_memory() {
  Handle handle = create();
  int *cells = reserve(BYTES);
  map(cells, handle), add_to(cells, 7);
  EXPECT(first_of(cells) == 7);
  check(hipMemUnmap(cells, BYTES)), check(hipMemRelease(handle)), check(hipMemAddressFree(cells, BYTES));
}

void pools() {
  hipMemPoolProps properties{};
  properties.allocType = hipMemAllocationTypePinned;
  properties.location = {hipMemLocationTypeDevice, 0};
  hipMemPool_t pool;
  hipStream_t stream;
  check(hipMemPoolCreate(&pool, &properties)), check(hipStreamCreate(&stream));
  use_managed_memory(), use_pool(nullptr, stream), use_pool(pool, stream);
  check(hipMemPoolTrimTo(pool, 0)), use_pool(pool, stream), check(hipMemPoolDestroy(pool));
}

struct Usage {
  long descriptors = 0, mappings = 0, blocks = 0;
  size_t available, total;

  Usage() {
    for (auto &entry : std::filesystem::directory_iterator("/proc/self/fd")) {
      struct stat file;
      descriptors++;
      if (stat(entry.path().c_str(), &file) == 0 && std::filesystem::read_symlink(entry).string().find("gpu-memory") != std::string::npos)
        blocks += file.st_blocks + 1;
    }
    std::ifstream maps("/proc/self/maps");
    mappings = std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
    check(hipMemGetInfo(&available, &total));
  }
};

void cycles() {
  auto cycle = [] { use_managed_memory(), use_pool(nullptr, nullptr), use_mapped_memory(); };
  for (int i = 0; i < 20; i++) cycle();
  Usage before;
  for (int i = 0; i < 200; i++) cycle();
  Usage after;
  EXPECT(before.blocks > 0 && after.blocks == before.blocks && after.descriptors == before.descriptors);
  // The runtime's own pools of signals and arguments may still grow a little.
  EXPECT(after.mappings < before.mappings + 50 && after.available + 20 * BYTES > before.available);

  // Buffers hold no descriptors, so there can be more of them than the process may open.
  rlimit few{100, 100};
  EXPECT(setrlimit(RLIMIT_NOFILE, &few) == 0);
  int *range = reserve(300 * BYTES);
  for (int i = 0; i < 300; i++) map(range + i * CELLS, create());
  add_to(range + 299 * CELLS, 8);
  EXPECT(first_of(range + 299 * CELLS) == 8 && first_of(range) == 0);
}

void unmapped() {
  int *cells = reserve(BYTES);
  map(cells, create()), add_to(cells, 1);
  check(hipMemUnmap(cells, BYTES)), add_to(cells, 1);
}

int main(int, char **arguments) {
  std::map<std::string, void (*)()> cases = {{"mappings", mappings}, {"exported", exported}, {"gpus", several_gpus},
                                             {"pools", pools},       {"cycles", cycles},     {"unmapped", unmapped},
                                             {"ipc", other_process}};
  cases.at(arguments[1])();
  return verdict(arguments[1]);
}
