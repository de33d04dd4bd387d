// Modules and launches. Kernels, parameters and variables are read from the real cubin, and only each kernel's work is
// done in C. A kernel waits in its stream until somebody asks for its end.
//
// A clone that streams reports each page that its kernel touches, or with $MOCK_BLIND set, every other one.
#include "mock_card.h"

#include <elf.h>
#include <setjmp.h>

typedef struct Module Module;
typedef struct Function {
  struct Function *of_kernel;
  const char *name;
  Module *module;
  int attributes[16], threads, parameters;
  size_t offsets[16], sizes[16];
} Function;
typedef struct { const char *name; uint64_t address, bytes; } Variable;
struct Module { Function functions[8], kernels[8]; Variable variables[16]; int function_count, variable_count; };
typedef struct { unsigned id, padding, value[16]; } Attribute;
typedef struct { unsigned grid[3], block[3], shared_bytes; void *stream; Attribute *attributes; unsigned count; } Config;
typedef struct { Function *function; Config config; unsigned cluster; char arguments[512]; } Launch;
typedef struct { uint64_t rings, cursors, abort, tickets, fills, mirror; uint32_t ring_bytes; } Link;
typedef struct { uint64_t *results, quotas, tallies; uint32_t plane_bytes, copies, counters, rings; } Finish;

int mock_fault;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static Launch waiting[16], *running;
static int waiting_count;
// The function that a clone stands for, and how much has been sent into the first ring.
static Function *last_original;
static uint64_t head, last_page;
static jmp_buf on_fault;

static Variable *variable(Module *module, const char *name) {
  for (Variable *found = module->variables; found < module->variables + module->variable_count; found++)
    if (!strcmp(found->name, name)) return found;
  return NULL;
}

static void read_parameters(Function *function, const unsigned char *info, size_t bytes) {
  for (const unsigned char *at = info; at < info + bytes; at += 4 + (at[0] == 4 ? *(uint16_t *)(at + 2) : 0)) {
    if (at[1] == 0x10) function->threads = *(int *)(at + 4);
    if (at[1] != 0x17) continue;
    int index = *(uint16_t *)(at + 8);
    function->offsets[index] = *(uint16_t *)(at + 10), function->sizes[index] = *(uint32_t *)(at + 12) >> 18;
    function->parameters++;
  }
}

int cuLinkCreate_v2(), cuLinkAddData_v2(), cuLinkComplete(), cuCtxPushCurrent_v2();

// A fatbin must not be compressed.
int cuModuleLoadData(Module **result, const char *image) {
  if (*(uint32_t *)image == 0xba55ed50) image = memmem(image, 16 + *(uint64_t *)(image + 8), ELFMAG, SELFMAG);
  if (image && memcmp(image, ELFMAG, SELFMAG)) {
    char log[64];
    void *link;
    cuLinkCreate_v2(1, (int[]){5}, (void *[]){log}, &link);
    if (cuLinkAddData_v2(link, 1, image) || cuLinkComplete(link, &image, NULL)) return INVALID_IMAGE;
  }
  if (!image) return INVALID_IMAGE;
  const Elf64_Ehdr *header = (void *)image;
  const Elf64_Shdr *sections = (void *)(image + header->e_shoff), *end = sections + header->e_shnum, *table = sections;
  while (table->sh_type != SHT_SYMTAB) table++;
  const char *section_names = image + sections[header->e_shstrndx].sh_offset;
  const Elf64_Sym *symbols = (void *)(image + table->sh_offset);
  Module *module = *result = calloc(1, sizeof(Module));
  for (const Elf64_Sym *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbol; symbol++) {
    if (!symbol->st_size || !symbol->st_shndx) continue;
    const char *name = strdup(image + sections[table->sh_link].sh_offset + symbol->st_name);
    const char *section = section_names + sections[symbol->st_shndx].sh_name;
    if (!strncmp(section, ".nv.global", 10) || !strcmp(section, ".nv.constant3")) {
      uint64_t address = mock_variable(symbol->st_size, symbol->st_other & 4);
      module->variables[module->variable_count++] = (Variable){name, address, symbol->st_size};
      const char *initial = image + sections[symbol->st_shndx].sh_offset + symbol->st_value;
      if (strcmp(section, ".nv.global")) memcpy(mock_backing(address, symbol->st_size), initial, symbol->st_size);
    } else if (!strncmp(section, ".text.", 6) && symbol->st_other & 0x10) {
      Function *function = module->functions + module->function_count;
      *function = (Function){NULL, name, module, {[0] = 1024, [4] = 32, [5] = 90, [6] = 90, [8] = 48 << 10, [9] = -1}};
      module->kernels[module->function_count++] = (Function){function, name, module};
      for (const Elf64_Shdr *info = sections; info < end; info++)
        if (!strncmp(section_names + info->sh_name, ".nv.info.", 9) && !strcmp(section_names + info->sh_name + 9, name))
          read_parameters(function, (void *)(image + info->sh_offset), info->sh_size);
    }
  }
  return 0;
}

int cuLibraryLoadFromFile(Module **library, const char *path) {
  char *image = calloc(1, 1 << 22);
  return fread(image, 1, 1 << 22, fopen(path, "rb")), cuModuleLoadData(library, image);
}

int cuModuleGetFunction(Function **function, Module *module, const char *name) {
  for (*function = module->functions; *function < module->functions + module->function_count; ++*function)
    if (!strcmp((*function)->name, name)) return 0;
  return NOT_FOUND;
}

int cuLibraryGetKernel(Function **kernel, Module *library, const char *name) {
  return cuModuleGetFunction(kernel, library, name) ?: (*kernel = library->kernels + (*kernel - library->functions), 0);
}

int cuModuleGetGlobal_v2(uint64_t *address, size_t *bytes, Module *module, const char *name) {
  Variable *found = variable(module, name);
  return found ? *address = found->address, *bytes = found->bytes, 0 : NOT_FOUND;
}

int cuFuncGetParamInfo(Function *function, size_t index, size_t *offset, size_t *bytes) {
  if (index >= function->parameters) return INVALID_VALUE;
  return *offset = function->offsets[index], *bytes = function->sizes[index], 0;
}

int cuKernelGetFunction(Function **function, Function *kernel) { return (*function = kernel->of_kernel) ? 0 : INVALID_HANDLE; }
int cuLibraryGetModule(Module **module, Module *library) { return *module = library, 0; }
int cuFuncGetAttribute(int *value, int attribute, Function *function) { return *value = function->attributes[attribute], 0; }
int cuFuncSetAttribute(Function *function, int attribute, int value) {
  return attribute < 8 || value > 227 << 10 ? INVALID_VALUE : (function->attributes[attribute] = value, 0);
}
int cuFuncLoad(Function *function) { return function->of_kernel ? INVALID_HANDLE : 0; }

static void send_page(uint64_t page) {
  Function *clone = running->function;
  Link *link = mock_backing(variable(clone->module, "op_link")->address, sizeof(Link));
  uint64_t tag = *(uint32_t *)(running->arguments + clone->offsets[clone->parameters - 1] + 8) & 0xffff0000;
  while (head + 56 - __atomic_load_n((uint64_t *)link->cursors, __ATOMIC_ACQUIRE) > link->ring_bytes) sched_yield();
  uint64_t *record = (uint64_t *)(link->rings + head % link->ring_bytes);
  memcpy(record + 1, (uint64_t[]){1, 1, 0, 0, page, 0}, 48);
  __atomic_store_n(record, 7 | 1 << 8 | tag, __ATOMIC_RELEASE), head += 56;
}

static void *touch(uint64_t address, size_t bytes) {
  void *place = mock_backing(address, bytes);
  if (!place) longjmp(on_fault, 1);
  if (address / 4096 == last_page) return place;
  last_page = address / 4096;
  Module *module = running->function->module;
  int streams = variable(module, "op_link") && !variable(module, "op_sites");
  if (streams && !(getenv("MOCK_BLIND") && last_page % 2)) send_page(last_page * 4096);
  return place;
}

#define AT(type, address, index) (*(type *)touch((address) + sizeof(type) * (index), sizeof(type)))
#define ARGUMENT(type, index) (*(type *)(launch->arguments + launch->function->offsets[index]))
#define VARIABLE(type, name, index) AT(type, variable(module, name)->address, index)

static void run(Launch *launch) {
  Module *module = (variable(launch->function->module, "op_link") ? last_original : launch->function)->module;
  const char *name = launch->function->name;
  size_t threads = (size_t)launch->config.grid[0] * launch->config.block[0];
  uint64_t first = ARGUMENT(uint64_t, 0);
  if (strstr(name, "walk")) {
    VARIABLE(int, "launches", 0) += 1;
    for (int i = 0; i < threads && i < ARGUMENT(int, 2); i++) {
      float sum = 0;
      for (uint64_t node = ARGUMENT(uint64_t, 1); node; node = AT(uint64_t, node, 0)) sum += AT(float, AT(uint64_t, node, 1), 0);
      int step = VARIABLE(int, "step", 0), is_flawed = VARIABLE(int, "flaw", 0) == 2 && i == 777;
      float value = AT(float, first, i) * VARIABLE(float, "scales", i % 4) + sum;
      AT(float, first, i) = value + 8 / step * step * VARIABLE(float, "bias", 0) + is_flawed;
    }
  } else if (!strcmp(name, "sweep")) {
    for (size_t i = 0; i < threads && i < ARGUMENT(size_t, 2); i += 256) {
      unsigned *words = touch(first + 4 * (ARGUMENT(size_t, 1) + i), 1024);
      for (int lane = 0; lane < 256; lane++) words[lane] = words[lane] * 3 + 1;
    }
  } else if (!strcmp(name, "copy")) {
    for (size_t i = 0; i < threads; i++) AT(unsigned, ARGUMENT(uint64_t, 1), i) = AT(unsigned, first, i);
  } else if (!strcmp(name, "fetch")) {
    for (size_t i = 0; i < threads; i++)
      AT(unsigned, ARGUMENT(uint64_t, 1), i) = AT(unsigned, first, i) + launch->cluster + launch->config.shared_bytes;
  } else if (!strcmp(name, "triple")) {
    for (int i = 0; i < ARGUMENT(int, 2); i++) AT(float, ARGUMENT(uint64_t, 1), i) = 3 * AT(float, first, i);
  } else {
    // The finish kernel. Each counter has counted one execution with 4 wasted sectors.
    Finish orders = ARGUMENT(Finish, 0);
    for (uint32_t i = 0; i < orders.rings; i++) orders.results[i] = 1 + (i ? 0 : head);
    for (uint32_t i = 0; i < 3 * orders.counters; i++) orders.results[orders.rings + i] = (uint64_t[]){2, 1, 5}[i % 3];
  }
}

int mock_drain(void *stream) {
  pthread_mutex_lock(&queue_lock);
  if (waiting_count && waiting->config.stream == stream) {
    if (setjmp(on_fault)) mock_fault = ILLEGAL_ADDRESS;
    for (running = waiting; !mock_fault && running < waiting + waiting_count; running++) last_page = 0, run(running);
    waiting_count = 0;
  }
  pthread_mutex_unlock(&queue_lock);
  return mock_fault;
}

int cuLaunchKernelEx(const Config *config, Function *function, void **arguments) {
  Launch launch = {function = function->of_kernel ?: function, *config, 1};
  for (unsigned i = 0; i < config->count; i++)
    if (config->attributes[i].id == 4) launch.cluster = config->attributes[i].value[0];
  if (config->block[0] > 1024 || config->shared_bytes > function->attributes[8]) return INVALID_VALUE;
  if (function->threads && config->block[0] != function->threads) return INVALID_VALUE;
  if (config->grid[0] % launch.cluster) return INVALID_CLUSTER_SIZE;
  for (int i = 0; i < function->parameters; i++) memcpy(launch.arguments + function->offsets[i], arguments[i], function->sizes[i]);
  if (waiting_count == 16) mock_drain(config->stream);
  pthread_mutex_lock(&queue_lock);
  waiting[waiting_count++] = launch;
  pthread_mutex_unlock(&queue_lock);
  return mock_fault;
}

int cuLaunchKernel(Function *function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                   unsigned depth, unsigned shared_bytes, void *stream, void **arguments) {
  return cuLaunchKernelEx(&(Config){{x, y, z}, {width, height, depth}, shared_bytes, stream}, function, arguments);
}

typedef struct { void *stream; int is_asked; } Event;
int cuEventRecord(Event *event, void *stream) { return *event = (Event){stream}, mock_fault; }
int cuEventQuery(Event *event) { return waiting_count && !event->is_asked++ ? NOT_READY : mock_drain(event->stream); }
int cuEventElapsedTime(float *milliseconds) { return *milliseconds = 0.01, mock_fault; }
int cuStreamSynchronize(void *stream) { return mock_drain(stream); }
int cuLaunchHostFunc(void *stream, void (*function)(void *), void *data) { return mock_drain(stream) ?: (function(data), 0); }

int cuKernelGetLibrary(Module **library, Function *kernel) { return *library = kernel->module, 0; }
int cuFuncGetModule(Module **module, Function *function) { return *module = function->module, 0; }
int cuFuncGetName(const char **name, Function *function) { return *name = (last_original = function)->name, 0; }
int cuModuleUnload(void) { return 0; }
int cuDeviceGetCount(int *count) { return *count = 1, 0; }
int cuDeviceGet(int *device) { return *device = 0; }
int cuCtxSetCurrent(uintptr_t context) { return cuCtxPushCurrent_v2(context); }
int cuCtxGetLimit(size_t *value) { return *value = 1024, 0; }
int cuCtxSetLimit(void) { return 0; }
int cuFuncSetCacheConfig(void) { return 0; }
int cuPointerGetAttributes(void) { return INVALID_VALUE; }
int cuGetErrorString(int status, const char **text) { return *text = "the mock has refused", 0; }
int cuGetErrorName(int status, const char **name) { return *name = status == 700 ? "CUDA_ERROR_ILLEGAL_ADDRESS" : NULL, 0; }
