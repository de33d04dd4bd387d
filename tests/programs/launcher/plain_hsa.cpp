// Runs the kernel `fill` of the code object argv[1] through HSA alone, twice, shutting the runtime down in between.
// With a second argument, the queue comes from hsa_amd_queue_create, which `newer_rocm.c` supplies.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (std::fprintf(stderr, "failed: %s\n", #condition), std::exit(1)))
#define CHECK(call) REQUIRE((call) == HSA_STATUS_SUCCESS)

static hsa_agent_t gpu;
static hsa_region_t shared;

static hsa_status_t find_gpu(hsa_agent_t agent, void *) {
  hsa_device_type_t type;
  CHECK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
  if (type == HSA_DEVICE_TYPE_GPU) gpu = agent;
  return HSA_STATUS_SUCCESS;
}

static hsa_status_t find_shared(hsa_region_t region, void *) {
  hsa_region_segment_t segment;
  uint32_t flags = 0;
  CHECK(hsa_region_get_info(region, HSA_REGION_INFO_SEGMENT, &segment));
  if (segment == HSA_REGION_SEGMENT_GLOBAL) CHECK(hsa_region_get_info(region, HSA_REGION_INFO_GLOBAL_FLAGS, &flags));
  if (flags & HSA_REGION_GLOBAL_FLAG_KERNARG) shared = region;
  return HSA_STATUS_SUCCESS;
}

static void run(const char *file, bool described) {
  CHECK(hsa_init());
  CHECK(hsa_iterate_agents(find_gpu, nullptr));
  CHECK(hsa_agent_iterate_regions(gpu, find_shared, nullptr));

  hsa_code_object_reader_t reader;
  hsa_executable_t executable;
  hsa_executable_symbol_t symbol;
  uint64_t kernel;
  CHECK(hsa_code_object_reader_create_from_file(open(file, O_RDONLY), &reader));
  CHECK(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr, &executable));
  CHECK(hsa_executable_load_agent_code_object(executable, gpu, reader, nullptr, nullptr));
  CHECK(hsa_executable_freeze(executable, nullptr));
  CHECK(hsa_executable_get_symbol_by_name(executable, "fill.kd", &gpu, &symbol));
  CHECK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &kernel));

  hsa_queue_t *queue;
  if (described) queue = ((hsa_queue_t * (*)(hsa_agent_t)) dlsym(RTLD_DEFAULT, "create_described_queue"))(gpu);
  else CHECK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, UINT32_MAX, UINT32_MAX, &queue));
  CHECK(hsa_amd_profiling_set_profiler_enabled(queue, 1));

  int *out, **arguments;
  hsa_signal_t done;
  CHECK(hsa_memory_allocate(shared, 8192, (void **)&out));
  CHECK(hsa_memory_allocate(shared, 4096, (void **)&arguments));
  *out = 0, *arguments = out;
  // More packets than the queue holds, all of which count one signal down.
  constexpr int PACKETS = 100;
  CHECK(hsa_signal_create(PACKETS, 0, nullptr, &done));
  for (uint64_t index = 0; index < PACKETS; index++) {
    hsa_queue_add_write_index_relaxed(queue, 1);
    while (index - hsa_queue_load_read_index_scacquire(queue) >= queue->size) {}
    auto *packet = (hsa_kernel_dispatch_packet_t *)queue->base_address + index % queue->size;
    std::memset((char *)packet + 4, 0, 60);
    packet->setup = 1, packet->kernel_object = kernel, packet->kernarg_address = arguments;
    packet->workgroup_size_x = packet->grid_size_x = 64;
    packet->workgroup_size_y = packet->workgroup_size_z = packet->grid_size_y = packet->grid_size_z = 1;
    packet->completion_signal = done;
    uint16_t fences = HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
    __atomic_store_n(&packet->header, HSA_PACKET_TYPE_KERNEL_DISPATCH | fences, __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue->doorbell_signal, index);
  }
  while (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_LT, 1, UINT64_MAX, HSA_WAIT_STATE_BLOCKED) > 0) {}

  hsa_amd_profiling_dispatch_time_t time;
  CHECK(hsa_amd_profiling_get_dispatch_time(gpu, done, &time));
  REQUIRE(*out == 1 && time.end > time.start && hsa_signal_load_scacquire(done) == 0);
  CHECK(hsa_queue_destroy(queue));
  CHECK(hsa_executable_destroy(executable));
  CHECK(hsa_shut_down());
}

int main(int argc, char **argv) {
  if (!std::strcmp(argv[1], "--asks-for-sdk"))
    return std::puts(dlsym(RTLD_DEFAULT, "rocprofiler_configure") ? "yes" : "no") < 0;
  run(argv[1], argc > 2);
  run(argv[1], argc > 2);
  std::puts("hsa: ok");
}
