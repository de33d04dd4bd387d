// ROCm's SMI library must list the GPUs that HIP does, in the same slots. AMD's benchmarks start by matching the two.
#include <hip/hip_runtime.h>

#include "check.h"

extern "C" {
int rsmi_init(uint64_t flags);
int rsmi_num_monitor_devices(uint32_t *count);
int rsmi_dev_pci_id_get(uint32_t index, uint64_t *slot);
int rsmi_dev_id_get(uint32_t index, uint16_t *product);
int rsmi_dev_memory_total_get(uint32_t index, int kind, uint64_t *bytes);
}

int main() {
  uint32_t count = 0;
  EXPECT(rsmi_init(0) == 0 && rsmi_num_monitor_devices(&count) == 0 && count == 2);
  for (uint32_t gpu = 0; gpu < count; gpu++) {
    hipDeviceProp_t properties;
    check(hipGetDeviceProperties(&properties, gpu));
    uint64_t slot, bytes;
    uint16_t product;
    EXPECT(rsmi_dev_pci_id_get(gpu, &slot) == 0 && slot == uint64_t(properties.pciBusID) << 8);
    EXPECT(rsmi_dev_id_get(gpu, &product) == 0 && product == 0x74a1);
    EXPECT(rsmi_dev_memory_total_get(gpu, 0, &bytes) == 0 && bytes == properties.totalGlobalMem);
  }
  return verdict("smi");
}
