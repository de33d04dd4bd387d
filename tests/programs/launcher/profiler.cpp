// Takes the program's queues as rocprofv3 does: it replaces hsa_queue_create, never calls what was there before, and
// adds a packet behind each dispatch. PRIORITY says whether the runtime loads it before omniprobe (25) or after.
#include <hsa/hsa.h>
#define AMD_INTERNAL_BUILD
#include <atomic>
#include <cstdio>
#include <hsa_api_trace.h>

static decltype(hsa_amd_queue_intercept_create) *create_interceptible;
static decltype(hsa_amd_queue_intercept_register) *add_handler;
static std::atomic<int> launches;

static void on_packets(const void *packets, uint64_t count, uint64_t, void *, hsa_amd_queue_intercept_packet_writer write) {
  for (uint64_t index = 0; index < count; index++) {
    auto *packet = (const hsa_kernel_dispatch_packet_t *)packets + index;
    write(packet, 1);
    if ((packet->header & 0xff) != HSA_PACKET_TYPE_KERNEL_DISPATCH) continue;
    // The test launches 3 workgroups of 7 threads, which neither the runtime nor omniprobe does.
    launches += packet->grid_size_x == 21 && packet->workgroup_size_x == 7;
    hsa_barrier_and_packet_t barrier = {HSA_PACKET_TYPE_BARRIER_AND};
    write(&barrier, 1);
  }
}

static hsa_status_t create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                           void (*callback)(hsa_status_t, hsa_queue_t *, void *), void *data, uint32_t private_size,
                           uint32_t group_size, hsa_queue_t **queue) {
  hsa_status_t status = create_interceptible(agent, size, type, callback, data, private_size, group_size, queue);
  return status == HSA_STATUS_SUCCESS ? add_handler(*queue, on_packets, nullptr) : status;
}

__attribute__((destructor)) static void report() {
  if (add_handler) std::fprintf(stderr, "profiler: %d launches\n", launches.load());
}

extern "C" {
extern const uint32_t HSA_AMD_TOOL_PRIORITY = PRIORITY;

bool OnLoad(HsaApiTable *table, uint64_t, uint64_t, const char *const *) {
  create_interceptible = table->amd_ext_->hsa_amd_queue_intercept_create_fn;
  add_handler = table->amd_ext_->hsa_amd_queue_intercept_register_fn;
  table->core_->hsa_queue_create_fn = create;
  return true;
}
}
