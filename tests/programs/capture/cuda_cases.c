// Launches cuda_cases.cu's kernels through the driver API, and checks their results. It runs on a GPU, and on
// mock_card.c. Usage: cuda_cases IMAGE CASE
#include <cuda.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(call) \
  for (int status = (call); status; exit(1)) printf("%s gave %d\n", #call, status)

enum { MIB = 1 << 20, COUNT = 1000 };
typedef struct { CUdeviceptr next, weight; } Node;

static CUlibrary library;

// As the runtime and cuBLAS do, it launches a library's kernels, which the driver loads when they are needed.
static CUfunction kernel(const char *name) {
  CUkernel found;
  CHECK(cuLibraryGetKernel(&found, library, name));
  return (CUfunction)found;
}

static CUdeviceptr variable(const char *name) {
  CUmodule module;
  CUdeviceptr address;
  size_t bytes;
  CHECK(cuLibraryGetModule(&module, library));
  CHECK(cuModuleGetGlobal(&address, &bytes, module, name));
  return address;
}

static CUdeviceptr uploaded(const void *data, size_t bytes) {
  CUdeviceptr address;
  CHECK(cuMemAlloc(&address, bytes));
  CHECK(cuMemcpyHtoD(address, data, bytes));
  return address;
}

static unsigned *random_words(size_t bytes) {
  uint64_t *words = malloc(bytes), state = 1;
  for (size_t i = 0; i < bytes / 8; i++) state ^= state << 13, state ^= state >> 7, words[i] = state ^= state << 17;
  return (unsigned *)words;
}

static int walk(void) {
  float scales[] = {1, 2, 0.5, -1}, bias = 0, weights[] = {10, 200}, values[COUNT], found[COUNT], *registered;
  int count = COUNT, launches;
  for (int i = 0; i < COUNT; i++) values[i] = i;
  CUdeviceptr on_device = uploaded(values, sizeof values), managed, mapped, first = uploaded(weights, sizeof weights);
  Node *pinned;
  CHECK(cuMemAllocHost((void **)&pinned, 2 * sizeof(Node)));
  CHECK(cuMemAllocManaged(&managed, sizeof(Node), CU_MEM_ATTACH_GLOBAL));
  *(registered = aligned_alloc(4096, 4096)) = 0.25;
  CHECK(cuMemHostRegister(registered, 4096, CU_MEMHOSTREGISTER_DEVICEMAP));
  CHECK(cuMemHostGetDevicePointer(&mapped, registered, 0));
  CUdeviceptr head = uploaded(&(Node){(CUdeviceptr)pinned, first}, sizeof(Node));
  pinned[0] = (Node){(CUdeviceptr)(pinned + 1), first + 4}, pinned[1] = (Node){managed, mapped};
  *(Node *)managed = (Node){0, variable("bias")};
  CHECK(cuMemcpyHtoD(variable("scales"), scales, sizeof scales));
  // Zero is not its initial value.
  CHECK(cuMemcpyHtoD(variable("bias"), &bias, sizeof bias));

  for (int launch = 0; launch < 3; launch++) {
    void *arguments[] = {&on_device, &head, &count};
    CHECK(cuLaunchKernel(kernel("_Z4walkPfPK4Nodei"), 16, 1, 1, 64, 1, 1, 0, NULL, arguments, NULL));
    for (int i = 0; i < COUNT; i++) values[i] = values[i] * scales[i % 4] + 210.25;
  }
  CHECK(cuMemcpyDtoH(found, on_device, sizeof found));
  CHECK(cuMemcpyDtoH(&launches, variable("launches"), sizeof launches));
  return !memcmp(found, values, sizeof found) && launches == 3;
}

// Changes `count` of the random words in `bytes` of memory at `words`.
static int sweep(CUdeviceptr words, size_t bytes, size_t first, size_t count) {
  unsigned *values = random_words(bytes), *found = malloc(bytes);
  void *arguments[] = {&words, &first, &count};
  CHECK(cuMemcpyHtoD(words, values, bytes));
  CHECK(cuLaunchKernel(kernel("sweep"), count / 256, 1, 1, 256, 1, 1, 0, NULL, arguments, NULL));
  CHECK(cuMemcpyDtoH(found, words, bytes));
  for (size_t i = first; i < first + count; i++) values[i] = values[i] * 3 + 1;
  return !memcmp(found, values, bytes);
}

static int sweep_new(size_t bytes, size_t first, size_t count) {
  CUdeviceptr words;
  CHECK(cuMemAlloc(&words, bytes));
  return sweep(words, bytes, first, count);
}

// As with PyTorch's expandable segments, the argument points into the first mapping, and the kernel runs across three.
static int mapped(void) {
  CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE}};
  CUdeviceptr start;
  CHECK(cuMemAddressReserve(&start, 64 * MIB, 0, 0, 0));
  for (int i = 1; i <= 3; i++) {
    CUmemGenericAllocationHandle memory;
    CHECK(cuMemCreate(&memory, 2 * MIB, &properties, 0));
    CHECK(cuMemMap(start + i * 2 * MIB, 2 * MIB, 0, memory, 0));
    CHECK(cuMemSetAccess(start + i * 2 * MIB, 2 * MIB, &(CUmemAccessDesc){properties.location, 3}, 1));
  }
  return sweep(start + 2 * MIB, 6 * MIB, 0, 6 * MIB / 4);
}

static int copies(void) {
  unsigned *values = random_words(4 * MIB), found[4096] = {0};
  CUdeviceptr from = uploaded(values, 4 * MIB), to = uploaded(found, sizeof found);
  CHECK(cuLaunchKernel(kernel("copy"), 16, 1, 1, 256, 1, 1, 0, NULL, (void *[]){&from, &to}, NULL));
  CHECK(cuMemcpyDtoH(found, to, sizeof found));
  return !memcmp(found, values, sizeof found);
}

static int fetch(void) {
  unsigned *values = random_words(4 * MIB), found[256], shared_bytes = 100 << 10;
  CUdeviceptr input = uploaded(values, 4 * MIB), out = uploaded(values, sizeof found);
  CUtensorMap map;
  CHECK(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 1, (void *)input, (cuuint64_t[]){MIB},
                               (cuuint64_t[]){0}, (cuuint32_t[]){64}, (cuuint32_t[]){1}, 0, 0, 0, 0));
  CUfunction function;
  CHECK(cuKernelGetFunction(&function, (CUkernel)kernel("fetch")));
  CHECK(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes));
  CUlaunchAttribute attributes[] = {{CU_LAUNCH_ATTRIBUTE_PRIORITY},
                                    {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {2, 1, 1}},
                                    {CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, .value.sharedMemCarveout = 75}};
  CUlaunchConfig config = {4, 1, 1, 64, 1, 1, shared_bytes, NULL, attributes, 3};
  CHECK(cuLaunchKernelEx(&config, function, (void *[]){&map, &out}, NULL));
  CHECK(cuMemcpyDtoH(found, out, sizeof found));
  for (int i = 0; i < 256; i++) values[i] += 2 + shared_bytes;
  return !memcmp(found, values, sizeof found);
}

static int run(const char *name) {
  if (!strcmp(name, "walk") || !strcmp(name, "forked")) return walk();
  if (!strcmp(name, "sparse")) return sweep_new(32 * MIB, MIB, 16 << 10);
  if (!strcmp(name, "sparse-1GiB")) return sweep_new(1024 * MIB, MIB, 16 << 10);
  if (!strcmp(name, "dense-1GiB")) return sweep_new(1024 * MIB, 0, 256 * MIB);
  if (!strcmp(name, "faults")) return sweep_new(4096, 1ul << 42, 256);
  if (!strcmp(name, "mapped")) return mapped();
  if (!strcmp(name, "copies")) return copies();
  if (!strcmp(name, "fetch")) return fetch();
  // The program's files can grow no further.
  if (!strcmp(name, "cramped")) return !setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096}) && sweep_new(MIB, 0, 256);
  return 0;
}

int main(int count, char **words) {
  int status;
  if (!strcmp(words[2], "forked") && fork()) return wait(&status), status != 0;
  CUcontext context;
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxPushCurrent(context));
  CHECK(cuLibraryLoadFromFile(&library, words[1], NULL, NULL, 0, NULL, NULL, 0));
  int is_right = run(words[2]);
  puts(is_right ? "right" : "wrong");
  return !is_right;
}
