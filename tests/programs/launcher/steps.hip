// Launches one kernel eight times, in and out of ROCTX and NVTX ranges.
#include <hip/hip_runtime.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <thread>

extern "C" int roctxRangePushA(const char *), roctxRangePop();
extern "C" uint64_t roctxRangeStartA(const char *);
extern "C" void roctxRangeStop(uint64_t);

__global__ void fill(float *out) { out[threadIdx.x * 2] = 1; }

int main() {
  float *out;
  if (hipMalloc(&out, 1 << 12) != hipSuccess) return 1;
  auto launch = [&] { fill<<<1, 64>>>(out); };
  auto launch_on_thread = [&](const char *name) {
    std::thread([&] { pthread_setname_np(pthread_self(), name), launch(); }).join();
  };

  launch(); // 0
  if (roctxRangePushA("step") != 0) return 2;
  launch(); // 1
  nvtxRangePushW(L"inner");
  launch(); // 2
  nvtxRangePop();
  launch_on_thread("loader");        // 3
  launch_on_thread("pt_autograd_0"); // 4
  roctxRangePop();

  (void)hipProfilerStart();
  uint64_t everywhere = roctxRangeStartA("everywhere");
  launch_on_thread("loader"); // 5
  roctxRangeStop(everywhere);

  nvtxDomainHandle_t domain = nvtxDomainCreateA("mine");
  nvtxEventAttributes_t attributes = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  attributes.message.registered = nvtxDomainRegisterStringA(domain, "last");
  nvtxRangeId_t last = nvtxDomainRangeStartEx(domain, &attributes);
  launch(); // 6
  nvtxDomainRangeEnd(domain, last);
  (void)hipProfilerStop();
  launch(); // 7
  return hipDeviceSynchronize();
}
