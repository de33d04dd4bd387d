// Stands in for the parts of newer ROCm releases that the installable one lacks: rocprofiler-sdk, which hands tools
// the API table, and hsa_amd_queue_create in that table. The real runtime loads it as an ordinary tool.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct table { uint32_t major, size, step, reserved; void *entries[128]; };
struct description {
  uint16_t version, flags;
  uint8_t engine;
  uint32_t bytes, priority;
  void *callback, *data, *queue, *cu_mask;
  uint32_t type, private_size, cu_mask_bits, rest[9];
};
typedef void table_callback(int, uint64_t, uint64_t, void **, uint64_t, void *);
enum { CORE_QUEUE_CREATE = 7, AMD_QUEUE_CREATE = 86 };

static table_callback *wants_table;
static struct table root, extension;
static int (*plain_queue_create)(uint64_t, uint32_t, uint32_t, void *, void *, uint32_t, uint32_t, void **);

int rocprofiler_at_intercept_table_registration(table_callback *callback, int libraries, void *data) {
  wants_table = libraries == 1 ? callback : NULL;
  return 0;
}

static int amd_queue_create(uint64_t agent, struct description *it, uint32_t count) {
  return plain_queue_create(agent, it->bytes / 64, it->type, it->callback, it->data, it->private_size, -1, &it->queue);
}

void *create_described_queue(uint64_t agent) {
  struct description it = {.version = 1, .bytes = 64 * 64, .priority = 1, .private_size = -1};
  int (*create)(uint64_t, struct description *, uint32_t) = extension.entries[AMD_QUEUE_CREATE];
  return create(agent, &it, 1) == 0 ? it.queue : NULL;
}

_Bool OnLoad(struct table *real, uint64_t version, uint64_t failures, void *names) {
  struct table *core = real->entries[0], *real_extension = real->entries[1];
  plain_queue_create = core->entries[CORE_QUEUE_CREATE];
  memcpy(&root, real, real->size);
  memcpy(&extension, real_extension, real_extension->size);
  extension.size = sizeof extension, extension.entries[AMD_QUEUE_CREATE] = amd_queue_create;
  root.entries[1] = &extension;

  void *(*configure)(uint32_t, const char *, uint32_t, void *) = dlsym(RTLD_DEFAULT, "rocprofiler_configure");
  struct { size_t size; const char *name; uint32_t handle; } id = {sizeof id};
  if (!configure || !configure(10000, "1.0.0", 0, &id) || !wants_table || strcmp(id.name, "omniprobe")) abort();
  wants_table(1, 0, 0, &(void *){&root}, 1, NULL);
  return 1;
}
