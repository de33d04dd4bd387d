// One wave copies every 32nd word of its input through LDS. There is no line table, and the kernel has no size.
.text
.globl by_hand
.p2align 8
.type by_hand,@function
by_hand:
  s_load_dwordx4 s[4:7], s[0:1], 0          // The arguments, which are no access.
  v_lshlrev_b32 v1, 7, v0
  v_lshlrev_b32 v2, 2, v0
  s_waitcnt lgkmcnt(0)
  s_load_dword s12, s[4:5], 0               // One line.
  global_load_dword v3, v1, s[4:5]          // A line for each lane.
  s_waitcnt vmcnt(0) lgkmcnt(0)
  ds_write2_b32 v1, v3, v3 offset1:1        // Twice 62 conflicts.
  s_mov_b32 s13, 3
.Lagain:
  ds_read_b32 v4, v1 offset:4               // Three times 62 conflicts.
  s_sub_u32 s13, s13, 1
  s_cmp_lg_u32 s13, 0
  s_cbranch_scc1 .Lagain
  s_mov_b64 s[8:9], s[4:5]
  s_mov_b32 s10, 5 * 128
  s_mov_b32 s11, 0x20000
  s_mov_b32 m0, 0
  s_waitcnt lgkmcnt(0)
  buffer_load_dword v1, s[8:11], 0 offen lds // Five lanes are in range, and all 64 write LDS.
  global_store_dword v2, v4, s[6:7]         // Two lines.
  s_endpgm

.rodata
.p2align 6
.amdhsa_kernel by_hand
  .amdhsa_group_segment_fixed_size 8192
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_next_free_vgpr 8
  .amdhsa_next_free_sgpr 16
  .amdhsa_accum_offset 8
.end_amdhsa_kernel

.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: by_hand
    .symbol: by_hand.kd
    .kernarg_segment_size: 16
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 8192
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 16
    .vgpr_count: 8
    .max_flat_workgroup_size: 64
    .args:
      - {.offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
.end_amdgpu_metadata
