// Looks symbols up as programs with no CUDA do. Built with -DLIBRARY it is a library that wraps `getppid`.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#ifdef LIBRARY
// If RTLD_NEXT were taken from the preload's place in the list and not from ours, this would call itself for ever.
pid_t getppid(void) { return -((pid_t(*)(void))dlsym(RTLD_NEXT, "getppid"))(); }
#else
int main(void) {
  printf("wrapped: %d\n", getppid() < 0);
  void *handles[] = {RTLD_DEFAULT, RTLD_NEXT, dlopen(NULL, RTLD_NOW), dlopen("libc.so.6", RTLD_NOW)};
  const char *names[] = {"cuInit", "cuLaunchKernel", "cuGetProcAddress_v2", "cuserid", "no_such_symbol"};
  for (int handle = 0; handle < 4; handle++)
    for (int name = 0; name < 5; name++) {
      void *found = dlsym(handles[handle], names[name]);
      printf("%d %s: found %d, error %d\n", handle, names[name], found != NULL, dlerror() != NULL);
    }
}
#endif
