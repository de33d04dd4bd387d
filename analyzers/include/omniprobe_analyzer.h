/* The interface for analyzers in shared libraries: omniprobe -i -a ./libmine.so -- ./app
 *
 * A library exports omniprobe_analyzer_entry(). It turns the records of each dispatch into rows, which omniprobe
 * writes as text, CSV, JSON or Parquet. Pointers that omniprobe passes are valid only during the call.
 * Within one version, fields are only ever added, at the end of the structures that omniprobe fills. */
#ifndef OMNIPROBE_ANALYZER_H
#define OMNIPROBE_ANALYZER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OMNIPROBE_ANALYZER_VERSION 1

/* The types of records. An analyzer asks for a set of them. */
enum { OMNIPROBE_ACCESS = 1, OMNIPROBE_BLOCK = 2 };
enum { OMNIPROBE_GLOBAL = 0, OMNIPROBE_LDS = 1, OMNIPROBE_SCRATCH = 2 };
enum { OMNIPROBE_READ = 1, OMNIPROBE_WRITE = 2, OMNIPROBE_READ_WRITE = 3 };
enum { OMNIPROBE_TEXT = 0, OMNIPROBE_UNSIGNED = 1, OMNIPROBE_SIGNED = 2, OMNIPROBE_FLOAT = 3 };

typedef struct {
  const char *kernel;       /* demangled */
  const char *architecture; /* such as gfx942 or sm_90 */
  uint64_t id;
  uint32_t grid[3]; /* in workgroups; zeros if it is not known */
  uint32_t workgroup_size[3];
  uint32_t wave_size;
} omniprobe_dispatch;

/* One wave's execution of one memory access or basic block. */
typedef struct {
  uint32_t type;
  uint32_t site; /* a small number, the same for every execution of this access or block in the dispatch */
  const char *file;
  uint32_t line, column;
  uint64_t mask; /* the active lanes */
  uint64_t time;
  uint32_t workgroup[3];
  uint32_t wave; /* within the workgroup */
  uint32_t xcc, shader_engine, compute_unit;
  uint32_t lanes; /* the number of active lanes */
  /* For an access: */
  uint32_t space, kind, bytes;
  /* For a block: */
  uint32_t block; /* its index in its function */
  uint64_t ticks; /* the time in it; 0 if only the entry is known */
  /* For an access, one for each active lane. In LDS they are offsets. */
  const uint64_t *addresses;
} omniprobe_record;

typedef struct {
  const char *name;
  uint32_t type;
} omniprobe_column;

typedef union {
  const char *as_text; /* NULL leaves the cell empty */
  uint64_t as_unsigned;
  int64_t as_signed;
  double as_float;
} omniprobe_value;

/* rows->add(rows, values) adds a row, with a value for each column. Text is copied. */
typedef struct omniprobe_rows {
  void (*add)(struct omniprobe_rows *rows, const omniprobe_value *values);
} omniprobe_rows;

/* Several threads call these at once, but never with the same state. No exception may leave them. */
typedef struct {
  uint32_t version; /* OMNIPROBE_ANALYZER_VERSION */
  uint32_t records; /* OMNIPROBE_ACCESS, OMNIPROBE_BLOCK, or both */
  const char *name;
  const omniprobe_column *columns;
  size_t column_count;
  /* Makes one thread's state for one dispatch. */
  void *(*begin)(const omniprobe_dispatch *dispatch);
  /* One wave's records all reach one state, in order. */
  void (*read)(void *state, const omniprobe_record *record, omniprobe_rows *rows);
  /* Adds another thread's state to this one. */
  void (*merge)(void *state, const void *other);
  /* Adds the dispatch's rows. Returns NULL, or a reason that fails the run and lives until the state is released. */
  const char *(*end)(void *state, omniprobe_rows *rows);
  /* Called once for every state. */
  void (*release)(void *state);
} omniprobe_analyzer;

__attribute__((visibility("default"))) const omniprobe_analyzer *omniprobe_analyzer_entry(void);

#ifdef __cplusplus
}
#endif
#endif
