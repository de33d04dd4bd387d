/* An analyzer that counts, for each source line, the bytes that it moves and how full its waves are.
 *
 *   cc -O2 -shared -fPIC -I analyzers/include assets/examples/analyzers/lane_use.c -o liblane_use.so
 *   omniprobe -i -a ./liblane_use.so -- ./app
 */
#include <omniprobe_analyzer.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  char *file;
  uint64_t line, executions, lanes, bytes;
} site;

typedef struct {
  site *sites;
  size_t count;
  uint32_t wave_size;
} state;

static void *checked(void *memory) {
  if (!memory) abort();
  return memory;
}

static void add(state *self, size_t id, const char *file, site more) {
  if (id >= self->count) {
    self->sites = checked(realloc(self->sites, (id + 1) * sizeof(site)));
    memset(self->sites + self->count, 0, (id + 1 - self->count) * sizeof(site));
    self->count = id + 1;
  }
  site *known = &self->sites[id];
  if (!known->file) known->file = checked(strdup(file));
  known->line = more.line;
  known->executions += more.executions;
  known->lanes += more.lanes;
  known->bytes += more.bytes;
}

static void *begin(const omniprobe_dispatch *dispatch) {
  state *self = checked(calloc(1, sizeof(state)));
  self->wave_size = dispatch->wave_size;
  return self;
}

static void read_record(void *self, const omniprobe_record *record, omniprobe_rows *rows) {
  (void)rows;
  site once = {NULL, record->line, 1, record->lanes, (uint64_t)record->lanes * record->bytes};
  add(self, record->site, record->file, once);
}

static void merge(void *self, const void *other_state) {
  const state *other = other_state;
  for (size_t id = 0; id < other->count; id++)
    if (other->sites[id].file) add(self, id, other->sites[id].file, other->sites[id]);
}

static const char *end(void *whole, omniprobe_rows *rows) {
  const state *self = whole;
  for (size_t id = 0; id < self->count; id++) {
    const site *it = &self->sites[id];
    if (!it->file) continue;
    double fullness = (double)it->lanes / (double)(it->executions * self->wave_size);
    omniprobe_value row[] = {
        {.as_text = it->file}, {.as_unsigned = it->line}, {.as_unsigned = it->bytes}, {.as_float = fullness}};
    rows->add(rows, row);
  }
  return NULL;
}

static void release(void *whole) {
  state *self = whole;
  for (size_t id = 0; id < self->count; id++) free(self->sites[id].file);
  free(self->sites);
  free(self);
}

const omniprobe_analyzer *omniprobe_analyzer_entry(void) {
  static const omniprobe_column columns[] = {
      {"file", OMNIPROBE_TEXT}, {"line", OMNIPROBE_UNSIGNED}, {"bytes", OMNIPROBE_UNSIGNED}, {"fullness", OMNIPROBE_FLOAT}};
  static const omniprobe_analyzer analyzer = {
      OMNIPROBE_ANALYZER_VERSION, OMNIPROBE_ACCESS, "LaneUse", columns, 4, begin, read_record, merge, end, release};
  return &analyzer;
}
