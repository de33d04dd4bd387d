//! Scalar memory, LDS, and flat, global, scratch and buffer memory.

use omniprobe_arch::Feature::*;

use crate::Format::*;
use crate::opcodes::Condition::*;
use crate::opcodes::Group;

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Smem, &[], "
        0x00 s_load_b32 s_load_b64 s_load_b128 s_load_b256 s_load_b512 0x21 s_dcache_inv s_atc_probe s_atc_probe_buffer
    "),
    Group(Ds, &[], "
        0x00 ds_add_u32 ds_sub_u32 ds_rsub_u32 ds_inc_u32 ds_dec_u32 ds_min_i32 ds_max_i32 ds_min_u32 ds_max_u32
        ds_and_b32 ds_or_b32 ds_xor_b32 ds_mskor_b32 ds_store_b32 ds_store_2addr_b32 ds_store_2addr_stride64_b32
        ds_cmpstore_b32 0x14 ds_nop ds_add_f32 0x1e ds_store_b8 ds_store_b16 ds_add_rtn_u32 ds_sub_rtn_u32
        ds_rsub_rtn_u32 ds_inc_rtn_u32 ds_dec_rtn_u32 ds_min_rtn_i32 ds_max_rtn_i32 ds_min_rtn_u32 ds_max_rtn_u32
        ds_and_rtn_b32 ds_or_rtn_b32 ds_xor_rtn_b32 ds_mskor_rtn_b32 ds_storexchg_rtn_b32 ds_storexchg_2addr_rtn_b32
        ds_storexchg_2addr_stride64_rtn_b32 ds_cmpstore_rtn_b32 0x35 ds_swizzle_b32 ds_load_b32 ds_load_2addr_b32
        ds_load_2addr_stride64_b32 ds_load_i8 ds_load_u8 ds_load_i16 ds_load_u16 ds_consume ds_append 0x40 ds_add_u64
        ds_sub_u64 ds_rsub_u64 ds_inc_u64 ds_dec_u64 ds_min_i64 ds_max_i64 ds_min_u64 ds_max_u64 ds_and_b64 ds_or_b64
        ds_xor_b64 ds_mskor_b64 ds_store_b64 ds_store_2addr_b64 ds_store_2addr_stride64_b64 ds_cmpstore_b64
        0x60 ds_add_rtn_u64 ds_sub_rtn_u64 ds_rsub_rtn_u64 ds_inc_rtn_u64 ds_dec_rtn_u64 ds_min_rtn_i64 ds_max_rtn_i64
        ds_min_rtn_u64 ds_max_rtn_u64 ds_and_rtn_b64 ds_or_rtn_b64 ds_xor_rtn_b64 ds_mskor_rtn_b64 ds_storexchg_rtn_b64
        ds_storexchg_2addr_rtn_b64 ds_storexchg_2addr_stride64_rtn_b64 ds_cmpstore_rtn_b64 0x76 ds_load_b64
        ds_load_2addr_b64 ds_load_2addr_stride64_b64 ds_add_rtn_f32 0x7e ds_condxchg32_rtn_b64 0xa0 ds_store_b8_d16_hi
        ds_store_b16_d16_hi ds_load_u8_d16 ds_load_u8_d16_hi ds_load_i8_d16 ds_load_i8_d16_hi ds_load_u16_d16
        ds_load_u16_d16_hi 0xb0 ds_store_addtid_b32 ds_load_addtid_b32 ds_permute_b32 ds_bpermute_b32 0xde ds_store_b96
        ds_store_b128 0xfe ds_load_b96 ds_load_b128
    "),
    Group(Flat, &[], "
        0x10 flat_load_u8 flat_load_i8 flat_load_u16 flat_load_i16 flat_load_b32 flat_load_b64 flat_load_b96
        flat_load_b128 flat_store_b8 flat_store_b16 flat_store_b32 flat_store_b64 flat_store_b96 flat_store_b128
        flat_load_d16_u8 flat_load_d16_i8 flat_load_d16_b16 flat_load_d16_hi_u8 flat_load_d16_hi_i8 flat_load_d16_hi_b16
        flat_store_d16_hi_b8 flat_store_d16_hi_b16 0x33 flat_atomic_swap_b32 flat_atomic_cmpswap_b32 flat_atomic_add_u32
        flat_atomic_sub_u32 0x38 flat_atomic_min_i32 flat_atomic_min_u32 flat_atomic_max_i32 flat_atomic_max_u32
        flat_atomic_and_b32 flat_atomic_or_b32 flat_atomic_xor_b32 flat_atomic_inc_u32 flat_atomic_dec_u32
        flat_atomic_swap_b64 flat_atomic_cmpswap_b64 flat_atomic_add_u64 flat_atomic_sub_u64 flat_atomic_min_i64
        flat_atomic_min_u64 flat_atomic_max_i64 flat_atomic_max_u64 flat_atomic_and_b64 flat_atomic_or_b64
        flat_atomic_xor_b64 flat_atomic_inc_u64 flat_atomic_dec_u64 0x56 flat_atomic_add_f32
    "),
    Group(Scratch, &[], "
        0x10 scratch_load_u8 scratch_load_i8 scratch_load_u16 scratch_load_i16 scratch_load_b32 scratch_load_b64
        scratch_load_b96 scratch_load_b128 scratch_store_b8 scratch_store_b16 scratch_store_b32 scratch_store_b64
        scratch_store_b96 scratch_store_b128 scratch_load_d16_u8 scratch_load_d16_i8 scratch_load_d16_b16
        scratch_load_d16_hi_u8 scratch_load_d16_hi_i8 scratch_load_d16_hi_b16 scratch_store_d16_hi_b8
        scratch_store_d16_hi_b16
    "),
    Group(Global, &[], "
        0x10 global_load_u8 global_load_i8 global_load_u16 global_load_i16 global_load_b32 global_load_b64
        global_load_b96 global_load_b128 global_store_b8 global_store_b16 global_store_b32 global_store_b64
        global_store_b96 global_store_b128 global_load_d16_u8 global_load_d16_i8 global_load_d16_b16
        global_load_d16_hi_u8 global_load_d16_hi_i8 global_load_d16_hi_b16 global_store_d16_hi_b8
        global_store_d16_hi_b16 0x28 global_load_addtid_b32 global_store_addtid_b32 0x33 global_atomic_swap_b32
        global_atomic_cmpswap_b32 global_atomic_add_u32 global_atomic_sub_u32 0x38 global_atomic_min_i32
        global_atomic_min_u32 global_atomic_max_i32 global_atomic_max_u32 global_atomic_and_b32 global_atomic_or_b32
        global_atomic_xor_b32 global_atomic_inc_u32 global_atomic_dec_u32 global_atomic_swap_b64
        global_atomic_cmpswap_b64 global_atomic_add_u64 global_atomic_sub_u64 global_atomic_min_i64
        global_atomic_min_u64 global_atomic_max_i64 global_atomic_max_u64 global_atomic_and_b64 global_atomic_or_b64
        global_atomic_xor_b64 global_atomic_inc_u64 global_atomic_dec_u64 0x56 global_atomic_add_f32
    "),
    Group(Mubuf, &[], "
        0x00 buffer_load_format_x buffer_load_format_xy buffer_load_format_xyz buffer_load_format_xyzw
        buffer_store_format_x buffer_store_format_xy buffer_store_format_xyz buffer_store_format_xyzw
        buffer_load_d16_format_x buffer_load_d16_format_xy buffer_load_d16_format_xyz buffer_load_d16_format_xyzw
        buffer_store_d16_format_x buffer_store_d16_format_xy buffer_store_d16_format_xyz buffer_store_d16_format_xyzw
        buffer_load_u8 buffer_load_i8 buffer_load_u16 buffer_load_i16 buffer_load_b32 buffer_load_b64 buffer_load_b96
        buffer_load_b128 buffer_store_b8 buffer_store_b16 buffer_store_b32 buffer_store_b64 buffer_store_b96
        buffer_store_b128 buffer_load_d16_u8 buffer_load_d16_i8 buffer_load_d16_b16 buffer_load_d16_hi_u8
        buffer_load_d16_hi_i8 buffer_load_d16_hi_b16 buffer_store_d16_hi_b8 buffer_store_d16_hi_b16
        buffer_load_d16_hi_format_x buffer_store_d16_hi_format_x 0x33 buffer_atomic_swap_b32 buffer_atomic_cmpswap_b32
        buffer_atomic_add_u32 buffer_atomic_sub_u32 0x38 buffer_atomic_min_i32 buffer_atomic_min_u32
        buffer_atomic_max_i32 buffer_atomic_max_u32 buffer_atomic_and_b32 buffer_atomic_or_b32 buffer_atomic_xor_b32
        buffer_atomic_inc_u32 buffer_atomic_dec_u32 buffer_atomic_swap_b64 buffer_atomic_cmpswap_b64
        buffer_atomic_add_u64 buffer_atomic_sub_u64 buffer_atomic_min_i64 buffer_atomic_min_u64 buffer_atomic_max_i64
        buffer_atomic_max_u64 buffer_atomic_and_b64 buffer_atomic_or_b64 buffer_atomic_xor_b64 buffer_atomic_inc_u64
        buffer_atomic_dec_u64 0x56 buffer_atomic_add_f32
    "),
    Group(Smem, &[Lacks(Rdna4Instructions)], "
        0x08 s_buffer_load_b32 s_buffer_load_b64 s_buffer_load_b128 s_buffer_load_b256 s_buffer_load_b512 0x20 s_gl1_inv
    "),
    Group(Ds, &[Lacks(Rdna4Instructions)], "
        0x11 ds_cmpstore_f32 ds_min_f32 ds_max_f32 0x18 ds_gws_sema_release_all ds_gws_init ds_gws_sema_v ds_gws_sema_br
        ds_gws_sema_p ds_gws_barrier 0x31 ds_cmpstore_rtn_f32 ds_min_rtn_f32 ds_max_rtn_f32 ds_wrap_rtn_b32
        0x3f ds_ordered_count 0x51 ds_cmpstore_f64 ds_min_f64 ds_max_f64 0x71 ds_cmpstore_rtn_f64 ds_min_rtn_f64
        ds_max_rtn_f64 0x7a ds_add_gs_reg_rtn ds_sub_gs_reg_rtn 0xad ds_bvh_stack_rtn_b32
    "),
    Group(Flat, &[Lacks(Rdna4Instructions)], "0x50 flat_atomic_cmpswap_f32 flat_atomic_min_f32 flat_atomic_max_f32"),
    Group(Global, &[Lacks(Rdna4Instructions)], "
        0x37 global_atomic_csub_u32 0x50 global_atomic_cmpswap_f32 global_atomic_min_f32 global_atomic_max_f32
    "),
    Group(Mubuf, &[Lacks(Rdna4Instructions)], "
        0x2b buffer_gl0_inv buffer_gl1_inv 0x37 buffer_atomic_csub_u32 0x50 buffer_atomic_cmpswap_f32
        buffer_atomic_min_f32 buffer_atomic_max_f32
    "),
    Group(Mtbuf, &[Lacks(Rdna4Instructions)], "
        0x00 tbuffer_load_format_x tbuffer_load_format_xy tbuffer_load_format_xyz tbuffer_load_format_xyzw
        tbuffer_store_format_x tbuffer_store_format_xy tbuffer_store_format_xyz tbuffer_store_format_xyzw
        tbuffer_load_d16_format_x tbuffer_load_d16_format_xy tbuffer_load_d16_format_xyz tbuffer_load_d16_format_xyzw
        tbuffer_store_d16_format_x tbuffer_store_d16_format_xy tbuffer_store_d16_format_xyz
        tbuffer_store_d16_format_xyzw
    "),
    Group(Smem, &[Has(Rdna4Instructions)], "
        0x05 s_load_b96 0x08 s_load_i8 s_load_u8 s_load_i16 s_load_u16 0x10 s_buffer_load_b32 s_buffer_load_b64
        s_buffer_load_b128 s_buffer_load_b256 s_buffer_load_b512 s_buffer_load_b96 0x18 s_buffer_load_i8
        s_buffer_load_u8 s_buffer_load_i16 s_buffer_load_u16 0x24 s_prefetch_inst s_prefetch_inst_pc_rel s_prefetch_data
        s_buffer_prefetch_data s_prefetch_data_pc_rel
    "),
    Group(Ds, &[Has(Rdna4Instructions)], "
        0x12 ds_min_num_f32 ds_max_num_f32 0x32 ds_min_num_rtn_f32 ds_max_num_rtn_f32 0x52 ds_min_num_f64 ds_max_num_f64
        0x72 ds_min_num_rtn_f64 ds_max_num_rtn_f64 0x98 ds_cond_sub_u32 ds_sub_clamp_u32 ds_pk_add_f16 ds_pk_add_bf16
        0xa8 ds_cond_sub_rtn_u32 ds_sub_clamp_rtn_u32 ds_pk_add_rtn_f16 ds_pk_add_rtn_bf16 0xcd ds_bpermute_fi_b32
        0xe0 ds_bvh_stack_push4_pop1_rtn_b32 ds_bvh_stack_push8_pop1_rtn_b32 ds_bvh_stack_push8_pop2_rtn_b64
    "),
    Group(Flat, &[Has(Rdna4Instructions)], "
        0x37 flat_atomic_sub_clamp_u32 0x50 flat_atomic_cond_sub_u32 flat_atomic_min_num_f32 flat_atomic_max_num_f32
        0x59 flat_atomic_pk_add_f16 flat_atomic_pk_add_bf16
    "),
    Group(Scratch, &[Has(Rdna4Instructions)], "0x53 scratch_load_block scratch_store_block"),
    Group(Global, &[Has(Rdna4Instructions)], "
        0x2b global_inv global_wb 0x37 global_atomic_sub_clamp_u32 0x4f global_wbinv global_atomic_cond_sub_u32
        global_atomic_min_num_f32 global_atomic_max_num_f32 global_load_block global_store_block
        0x57 global_load_tr_b128 global_load_tr_b64 global_atomic_pk_add_f16 global_atomic_pk_add_bf16
        0x73 global_atomic_ordered_add_b64
    "),
    Group(Mubuf, &[Has(Rdna4Instructions)], "
        0x37 buffer_atomic_sub_clamp_u32 0x50 buffer_atomic_cond_sub_u32 buffer_atomic_min_num_f32
        buffer_atomic_max_num_f32 0x59 buffer_atomic_pk_add_f16 buffer_atomic_pk_add_bf16 0x80 tbuffer_load_format_x
        tbuffer_load_format_xy tbuffer_load_format_xyz tbuffer_load_format_xyzw tbuffer_store_format_x
        tbuffer_store_format_xy tbuffer_store_format_xyz tbuffer_store_format_xyzw tbuffer_load_d16_format_x
        tbuffer_load_d16_format_xy tbuffer_load_d16_format_xyz tbuffer_load_d16_format_xyzw tbuffer_store_d16_format_x
        tbuffer_store_d16_format_xy tbuffer_store_d16_format_xyz tbuffer_store_d16_format_xyzw
    "),
];
