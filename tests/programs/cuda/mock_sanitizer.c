// A libsanitizer-public.so for mock_driver.c. It patches nothing, and prints what it is asked to do.
//
// With $MOCK_TAKEN set, another profiler has the subscription.
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID_PARAMETER = 1, MAX_LIMIT_REACHED = 10 };

extern void (*mock_subscriber)(void *user, unsigned domain, unsigned number, const void *data);

int sanitizerSubscribe(void **handle, void *callback) {
  if (getenv("MOCK_TAKEN")) return MAX_LIMIT_REACHED;
  return mock_subscriber = callback, puts("subscribed"), 0;
}

int sanitizerEnableCallback(void) { return 0; }
int sanitizerAddPatches(const char *cubin) { return memcmp(cubin, ELFMAG, SELFMAG) ? INVALID_PARAMETER : 0; }
int sanitizerPatchInstructions(void) { return 0; }
int sanitizerPatchModule(void) { return puts("patched"), 0; }
int sanitizerUnpatchModule(void) { return puts("restored"), 0; }
int sanitizerGetFunctionPcAndSize(void *module, const char *name, uint64_t *address) { return *address = 0x7000, 0; }

int sanitizerSetLaunchCallbackData(void *launch, void *function, void *stream, void *orders) {
  if (orders) puts("ordered");
  return 0;
}
