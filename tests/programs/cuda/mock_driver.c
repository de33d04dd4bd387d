// A libcuda.so.1 with no GPU behind it, for kernels.cu. It compiles with the real ptxas ($MOCK_PTXAS), prints each
// launch, and lets each counter of a clone count one execution with 4 wasted sectors.
//
// With $MOCK_WAITING set, the first kernel runs until another is launched, and loading a module meanwhile deadlocks.
// With $MOCK_CALL_US set, `fill` takes 10 us for each of its step, after a call that takes so long. Nothing else takes time.
#define _GNU_SOURCE
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { INVALID_VALUE = 1, INVALID_PTX = 218, INVALID_HANDLE = 400, NOT_FOUND = 500 };
enum Type { FUNCTION = 1, KERNEL };

typedef struct Module Module;
typedef struct { enum Type type; const char *name; Module *module; } Function;
struct Module { int is_clone; Function functions[4], kernel; char variable[256]; };
typedef struct { Function *function; unsigned shape[7]; void **arguments, **extra, *kernel, *context; } Node;
typedef struct { Node node; uint64_t data; char step; void *arguments[3]; int destroyed; } Graph;
typedef struct { Graph copy, *source; } Executable;
typedef struct { int capturing; Graph *graph; } Stream;
typedef struct { clock_t time; int launches; } Event;
typedef struct { char *log, *cubin; size_t bytes; } Link;
typedef struct { uint64_t *results, quotas, tallies; uint32_t plane_bytes, copies, counters, rings; } Finish;

static __thread uintptr_t contexts[8], depth;
static uintptr_t last_context = 1;
static Finish unfinished;
// Its handles are given out again.
static Module *unloaded;
static int launches, captures;
static clock_t gpu_clock;
// mock_sanitizer.c sets this.
void (*mock_subscriber)(void *user, unsigned domain, unsigned number, const void *data);

// The launch of this number does not end until there is another.
static int is_stuck(void) { return getenv("MOCK_STUCK") && atoi(getenv("MOCK_STUCK")) == launches; }

#define SUCCEEDS(name) int name() { return 0; }
#define GIVES(name, type, value, ...) int name(type *result, ##__VA_ARGS__) { return *result = (value), 0; }
#define GIVES_LAST(name, type, value, ...) int name(__VA_ARGS__, type *result) { return *result = (value), 0; }

SUCCEEDS(cuInit) SUCCEEDS(cuStreamSynchronize) SUCCEEDS(cuFuncLoad)
SUCCEEDS(cuThreadExchangeStreamCaptureMode) SUCCEEDS(cuMemHostRegister_v2) SUCCEEDS(cuMemsetD8Async)
SUCCEEDS(cuFuncSetAttribute) SUCCEEDS(cuLinkDestroy) SUCCEEDS(cuGraphKernelNodeGetAttribute) SUCCEEDS(cuGraphExecDestroy)
SUCCEEDS(cuGraphChildGraphNodeGetGraph) SUCCEEDS(cuDevicePrimaryCtxGetState) SUCCEEDS(cuGraphExecGetFlags)

GIVES(cuDriverGetVersion, int, 13000)
GIVES(cuDeviceGetAttribute, int, attribute == 75 ? 9 : attribute == 76 ? 0 : 132, int attribute)
GIVES(cuDevicePrimaryCtxRetain, uintptr_t, 1)
GIVES(cuCtxCreate_v4, uintptr_t, contexts[++depth] = ++last_context)
GIVES(cuCtxGetCurrent, uintptr_t, contexts[depth])
GIVES(cuCtxPopCurrent_v2, uintptr_t, contexts[depth--])
GIVES(cuCtxGetDevice, int, 0)
GIVES_LAST(cuCtxGetId, uint64_t, context ? context : contexts[depth], uintptr_t context)
int cuCtxPushCurrent_v2(uintptr_t context) { return contexts[++depth] = context, 0; }
int cuCtxDestroy_v2(void) { return depth--, 0; }

GIVES(cuStreamCreate, void *, calloc(1, sizeof(Stream)))
GIVES_LAST(cuStreamGetCtx, uintptr_t, contexts[depth], Stream *stream)
GIVES_LAST(cuStreamIsCapturing, int, (uintptr_t)stream > 2 && stream->capturing, Stream *stream)
int cuStreamQuery(uintptr_t stream) {
  if (stream <= 1 && captures) puts("spoilt a capture");
  return stream <= 1 && is_stuck() ? 600 : 0;
}
GIVES(cuEventCreate, Event *, calloc(1, sizeof(Event)))
int cuEventRecord(Event *event) { return *event = (Event){getenv("MOCK_CALL_US") ? gpu_clock : clock(), launches}, 0; }
int cuEventQuery(Event *event) { return is_stuck() && event->launches == launches ? 600 : 0; }
int cuEventElapsedTime(float *took, Event *start, Event *end) {
  if (getenv("MOCK_STUCK") && end->launches == start->launches + 1) {
    puts("timed");
    if (gettid() == getpid()) puts("in the program's thread");
  }
  return *took = (end->time - start->time + 1) / 1000.f, 0;
}

GIVES(cuMemAlloc_v2, void *, calloc(1, bytes), size_t bytes)
GIVES(cuMemHostGetDevicePointer_v2, void *, host, void *host)
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes) { return memcpy(to, from, bytes), 0; }

int cuLinkCreate_v2(unsigned count, int *options, void **values, Link **link) {
  *link = calloc(1, sizeof(Link));
  for (unsigned i = 0; i < count; i++)
    if (options[i] == 5) (*link)->log = values[i];
  return 0;
}

int cuLinkAddData_v2(Link *link, int kind, const char *ptx) {
  char path[] = "/tmp/omniprobe-mock-XXXXXX", command[4096];
  FILE *output = fdopen(mkstemp(path), "rb");
  snprintf(command, sizeof command, "%s -c -arch=sm_90 -o %s /dev/stdin", getenv("MOCK_PTXAS"), path);
  FILE *input = popen(command, "we");
  fputs(ptx, input);
  int failed = pclose(input);
  link->bytes = fread(link->cubin = malloc(1 << 22), 1, 1 << 22, output);
  fclose(output), unlink(path);
  puts("compiled");
  return failed ? strcpy(link->log, "ptxas refused it\n"), INVALID_PTX : 0;
}

int cuLinkComplete(Link *link, void **cubin, size_t *bytes) {
  if (bytes) *bytes = link->bytes;
  return *cubin = link->cubin, 0;
}

int cuModuleLoadData(Module **result, const Elf64_Ehdr *image) {
  Module *module = *result = unloaded ? unloaded : calloc(1, sizeof(Module));
  unloaded = NULL;
  module->is_clone = image && !memcmp(image, ELFMAG, SELFMAG) && memmem(image, image->e_shoff, "op_link", 7);
  if (module->is_clone && (unfinished.results || is_stuck())) puts("deadlock"), exit(1);
  const char *names[] = {"fill", "clear", "omniprobe_finish", "omniprobe_finish_batch"};
  for (int i = 0; i < 4; i++) module->functions[i] = (Function){FUNCTION, names[i], module};
  module->kernel = (Function){KERNEL, "fill", module};
  if (mock_subscriber && image && !memcmp(image, ELFMAG, SELFMAG)) {
    size_t sections = image->e_shoff + image->e_shnum * image->e_shentsize;
    size_t segments = image->e_phoff + image->e_phnum * image->e_phentsize;
    const void *loaded[] = {NULL, module, (void *)(sections > segments ? sections : segments), image};
    mock_subscriber(NULL, 3, 9, loaded);
  }
  return 0;
}

int cuModuleLoad(Module **result) { return cuModuleLoadData(result, NULL); }

int cuModuleGetFunction(Function **function, Module *module, const char *name) {
  for (*function = module->functions; *function < module->functions + 4; ++*function)
    if (!strcmp((*function)->name, name)) return 0;
  return NOT_FOUND;
}

int cuModuleUnload(Module *module) {
  return unloaded = module, printf("unloaded %s\n", module->is_clone ? "clone" : "original"), 0;
}

int cuModuleGetGlobal_v2(void **address, size_t *bytes, Module *module) { return *address = module->variable, *bytes = 4, 0; }
int cuLibraryLoadFromFile(Module **library) { return cuModuleLoadData(library, NULL); }
GIVES(cuLibraryGetKernel, Function *, &library->kernel, Module *library)
GIVES(cuKernelGetLibrary, Module *, kernel->module, Function *kernel)
GIVES(cuFuncGetModule, Module *, function->module, Function *function)
GIVES(cuFuncGetName, const char *, function->name, Function *function)
GIVES(cuFuncGetAttribute, int, attribute == 0 ? 1024 : attribute == 4 ? 32 : attribute == 5 || attribute == 6 ? 90 : 0, int attribute)
GIVES(cuOccupancyMaxActiveBlocksPerMultiprocessor, int, 32)

int cuKernelGetFunction(Function **function, Function *kernel) {
  return kernel->type == KERNEL ? *function = kernel->module->functions, 0 : INVALID_HANDLE;
}

// The other kernels have one parameter, and a driver reads no argument beyond a kernel's last.
static int has_step(Function *function) { return !strcmp(function->name, "fill"); }

int cuFuncGetParamInfo(Function *function, size_t index, size_t *offset, size_t *bytes) {
  return index > has_step(function) ? INVALID_VALUE : (*offset = index * 8, *bytes = index ? 1 : 8, 0);
}

static void finish(Finish orders) {
  for (uint32_t i = 0; i < orders.rings; i++) orders.results[i] = 1;
  for (uint32_t i = 0; i < 3 * orders.counters; i++) orders.results[orders.rings + i] = 1 + (uint64_t[]){1, 0, 4}[i % 3];
  // A patch's last counter is for instructions that were not expected.
  if (mock_subscriber) orders.results[orders.rings + 3 * (orders.counters - 1)] = 1;
}

static void set_node(Graph *graph, Function *function, const unsigned *shape, void **arguments) {
  *graph = (Graph){{function}, *(uint64_t *)arguments[0], has_step(function) ? *(char *)arguments[1] : 0};
  memcpy(graph->node.shape, shape, sizeof graph->node.shape);
  graph->arguments[0] = &graph->data, graph->arguments[1] = &graph->step, graph->node.arguments = graph->arguments;
}

static void take_time(int call_us, int step) {
  struct timespec before, after;
  clock_gettime(CLOCK_MONOTONIC, &before);
  if (call_us) usleep(call_us);
  clock_gettime(CLOCK_MONOTONIC, &after);
  gpu_clock += (call_us ? (after.tv_sec - before.tv_sec) * 1000000 + (after.tv_nsec - before.tv_nsec) / 1000 : 0) + 10 * step;
}

static int run(Function *function, const unsigned *shape, Stream *stream, void **arguments, void **extra) {
  if (shape[3] > 1024) return INVALID_VALUE;
  if ((uintptr_t)stream > 2 && stream->capturing) return set_node(stream->graph, function, shape, arguments), 0;
  if (!strcmp(function->name, "omniprobe_finish")) {
    if (getenv("MOCK_WAITING") && launches == 1) unfinished = *(Finish *)arguments[0];
    else finish(*(Finish *)arguments[0]);
    return 0;
  }
  __atomic_add_fetch(&launches, 1, __ATOMIC_RELAXED);
  if (unfinished.results) finish(unfinished), unfinished.results = NULL;
  int step = arguments ? *(char *)arguments[1] : ((char *)extra[1])[8];
  if (getenv("MOCK_CALL_US") && has_step(function)) take_time(atoi(getenv("MOCK_CALL_US")), step);
  printf("launched %s, step %d\n", function->module->is_clone ? "clone" : "original", step);
  return 0;
}

int cuLaunchKernel(Function *function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                   unsigned depth, unsigned shared, Stream *stream, void **arguments, void **extra) {
  if (mock_subscriber) mock_subscriber(NULL, 5, 1, (void *[16]){[4] = function});
  return run(function, (unsigned[]){x, y, z, width, height, depth, shared}, stream, arguments, extra);
}

int cuLaunchKernelEx_ptsz(const unsigned *config, Function *function, void **arguments, void **extra) {
  return run(function, config, NULL, arguments, extra);
}

// A graph has one node, whose handle is the graph's.
int cuStreamBeginCapture_v2(Stream *stream) { return captures++, *stream = (Stream){1, calloc(1, sizeof(Graph))}, 0; }
int cuStreamEndCapture(Stream *stream, Graph **graph) { return captures--, stream->capturing = 0, *graph = stream->graph, 0; }
int cuGraphGetNodes(Graph *graph, Graph **nodes, size_t *count) { return nodes && (*nodes = graph), *count = 1, 0; }
int cuGraphDestroy(Graph *graph) { return graph->destroyed = 1, puts("destroyed graph"), 0; }
GIVES_LAST(cuGraphNodeGetDependencies_v2, size_t, 0, Graph *node, void *nodes, void *edges)
GIVES_LAST(cuGraphNodeGetType, int, 0, Graph *node)
GIVES_LAST(cuGraphNodeGetEnabled, int, 1, Executable *executable, Graph *node)
GIVES_LAST(cuGraphKernelNodeGetParams_v2, Node, node->node, Graph *node)

int cuGraphInstantiateWithFlags(Executable **executable, Graph *graph) {
  (*executable = malloc(sizeof(Executable)))->source = graph;
  return set_node(&(*executable)->copy, graph->node.function, graph->node.shape, graph->arguments), 0;
}

int cuGraphExecKernelNodeSetParams_v2(Executable *executable, Graph *node, const Node *new) {
  if (node != executable->source || node->destroyed) return INVALID_VALUE;
  return set_node(&executable->copy, new->function, new->shape, new->arguments), 0;
}

int cuGraphLaunch(Executable *executable, Stream *stream) {
  Node *node = &executable->copy.node;
  if (mock_subscriber) mock_subscriber(NULL, 10, 4, (void *[20]){executable, NULL, executable->source, [8] = node->function});
  return run(node->function, node->shape, stream, node->arguments, NULL);
}

int cuGetProcAddress_v2(const char *name, void **found, int version, uint64_t flags) {
  *found = NULL;
  if (!strcmp(name, "cuGetProcAddress") && version >= 12000) *found = cuGetProcAddress_v2;
  if (!strcmp(name, "cuLaunchKernelEx") && flags == 2) *found = cuLaunchKernelEx_ptsz;
  return 0;
}
