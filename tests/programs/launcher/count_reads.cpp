// Counts the instructions with which the host reads device memory, each of which is a round trip over PCIe on a card.
//
// It takes all access away from each allocation of device memory. An access then faults, is counted unless it is the
// software GPU's own, and is single-stepped with its page open.
#include <hsa/hsa.h>
#define AMD_INTERNAL_BUILD
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <hsa_api_trace.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <ucontext.h>

constexpr uintptr_t PAGE = 4096;
constexpr greg_t TRAP_FLAG = 0x100, FAULT_WAS_WRITE = 2;

static AmdExtTable real;
static std::atomic<long> reads;
// One thread steps at a time, so that no other slips through an open page and is counted twice.
static std::atomic_flag stepping;
static thread_local void *open_pages[4];
static thread_local int open_count;

static void on_fault(int, siginfo_t *fault, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  if (open_count == 0) {
    while (stepping.test_and_set()) sched_yield();
    char thread[16];
    prctl(PR_GET_NAME, thread);
    reads += !(registers[REG_ERR] & FAULT_WAS_WRITE) && !std::strstr(thread, "gpu");
  }
  void *page = (void *)((uintptr_t)fault->si_addr & -PAGE);
  if (open_count == 4 || mprotect(page, PAGE, PROT_READ | PROT_WRITE) != 0) __builtin_trap();
  open_pages[open_count++] = page;
  registers[REG_EFL] |= TRAP_FLAG;
}

static void on_step(int, siginfo_t *, void *context) {
  while (open_count > 0) mprotect(open_pages[--open_count], PAGE, PROT_NONE);
  ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
  stepping.clear();
}

static hsa_status_t allocate(hsa_amd_memory_pool_t pool, size_t bytes, uint32_t flags, void **result) {
  hsa_status_t status = real.hsa_amd_memory_pool_allocate_fn(pool, bytes, flags, result);
  hsa_amd_memory_pool_location_t location;
  real.hsa_amd_memory_pool_get_info_fn(pool, HSA_AMD_MEMORY_POOL_INFO_LOCATION, &location);
  if (status == HSA_STATUS_SUCCESS && location == HSA_AMD_MEMORY_POOL_LOCATION_GPU) mprotect(*result, bytes, PROT_NONE);
  return status;
}

// Giving the host access maps the memory afresh.
static hsa_status_t allow_access(uint32_t count, const hsa_agent_t *agents, const uint32_t *flags, const void *memory) {
  hsa_status_t status = real.hsa_amd_agents_allow_access_fn(count, agents, flags, memory);
  hsa_amd_pointer_info_t about = {sizeof about};
  hsa_device_type_t owner;
  real.hsa_amd_pointer_info_fn(memory, &about, nullptr, nullptr, nullptr);
  if (hsa_agent_get_info(about.agentOwner, HSA_AGENT_INFO_DEVICE, &owner) == 0 && owner == HSA_DEVICE_TYPE_GPU)
    mprotect(about.agentBaseAddress, about.sizeInBytes, PROT_NONE);
  return status;
}

__attribute__((destructor)) static void report() {
  if (real.hsa_amd_memory_pool_allocate_fn) std::fprintf(stderr, "reads of device memory: %ld\n", reads.load());
}

extern "C" {
extern const uint32_t HSA_AMD_TOOL_PRIORITY = 5;

bool OnLoad(HsaApiTable *table, uint64_t, uint64_t, const char *const *) {
  struct sigaction action = {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = on_fault, sigaction(SIGSEGV, &action, nullptr);
  action.sa_sigaction = on_step, sigaction(SIGTRAP, &action, nullptr);
  real = *table->amd_ext_;
  table->amd_ext_->hsa_amd_memory_pool_allocate_fn = allocate;
  table->amd_ext_->hsa_amd_agents_allow_access_fn = allow_access;
  return true;
}

// Threads that block all signals must still take these two.
int pthread_sigmask(int how, const sigset_t *set, sigset_t *before) noexcept {
  static auto next = (decltype(pthread_sigmask) *)dlsym(RTLD_NEXT, "pthread_sigmask");
  if (!set) return next(how, set, before);
  sigset_t fewer = *set;
  sigdelset(&fewer, SIGSEGV), sigdelset(&fewer, SIGTRAP);
  return next(how, &fewer, before);
}
}
