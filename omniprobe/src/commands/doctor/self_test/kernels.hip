// The self-test's kernels. They need no headers, so any clang and hiprtc can compile them. kernels.ptx has the same.

// Each lane reads a cache line of its own, and all lanes use one bank of the tile.
extern "C" __attribute__((global)) void reverse(const unsigned *in, unsigned *out) {
  __attribute__((shared)) unsigned tile[64 * 64];
  unsigned lane = __builtin_amdgcn_workitem_id_x(), index = __builtin_amdgcn_workgroup_id_x() * 64 + lane;
  tile[lane * 64] = in[index * 64];
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  out[index] = tile[(63 - lane) * 64];
}

extern "C" __attribute__((global)) void count(unsigned *counts) { counts[__builtin_amdgcn_workitem_id_x()] += 1; }
