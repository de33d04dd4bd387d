// Memory, with the driver's rules. The host cannot touch device memory, small allocations share pages, pinned and device
// memory share blocks of 32 MiB, no copy may leave its allocation, and a reservation moves unless it starts such a block
// that was free when the driver started.
#include "mock_card.h"

#include <stdio.h>
#include <sys/mman.h>

enum { GRANULE = 2 << 20, BLOCK = 32 << 20, MOST = 4096 };
enum Kind { DEVICE, MANAGED, HOST, MAPPED, SHUT, RESERVED };
typedef struct { uint64_t start, bytes; char *backing; enum Kind kind; } Range;

static Range ranges[MOST];
static int range_count;

static uint64_t taken_at_start[MOST][2];

int cuInit(unsigned flags) {
  FILE *maps = fopen("/proc/self/maps", "r");
  for (int i = 0; i < MOST && fscanf(maps, "%lx-%lx%*[^\n]", taken_at_start[i], taken_at_start[i] + 1) == 2;) i++;
  return fclose(maps), 0;
}

static uint64_t add(uint64_t start, uint64_t bytes, void *backing, enum Kind kind) {
  return ranges[__atomic_fetch_add(&range_count, 1, __ATOMIC_SEQ_CST)] = (Range){start, bytes, backing, kind}, start;
}

static Range *find(uint64_t address, int is_reservation) {
  for (Range *range = ranges; range < ranges + range_count; range++)
    if (address - range->start < range->bytes && (range->kind == RESERVED) == is_reservation) return range;
  return NULL;
}

void *mock_backing(uint64_t address, size_t bytes) {
  Range *range = find(address, 0);
  int is_inside = range && range->kind != SHUT && address + bytes <= range->start + range->bytes;
  return is_inside ? range->backing + (address - range->start) : NULL;
}

static uint64_t up(uint64_t number, uint64_t unit) { return (number + unit - 1) / unit * unit; }

static void *map(uint64_t address, size_t bytes, int protection) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED_NOREPLACE : 0);
  return mmap((void *)address, bytes, protection, flags, -1, 0);
}

static uint64_t blocks(size_t bytes) { return up((uint64_t)map(0, up(bytes, BLOCK) + BLOCK, PROT_NONE), BLOCK); }

static uint64_t granules(size_t bytes) {
  static uint64_t next, end;
  // The first granule of a block is the driver's own.
  if (next + (bytes = up(bytes, GRANULE)) > end) end = up((next = blocks(bytes + GRANULE) + GRANULE) + bytes, BLOCK);
  return (next += bytes) - bytes;
}

static uint64_t allocate(size_t bytes, enum Kind kind) {
  static uint64_t next, end;
  if (kind != DEVICE) {
    uint64_t start = granules(bytes);
    mprotect((void *)start, up(bytes, GRANULE), PROT_READ | PROT_WRITE);
    return add(start, bytes, (void *)start, kind);
  }
  if (next + bytes > end) end = (next = granules(bytes)) + up(bytes, GRANULE);
  next += up(bytes, 512);
  return add(next - up(bytes, 512), bytes, calloc(1, bytes), kind);
}

uint64_t mock_variable(size_t bytes, int is_managed) {
  static uint64_t next;
  if (is_managed) return allocate(bytes, MANAGED);
  next = (next ?: granules(GRANULE)) + up(bytes, 8);
  return add(next - up(bytes, 8), bytes, calloc(1, bytes), DEVICE);
}

int cuMemAlloc_v2(uint64_t *address, size_t bytes) { return *address = allocate(bytes, DEVICE), 0; }
int cuMemAllocHost_v2(uint64_t *address, size_t bytes) { return *address = allocate(bytes, HOST), 0; }
int cuMemAllocManaged(uint64_t *address, size_t bytes) { return *address = allocate(bytes, MANAGED), 0; }
int cuMemHostRegister_v2(void *host, size_t bytes) { return add((uint64_t)host, bytes, host, HOST), 0; }
int cuMemGetAllocationGranularity(size_t *bytes) { return *bytes = GRANULE, 0; }

// With $MOCK_CROWDED set, no wish is granted.
int cuMemAddressReserve(uint64_t *address, size_t bytes, size_t alignment, uint64_t wish, uint64_t flags) {
  if (flags || bytes % GRANULE || wish % 4096) return INVALID_VALUE;
  wish = up(wish, BLOCK);
  for (int i = 0; i < MOST; i++)
    if (wish < taken_at_start[i][1] && taken_at_start[i][0] < wish + bytes) wish = 0;
  int is_granted = wish && !getenv("MOCK_CROWDED") && map(wish, up(bytes, BLOCK), PROT_NONE) == (void *)wish;
  return *address = add(is_granted ? wish : blocks(bytes), bytes, NULL, RESERVED), 0;
}

int cuMemCreate(Range **memory, size_t bytes, const int *properties, uint64_t flags) {
  if (flags || bytes % GRANULE || properties[0] != 1 || properties[2] != 1) return INVALID_VALUE;
  return *(*memory = malloc(sizeof(Range))) = (Range){0, bytes, malloc(bytes)}, 0;
}

int cuMemMap(uint64_t start, size_t bytes, size_t offset, Range *memory, uint64_t flags) {
  Range *reserved = find(start, 1);
  if (offset || flags || start % GRANULE || bytes != memory->bytes || find(start, 0)) return INVALID_VALUE;
  if (!reserved || start + bytes > reserved->start + reserved->bytes) return INVALID_VALUE;
  return add(start, bytes, memory->backing, SHUT), 0;
}

int cuMemSetAccess(uint64_t start, size_t bytes, const int *access, size_t count) {
  Range *range = find(start, 0);
  if (!range || range->start != start || range->bytes != bytes || access[0] != 1 || access[2] != 3) return INVALID_VALUE;
  return range->kind = MAPPED, 0;
}

int cuMemGetAddressRange_v2(uint64_t *start, size_t *bytes, uint64_t address) {
  Range *range = find(address, 0);
  return range ? *start = range->start, *bytes = range->bytes, 0 : NOT_FOUND;
}

int cuPointerGetAttribute(uint64_t *value, int attribute, uint64_t address) {
  Range *range = find(address, 0);
  if (range && attribute == 3) return *value = address, 0;
  return range && attribute == 8 ? *(int *)value = range->kind == MANAGED, 0 : INVALID_VALUE;
}

// Only mappings that follow each other can be crossed.
static int copy(char *host, uint64_t address, size_t bytes, int is_upload, void *stream) {
  for (int status = mock_drain(stream); status;) return status;
  for (size_t done = 0, piece; done < bytes; done += piece) {
    Range *range = find(address + done, 0);
    piece = range && range->kind == MAPPED ? range->start + range->bytes - address - done : bytes;
    if (piece > bytes - done) piece = bytes - done;
    char *backing = mock_backing(address + done, piece);
    if (!backing) return INVALID_VALUE;
    is_upload ? memcpy(backing, host + done, piece) : memcpy(host + done, backing, piece);
  }
  return 0;
}

int cuMemcpyHtoDAsync_v2(uint64_t to, char *from, size_t bytes, void *stream) { return copy(from, to, bytes, 1, stream); }
int cuMemcpyDtoHAsync_v2(char *to, uint64_t from, size_t bytes, void *stream) { return copy(to, from, bytes, 0, stream); }
int cuMemcpyAsync(char *to, uint64_t from, size_t bytes, void *stream) { return copy(to, from, bytes, 0, stream); }
int cuMemcpyHtoD_v2(uint64_t to, char *from, size_t bytes) { return copy(from, to, bytes, 1, NULL); }
int cuMemcpyDtoH_v2(char *to, uint64_t from, size_t bytes) { return copy(to, from, bytes, 0, NULL); }

// The machine code for `tensormap.replace` shows that the address is the first word.
int cuTensorMapEncodeTiled(uint64_t *map, int type, unsigned rank, uint64_t address) {
  return memset(map, 0, 128), *map = address, 0;
}
