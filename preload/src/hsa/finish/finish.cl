// Runs behind each clone. It copies the rings' heads to the host, sums the copies of the counters into host memory, and
// zeroes the counters for the next clone. If the host read them itself, each word would be a round trip over PCIe.
//
// finish.bin holds this, compiled for each GPU. An end-to-end test checks that it is up to date, and can renew it.

// The arguments are `Orders` in mod.rs.
__kernel __attribute__((reqd_work_group_size(64, 1, 1))) void
omniprobe_finish(__global ulong *tickets, __global ulong *counters, __global ulong *results, uint rings,
                 uint ticket_words, uint example_words, uint copy_words, uint copies) {
  uint index = __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x();

  // Clones in other queues may be taking tickets meanwhile.
  if (index < rings) results[index] = __atomic_load_n(&tickets[index * ticket_words], __ATOMIC_RELAXED);

  if (index < example_words) counters[index] = 0;

  if (index < copy_words) {
    __global ulong *word = counters + example_words + index;
    ulong sum = 0;
#pragma unroll 8
    for (uint copy = 0; copy < copies; copy++) sum += word[copy * copy_words];
#pragma nounroll
    for (uint copy = 0; copy < copies; copy++) word[copy * copy_words] = 0;
    results[rings + example_words + index] = sum;
  }
}
