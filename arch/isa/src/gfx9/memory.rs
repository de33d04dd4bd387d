//! Scalar memory, LDS, and flat, global, scratch and buffer memory.

use omniprobe_arch::Feature::*;

use crate::Format::*;
use crate::opcodes::Condition::*;
use crate::opcodes::Group;

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Smem, &[], "
        0x00 s_load_dword s_load_dwordx2 s_load_dwordx4 s_load_dwordx8 s_load_dwordx16 s_scratch_load_dword
        s_scratch_load_dwordx2 s_scratch_load_dwordx4 s_buffer_load_dword s_buffer_load_dwordx2 s_buffer_load_dwordx4
        s_buffer_load_dwordx8 s_buffer_load_dwordx16 0x10 s_store_dword s_store_dwordx2 s_store_dwordx4
        0x15 s_scratch_store_dword s_scratch_store_dwordx2 s_scratch_store_dwordx4 s_buffer_store_dword
        s_buffer_store_dwordx2 s_buffer_store_dwordx4 0x20 s_dcache_inv s_dcache_wb s_dcache_inv_vol s_dcache_wb_vol
        s_memtime s_memrealtime s_atc_probe s_atc_probe_buffer s_dcache_discard s_dcache_discard_x2
        0x40 s_buffer_atomic_swap s_buffer_atomic_cmpswap s_buffer_atomic_add s_buffer_atomic_sub s_buffer_atomic_smin
        s_buffer_atomic_umin s_buffer_atomic_smax s_buffer_atomic_umax s_buffer_atomic_and s_buffer_atomic_or
        s_buffer_atomic_xor s_buffer_atomic_inc s_buffer_atomic_dec 0x60 s_buffer_atomic_swap_x2
        s_buffer_atomic_cmpswap_x2 s_buffer_atomic_add_x2 s_buffer_atomic_sub_x2 s_buffer_atomic_smin_x2
        s_buffer_atomic_umin_x2 s_buffer_atomic_smax_x2 s_buffer_atomic_umax_x2 s_buffer_atomic_and_x2
        s_buffer_atomic_or_x2 s_buffer_atomic_xor_x2 s_buffer_atomic_inc_x2 s_buffer_atomic_dec_x2 0x80 s_atomic_swap
        s_atomic_cmpswap s_atomic_add s_atomic_sub s_atomic_smin s_atomic_umin s_atomic_smax s_atomic_umax s_atomic_and
        s_atomic_or s_atomic_xor s_atomic_inc s_atomic_dec 0xa0 s_atomic_swap_x2 s_atomic_cmpswap_x2 s_atomic_add_x2
        s_atomic_sub_x2 s_atomic_smin_x2 s_atomic_umin_x2 s_atomic_smax_x2 s_atomic_umax_x2 s_atomic_and_x2
        s_atomic_or_x2 s_atomic_xor_x2 s_atomic_inc_x2 s_atomic_dec_x2
    "),
    Group(Ds, &[], "
        0x00 ds_add_u32 ds_sub_u32 ds_rsub_u32 ds_inc_u32 ds_dec_u32 ds_min_i32 ds_max_i32 ds_min_u32 ds_max_u32
        ds_and_b32 ds_or_b32 ds_xor_b32 ds_mskor_b32 ds_write_b32 ds_write2_b32 ds_write2st64_b32 ds_cmpst_b32
        ds_cmpst_f32 ds_min_f32 ds_max_f32 ds_nop ds_add_f32 0x1d ds_write_addtid_b32 ds_write_b8 ds_write_b16
        ds_add_rtn_u32 ds_sub_rtn_u32 ds_rsub_rtn_u32 ds_inc_rtn_u32 ds_dec_rtn_u32 ds_min_rtn_i32 ds_max_rtn_i32
        ds_min_rtn_u32 ds_max_rtn_u32 ds_and_rtn_b32 ds_or_rtn_b32 ds_xor_rtn_b32 ds_mskor_rtn_b32 ds_wrxchg_rtn_b32
        ds_wrxchg2_rtn_b32 ds_wrxchg2st64_rtn_b32 ds_cmpst_rtn_b32 ds_cmpst_rtn_f32 ds_min_rtn_f32 ds_max_rtn_f32
        ds_wrap_rtn_b32 ds_add_rtn_f32 ds_read_b32 ds_read2_b32 ds_read2st64_b32 ds_read_i8 ds_read_u8 ds_read_i16
        ds_read_u16 ds_swizzle_b32 ds_permute_b32 ds_bpermute_b32 ds_add_u64 ds_sub_u64 ds_rsub_u64 ds_inc_u64
        ds_dec_u64 ds_min_i64 ds_max_i64 ds_min_u64 ds_max_u64 ds_and_b64 ds_or_b64 ds_xor_b64 ds_mskor_b64 ds_write_b64
        ds_write2_b64 ds_write2st64_b64 ds_cmpst_b64 ds_cmpst_f64 ds_min_f64 ds_max_f64 ds_write_b8_d16_hi
        ds_write_b16_d16_hi ds_read_u8_d16 ds_read_u8_d16_hi ds_read_i8_d16 ds_read_i8_d16_hi ds_read_u16_d16
        ds_read_u16_d16_hi 0x60 ds_add_rtn_u64 ds_sub_rtn_u64 ds_rsub_rtn_u64 ds_inc_rtn_u64 ds_dec_rtn_u64
        ds_min_rtn_i64 ds_max_rtn_i64 ds_min_rtn_u64 ds_max_rtn_u64 ds_and_rtn_b64 ds_or_rtn_b64 ds_xor_rtn_b64
        ds_mskor_rtn_b64 ds_wrxchg_rtn_b64 ds_wrxchg2_rtn_b64 ds_wrxchg2st64_rtn_b64 ds_cmpst_rtn_b64 ds_cmpst_rtn_f64
        ds_min_rtn_f64 ds_max_rtn_f64 0x76 ds_read_b64 ds_read2_b64 ds_read2st64_b64 0x7e ds_condxchg32_rtn_b64
        0x98 ds_gws_sema_release_all ds_gws_init ds_gws_sema_v ds_gws_sema_br ds_gws_sema_p ds_gws_barrier
        0xb6 ds_read_addtid_b32 0xbd ds_consume ds_append 0xde ds_write_b96 ds_write_b128 0xfe ds_read_b96 ds_read_b128
    "),
    Group(Flat, &[], "
        0x10 flat_load_ubyte flat_load_sbyte flat_load_ushort flat_load_sshort flat_load_dword flat_load_dwordx2
        flat_load_dwordx3 flat_load_dwordx4 flat_store_byte flat_store_byte_d16_hi flat_store_short
        flat_store_short_d16_hi flat_store_dword flat_store_dwordx2 flat_store_dwordx3 flat_store_dwordx4
        flat_load_ubyte_d16 flat_load_ubyte_d16_hi flat_load_sbyte_d16 flat_load_sbyte_d16_hi flat_load_short_d16
        flat_load_short_d16_hi 0x40 flat_atomic_swap flat_atomic_cmpswap flat_atomic_add flat_atomic_sub
        flat_atomic_smin flat_atomic_umin flat_atomic_smax flat_atomic_umax flat_atomic_and flat_atomic_or
        flat_atomic_xor flat_atomic_inc flat_atomic_dec 0x60 flat_atomic_swap_x2 flat_atomic_cmpswap_x2
        flat_atomic_add_x2 flat_atomic_sub_x2 flat_atomic_smin_x2 flat_atomic_umin_x2 flat_atomic_smax_x2
        flat_atomic_umax_x2 flat_atomic_and_x2 flat_atomic_or_x2 flat_atomic_xor_x2 flat_atomic_inc_x2
        flat_atomic_dec_x2
    "),
    Group(Scratch, &[], "
        0x10 scratch_load_ubyte scratch_load_sbyte scratch_load_ushort scratch_load_sshort scratch_load_dword
        scratch_load_dwordx2 scratch_load_dwordx3 scratch_load_dwordx4 scratch_store_byte scratch_store_byte_d16_hi
        scratch_store_short scratch_store_short_d16_hi scratch_store_dword scratch_store_dwordx2 scratch_store_dwordx3
        scratch_store_dwordx4 scratch_load_ubyte_d16 scratch_load_ubyte_d16_hi scratch_load_sbyte_d16
        scratch_load_sbyte_d16_hi scratch_load_short_d16 scratch_load_short_d16_hi
    "),
    Group(Global, &[], "
        0x10 global_load_ubyte global_load_sbyte global_load_ushort global_load_sshort global_load_dword
        global_load_dwordx2 global_load_dwordx3 global_load_dwordx4 global_store_byte global_store_byte_d16_hi
        global_store_short global_store_short_d16_hi global_store_dword global_store_dwordx2 global_store_dwordx3
        global_store_dwordx4 global_load_ubyte_d16 global_load_ubyte_d16_hi global_load_sbyte_d16
        global_load_sbyte_d16_hi global_load_short_d16 global_load_short_d16_hi 0x40 global_atomic_swap
        global_atomic_cmpswap global_atomic_add global_atomic_sub global_atomic_smin global_atomic_umin
        global_atomic_smax global_atomic_umax global_atomic_and global_atomic_or global_atomic_xor global_atomic_inc
        global_atomic_dec 0x60 global_atomic_swap_x2 global_atomic_cmpswap_x2 global_atomic_add_x2 global_atomic_sub_x2
        global_atomic_smin_x2 global_atomic_umin_x2 global_atomic_smax_x2 global_atomic_umax_x2 global_atomic_and_x2
        global_atomic_or_x2 global_atomic_xor_x2 global_atomic_inc_x2 global_atomic_dec_x2
    "),
    Group(Mubuf, &[], "
        0x00 buffer_load_format_x buffer_load_format_xy buffer_load_format_xyz buffer_load_format_xyzw
        buffer_store_format_x buffer_store_format_xy buffer_store_format_xyz buffer_store_format_xyzw
        buffer_load_format_d16_x buffer_load_format_d16_xy buffer_load_format_d16_xyz buffer_load_format_d16_xyzw
        buffer_store_format_d16_x buffer_store_format_d16_xy buffer_store_format_d16_xyz buffer_store_format_d16_xyzw
        buffer_load_ubyte buffer_load_sbyte buffer_load_ushort buffer_load_sshort buffer_load_dword buffer_load_dwordx2
        buffer_load_dwordx3 buffer_load_dwordx4 buffer_store_byte buffer_store_byte_d16_hi buffer_store_short
        buffer_store_short_d16_hi buffer_store_dword buffer_store_dwordx2 buffer_store_dwordx3 buffer_store_dwordx4
        buffer_load_ubyte_d16 buffer_load_ubyte_d16_hi buffer_load_sbyte_d16 buffer_load_sbyte_d16_hi
        buffer_load_short_d16 buffer_load_short_d16_hi buffer_load_format_d16_hi_x buffer_store_format_d16_hi_x
        0x40 buffer_atomic_swap buffer_atomic_cmpswap buffer_atomic_add buffer_atomic_sub buffer_atomic_smin
        buffer_atomic_umin buffer_atomic_smax buffer_atomic_umax buffer_atomic_and buffer_atomic_or buffer_atomic_xor
        buffer_atomic_inc buffer_atomic_dec 0x60 buffer_atomic_swap_x2 buffer_atomic_cmpswap_x2 buffer_atomic_add_x2
        buffer_atomic_sub_x2 buffer_atomic_smin_x2 buffer_atomic_umin_x2 buffer_atomic_smax_x2 buffer_atomic_umax_x2
        buffer_atomic_and_x2 buffer_atomic_or_x2 buffer_atomic_xor_x2 buffer_atomic_inc_x2 buffer_atomic_dec_x2
    "),
    Group(Mtbuf, &[], "
        0x00 tbuffer_load_format_x tbuffer_load_format_xy tbuffer_load_format_xyz tbuffer_load_format_xyzw
        tbuffer_store_format_x tbuffer_store_format_xy tbuffer_store_format_xyz tbuffer_store_format_xyzw
        tbuffer_load_format_d16_x tbuffer_load_format_d16_xy tbuffer_load_format_d16_xyz tbuffer_load_format_d16_xyzw
        tbuffer_store_format_d16_x tbuffer_store_format_d16_xy tbuffer_store_format_d16_xyz
        tbuffer_store_format_d16_xyzw
    "),
    Group(Global, &[Has(Cdna1Instructions)], "0x4d global_atomic_add_f32 global_atomic_pk_add_f16"),
    Group(Mubuf, &[Has(Cdna1Instructions)], "0x4d buffer_atomic_add_f32 buffer_atomic_pk_add_f16"),
    Group(Ds, &[Has(Cdna2Instructions)], "0x5c ds_add_f64 0x7c ds_add_rtn_f64"),
    Group(Flat, &[Has(Cdna2Instructions)], "0x4f flat_atomic_add_f64 flat_atomic_min_f64 flat_atomic_max_f64"),
    Group(Global, &[Has(Cdna2Instructions)], "0x4f global_atomic_add_f64 global_atomic_min_f64 global_atomic_max_f64"),
    Group(Mubuf, &[Has(Cdna2Instructions)], "
        0x28 buffer_wbl2 0x4f buffer_atomic_add_f64 buffer_atomic_min_f64 buffer_atomic_max_f64
    "),
    Group(Mubuf, &[Has(Cdna2Instructions), Lacks(ScopedCacheControl)], "0x29 buffer_invl2"),
    Group(Ds, &[Has(Cdna4Instructions)], "
        0xe0 ds_read_b64_tr_b4 ds_read_b96_tr_b6 ds_read_b64_tr_b8 ds_read_b64_tr_b16
    "),
    Group(Mubuf, &[Has(Cdna4Instructions)], "0x52 buffer_atomic_pk_add_bf16"),
    Group(Scratch, &[Has(LoadToLdsOpcodes)], "
        0x26 scratch_load_lds_ubyte scratch_load_lds_sbyte scratch_load_lds_ushort scratch_load_lds_sshort
        scratch_load_lds_dword
    "),
    Group(Global, &[Has(LoadToLdsOpcodes)], "
        0x26 global_load_lds_ubyte global_load_lds_sbyte global_load_lds_ushort global_load_lds_sshort
        global_load_lds_dword
    "),
    Group(Ds, &[Has(PackedFloatAtomics)], "
        0x17 ds_pk_add_f16 ds_pk_add_bf16 0xb7 ds_pk_add_rtn_f16 ds_pk_add_rtn_bf16
    "),
    Group(Flat, &[Has(PackedFloatAtomics)], "
        0x4d flat_atomic_add_f32 flat_atomic_pk_add_f16 0x52 flat_atomic_pk_add_bf16
    "),
    Group(Global, &[Has(PackedFloatAtomics)], "0x52 global_atomic_pk_add_bf16"),
    Group(Mubuf, &[Has(ScopedCacheControl)], "0x29 buffer_inv"),
    Group(Global, &[Has(WideLoadsToLds)], "0x7d global_load_lds_dwordx4 global_load_lds_dwordx3"),
    Group(Ds, &[Lacks(Cdna2Instructions)], "
        0x80 ds_add_src2_u32 ds_sub_src2_u32 ds_rsub_src2_u32 ds_inc_src2_u32 ds_dec_src2_u32 ds_min_src2_i32
        ds_max_src2_i32 ds_min_src2_u32 ds_max_src2_u32 ds_and_src2_b32 ds_or_src2_b32 ds_xor_src2_b32
        0x8d ds_write_src2_b32 0x92 ds_min_src2_f32 ds_max_src2_f32 0x95 ds_add_src2_f32 0xbf ds_ordered_count
        ds_add_src2_u64 ds_sub_src2_u64 ds_rsub_src2_u64 ds_inc_src2_u64 ds_dec_src2_u64 ds_min_src2_i64 ds_max_src2_i64
        ds_min_src2_u64 ds_max_src2_u64 ds_and_src2_b64 ds_or_src2_b64 ds_xor_src2_b64 0xcd ds_write_src2_b64
        0xd2 ds_min_src2_f64 ds_max_src2_f64
    "),
    Group(Mubuf, &[Lacks(ScopedCacheControl)], "0x3d buffer_store_lds_dword buffer_wbinvl1 buffer_wbinvl1_vol"),
];
