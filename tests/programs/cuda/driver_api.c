// Loads and launches kernels.cu through the driver API, in each of the ways that are intercepted. It runs on a GPU, and
// on mock_driver.c. Usage: driver_api IMAGE WAY...
#define _GNU_SOURCE
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(call) \
  for (int status = (call); status; exit(1)) printf("%s gave %d\n", #call, status)

static const char *path;
static char image[1 << 22];
static size_t image_bytes;
static CUcontext context;
static CUdeviceptr data;
static char step = 3;
static void *arguments[] = {&data, &step};

static CUfunction fill_from(const void *code, CUmodule *module) {
  CUfunction function;
  CHECK(cuModuleLoadData(module, code));
  CHECK(cuModuleGetFunction(&function, *module, "fill"));
  return function;
}

static CUfunction fill(void) {
  CUmodule module;
  return fill_from(image, &module);
}

static void launch(CUfunction function, CUstream stream) {
  CHECK(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, stream, arguments, NULL));
}

static void by_name(void) { launch(fill(), NULL); }

static void from_file(void) {
  CUmodule module;
  CUfunction function;
  CHECK(cuModuleLoad(&module, path));
  CHECK(cuModuleGetFunction(&function, module, "fill"));
  launch(function, NULL);
}

static void by_dlsym(void) {
  __typeof__(cuLaunchKernel) *found = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel");
  CHECK(found(fill(), 1, 1, 1, 32, 1, 1, 0, NULL, arguments, NULL));
}

static void by_proc_address(void) {
  __typeof__(cuGetProcAddress) *ask = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
  __typeof__(cuLaunchKernelEx) *found;
  CHECK(ask("cuGetProcAddress", (void **)&ask, 12000, 0, NULL));
  CHECK(ask("cuLaunchKernelEx", (void **)&found, 13000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, NULL));
  CUlaunchConfig config = {1, 1, 1, 32, 1, 1};
  CHECK(found(&config, fill(), arguments, NULL));
}

static void with_extra(void) {
  struct { CUdeviceptr data; char step; } buffer = {data, step};
  size_t bytes = 9;
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
  CHECK(cuLaunchKernel(fill(), 1, 1, 1, 32, 1, 1, 0, NULL, NULL, extra));
}

static void from_library(void) {
  CUlibrary library;
  CUkernel kernel;
  CHECK(cuLibraryLoadFromFile(&library, path, NULL, NULL, 0, NULL, NULL, 0));
  CHECK(cuLibraryGetKernel(&kernel, library, "fill"));
  launch((CUfunction)kernel, NULL);
}

static void from_link(void) {
  CUlinkState link;
  CUmodule module;
  void *cubin;
  CHECK(cuLinkCreate(0, NULL, NULL, &link));
  CHECK(cuLinkAddData(link, CU_JIT_INPUT_PTX, image, image_bytes + 1, "kernels", 0, NULL, NULL));
  CHECK(cuLinkComplete(link, &cubin, NULL));
  launch(fill_from(cubin, &module), NULL);
  CHECK(cuLinkDestroy(link));
}

static void with_unloading(void) {
  CUmodule module;
  for (int i = 0; i < 2; i++) {
    launch(fill_from(image, &module), NULL);
    CHECK(cuModuleUnload(module));
  }
}

static void in_other_contexts(void) {
  CUdeviceptr first = data;
  for (int i = 0; i < 2; i++) {
    CUcontext other;
    CHECK(cuCtxCreate(&other, NULL, 0, 0));
    CHECK(cuMemAlloc(&data, 256));
    by_name();
    CHECK(cuCtxDestroy(other));
  }
  data = first;
}

static void *launch_many(void *function) {
  CHECK(cuCtxPushCurrent(context));
  for (int i = 0; i < 25; i++) launch(function, CU_STREAM_PER_THREAD);
  return NULL;
}

static void in_threads(void) {
  pthread_t threads[4];
  CUfunction function = fill();
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, launch_many, function);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

static void launch_often(CUfunction function, CUstream stream, int times) {
  for (int i = 0; i < times; i++) {
    launch(function, stream);
    CHECK(cuStreamSynchronize(stream));
  }
}

static void often_in(CUstream stream) { launch_often(fill(), stream, 2000); }

// The mock gives the second module the first one's handles.
static void often_then_reloaded(void) {
  CUmodule module;
  launch_often(fill_from(image, &module), NULL, 2000);
  CHECK(cuModuleUnload(module));
  by_name();
}

static void *launch_once_and_unload(void *module) {
  CUfunction function;
  CHECK(cuCtxPushCurrent(context));
  CHECK(cuModuleGetFunction(&function, module, "fill"));
  launch(function, NULL);
  CHECK(cuModuleUnload(module));
  return NULL;
}

static void often_then_unloaded_by_another_thread(void) {
  CUmodule module;
  pthread_t thread;
  launch_often(fill_from(image, &module), NULL, 1999);
  pthread_create(&thread, NULL, launch_once_and_unload, module);
  pthread_join(thread, NULL);
  by_name();
}

// A new kernel comes before the last launch, and finds the stream idle.
static void often_with_a_break(void) {
  CUfunction function = fill();
  launch_often(function, NULL, 1999);
  by_name();
  launch_often(function, NULL, 1);
}

static void often_then_in_another_context(void) {
  CUlibrary library;
  CUkernel kernel;
  CUcontext other;
  CHECK(cuLibraryLoadFromFile(&library, path, NULL, NULL, 0, NULL, NULL, 0));
  CHECK(cuLibraryGetKernel(&kernel, library, "fill"));
  launch_often((CUfunction)kernel, NULL, 2000);
  CHECK(cuCtxCreate(&other, NULL, 0, 0));
  launch_often((CUfunction)kernel, NULL, 1);
}

static void often(void) { often_in(CU_STREAM_PER_THREAD); }

static void often_in_legacy(void) { often_in(CU_STREAM_LEGACY); }

// As an autotuner times a library's kernel that it then does not use.
static void often_in_trial(void) {
  void (*set_trial)(_Bool) = dlsym(RTLD_DEFAULT, "omniprobe_set_trial");
  CUmodule module;
  CUfunction clear;
  fill_from(image, &module);
  CHECK(cuModuleGetFunction(&clear, module, "clear"));
  set_trial(1);
  for (int i = 0; i < 2000; i++) {
    launch(clear, NULL);
    CHECK(cuStreamSynchronize(NULL));
  }
  set_trial(0);
}

// After many other launches, ten rounds of a model whose last four layers have nine times the work of its first four.
static void unequal_layers(void) {
  CUmodule module;
  CUfunction layer = fill_from(image, &module), clear;
  CHECK(cuModuleGetFunction(&clear, module, "clear"));
  for (int i = -304; i < 80; i++) {
    step = i & 4 ? 45 : 5;
    launch(i < 0 ? clear : layer, NULL);
    CHECK(cuStreamSynchronize(NULL));
  }
}

// Six steps of a model with 300 shapes.
static void training_steps(void) {
  CUfunction function = fill();
  for (int i = 0; i < 6; i++) {
    puts("next step");
    for (int grid = 1; grid <= 300; grid++) CHECK(cuLaunchKernel(function, grid, 1, 1, 32, 1, 1, 0, NULL, arguments, NULL));
    CHECK(cuStreamSynchronize(NULL));
  }
}

// A capture that stays open.
static void begin_capture(void) {
  CUstream stream;
  CHECK(cuStreamCreate(&stream, 0));
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
}

static CUgraphExec instantiate(CUstream *stream) {
  CUfunction function = fill();
  CUgraph graph;
  CUgraphExec executable;
  CHECK(cuStreamCreate(stream, 0));
  CHECK(cuStreamBeginCapture(*stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  launch(function, *stream);
  CHECK(cuStreamEndCapture(*stream, &graph));
  CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  CHECK(cuGraphDestroy(graph));
  return executable;
}

static void in_graph(void) {
  CUstream stream;
  CUgraphExec executable = instantiate(&stream);
  for (int i = 0; i < 3; i++) CHECK(cuGraphLaunch(executable, stream));
  CHECK(cuGraphExecDestroy(executable));
}

static void often_in_graph(void) {
  CUstream stream;
  CUgraphExec executable = instantiate(&stream);
  for (int i = 0; i < 2000; i++) {
    CHECK(cuGraphLaunch(executable, stream));
    CHECK(cuStreamSynchronize(stream));
  }
}

static void replay(CUgraphExec executable, CUstream stream) {
  for (int i = 0; i < 4; i++) CHECK(cuGraphLaunch(executable, stream));
}

static void in_graph_from_two_places(void) {
  CUstream stream;
  CUgraphExec executable = instantiate(&stream);
  for (int i = 0; i < 4; i++) CHECK(cuGraphLaunch(executable, stream));
  replay(executable, stream);
  CHECK(cuGraphExecDestroy(executable));
}

static void with_fork(void) {
  int status;
  by_name();
  fflush(stdout);
  if (fork() == 0) exit(0);
  CHECK(wait(&status) < 0);
  by_name();
}

static void refused(void) { CHECK(cuLaunchKernel(fill(), 1, 1, 1, 2000, 1, 1, 0, NULL, arguments, NULL) == CUDA_SUCCESS); }

static void leave_at_once(void) { _exit(0); }

static void crash_after_waiting(void) {
  by_name();
  CHECK(cuStreamSynchronize(NULL));
  abort();
}

int main(int count, char **words) {
  static const struct { const char *name; void (*run)(void); } ways[] = {
      {"name", by_name},       {"dlsym", by_dlsym}, {"proc-address", by_proc_address}, {"extra", with_extra},
      {"library", from_library}, {"link", from_link}, {"unload", with_unloading},      {"contexts", in_other_contexts},
      {"threads", in_threads}, {"graph", in_graph}, {"fork", with_fork},               {"refused", refused},
      {"crash", crash_after_waiting}, {"often", often}, {"legacy", often_in_legacy}, {"begin-capture", begin_capture},
      {"file", from_file}, {"reload", often_then_reloaded}, {"two-places", in_graph_from_two_places},
      {"often-in-graph", often_in_graph}, {"leave", leave_at_once}, {"trial", often_in_trial},
      {"layers", unequal_layers}, {"steps", training_steps}, {"break", often_with_a_break},
      {"move", often_then_in_another_context}, {"hand-over", often_then_unloaded_by_another_thread}};
  path = words[1];
  image_bytes = fread(image, 1, sizeof image - 1, fopen(path, "rb"));
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxPushCurrent(context));
  CHECK(cuMemAlloc(&data, 256));
  for (int word = 2; word < count; word++)
    for (size_t way = 0; way < sizeof ways / sizeof *ways; way++)
      if (!strcmp(words[word], ways[way].name)) ways[way].run();
  puts("driver_api: ok");
}
