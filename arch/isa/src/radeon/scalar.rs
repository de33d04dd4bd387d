//! The scalar ALU and the flow of control.

use omniprobe_arch::Feature::*;

use crate::Format::*;
use crate::opcodes::Condition::*;
use crate::opcodes::Group;

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Sop2, &[], "
        0x06 s_absdiff_i32 0x08 s_lshl_b32 s_lshl_b64 s_lshr_b32 s_lshr_b64 s_ashr_i32 s_ashr_i64 s_lshl1_add_u32
        s_lshl2_add_u32 s_lshl3_add_u32 s_lshl4_add_u32 s_min_i32 s_min_u32 s_max_i32 s_max_u32 s_and_b32 s_and_b64
        s_or_b32 s_or_b64 s_xor_b32 s_xor_b64 s_nand_b32 s_nand_b64 s_nor_b32 s_nor_b64 s_xnor_b32 s_xnor_b64
        s_and_not1_b32 s_and_not1_b64 s_or_not1_b32 s_or_not1_b64 s_bfe_u32 s_bfe_i32 s_bfe_u64 s_bfe_i64 s_bfm_b32
        s_bfm_b64 s_mul_i32 s_mul_hi_u32 s_mul_hi_i32 0x30 s_cselect_b32 s_cselect_b64 s_pack_ll_b32_b16
        s_pack_lh_b32_b16 s_pack_hh_b32_b16 s_pack_hl_b32_b16
    "),
    Group(Sopk, &[], "
        0x00 s_movk_i32 s_version s_cmovk_i32 0x10 s_mulk_i32 s_getreg_b32 s_setreg_b32 s_setreg_imm32_b32 s_call_b64
    "),
    Group(Sop1, &[], "
        0x00 s_mov_b32 s_mov_b64 s_cmov_b32 s_cmov_b64 s_brev_b32 s_brev_b64 0x08 s_ctz_i32_b32 s_ctz_i32_b64
        s_clz_i32_u32 s_clz_i32_u64 s_cls_i32 s_cls_i32_i64 s_sext_i32_i8 s_sext_i32_i16 s_bitset0_b32 s_bitset0_b64
        s_bitset1_b32 s_bitset1_b64 s_bitreplicate_b64_b32 s_abs_i32 s_bcnt0_i32_b32 s_bcnt0_i32_b64 s_bcnt1_i32_b32
        s_bcnt1_i32_b64 s_quadmask_b32 s_quadmask_b64 s_wqm_b32 s_wqm_b64 s_not_b32 s_not_b64 s_and_saveexec_b32
        s_and_saveexec_b64 s_or_saveexec_b32 s_or_saveexec_b64 s_xor_saveexec_b32 s_xor_saveexec_b64 s_nand_saveexec_b32
        s_nand_saveexec_b64 s_nor_saveexec_b32 s_nor_saveexec_b64 s_xnor_saveexec_b32 s_xnor_saveexec_b64
        s_and_not0_saveexec_b32 s_and_not0_saveexec_b64 s_or_not0_saveexec_b32 s_or_not0_saveexec_b64
        s_and_not1_saveexec_b32 s_and_not1_saveexec_b64 s_or_not1_saveexec_b32 s_or_not1_saveexec_b64
        s_and_not0_wrexec_b32 s_and_not0_wrexec_b64 s_and_not1_wrexec_b32 s_and_not1_wrexec_b64 0x40 s_movrels_b32
        s_movrels_b64 s_movreld_b32 s_movreld_b64 s_movrelsd_2_b32 0x47 s_getpc_b64 s_setpc_b64 s_swappc_b64 s_rfe_b64
        0x4c s_sendmsg_rtn_b32 s_sendmsg_rtn_b64
    "),
    Group(Sopc, &[], "
        0x00 s_cmp_eq_i32 s_cmp_lg_i32 s_cmp_gt_i32 s_cmp_ge_i32 s_cmp_lt_i32 s_cmp_le_i32 s_cmp_eq_u32 s_cmp_lg_u32
        s_cmp_gt_u32 s_cmp_ge_u32 s_cmp_lt_u32 s_cmp_le_u32 s_bitcmp0_b32 s_bitcmp1_b32 s_bitcmp0_b64 s_bitcmp1_b64
        s_cmp_eq_u64 s_cmp_lg_u64
    "),
    Group(Sopp, &[], "
        0x00 s_nop s_setkill s_sethalt s_sleep 0x05 s_clause 0x07 s_delay_alu 0x09 s_waitcnt s_wait_idle s_wait_event
        0x10 s_trap s_round_mode s_denorm_mode 0x1f s_code_end s_branch s_cbranch_scc0 s_cbranch_scc1 s_cbranch_vccz
        s_cbranch_vccnz s_cbranch_execz s_cbranch_execnz 0x30 s_endpgm s_endpgm_saved 0x34 s_wakeup s_setprio s_sendmsg
        s_sendmsghalt s_incperflevel s_decperflevel s_ttracedata s_ttracedata_imm s_icache_inv
    "),
    Group(Sop2, &[Lacks(Rdna4Instructions)], "0x00 s_add_u32 s_sub_u32 s_add_i32 s_sub_i32 s_addc_u32 s_subb_u32"),
    Group(Sopk, &[Lacks(Rdna4Instructions)], "
        0x03 s_cmpk_eq_i32 s_cmpk_lg_i32 s_cmpk_gt_i32 s_cmpk_ge_i32 s_cmpk_lt_i32 s_cmpk_le_i32 s_cmpk_eq_u32
        s_cmpk_lg_u32 s_cmpk_gt_u32 s_cmpk_ge_u32 s_cmpk_lt_u32 s_cmpk_le_u32 s_addk_i32 0x16 s_subvector_loop_begin
        s_subvector_loop_end s_waitcnt_vscnt s_waitcnt_vmcnt s_waitcnt_expcnt s_waitcnt_lgkmcnt
    "),
    Group(Sopp, &[Lacks(Rdna4Instructions)], "
        0x04 s_set_inst_prefetch_distance 0x08 s_waitcnt_depctr 0x27 s_cbranch_cdbgsys s_cbranch_cdbguser
        s_cbranch_cdbgsys_or_user s_cbranch_cdbgsys_and_user 0x32 s_endpgm_ordered_ps_done 0x3d s_barrier
    "),
    Group(Sop2, &[Has(Rdna4Instructions)], "
        0x00 s_add_co_u32 s_sub_co_u32 s_add_co_i32 s_sub_co_i32 s_add_co_ci_u32 s_sub_co_ci_u32 0x42 s_min_num_f32
        s_max_num_f32 0x4b s_min_num_f16 s_max_num_f16 0x4f s_minimum_f32 s_maximum_f32 s_minimum_f16 s_maximum_f16
        s_add_nc_u64 s_sub_nc_u64 s_mul_u64
    "),
    Group(Sopk, &[Has(Rdna4Instructions)], "0x0f s_addk_co_i32"),
    Group(Sop1, &[Has(Rdna4Instructions)], "
        0x4e s_barrier_signal s_barrier_signal_isfirst s_get_barrier_state s_barrier_init s_barrier_join s_alloc_vgpr
        0x58 s_sleep_var
    "),
    Group(Sopp, &[Has(Rdna4Instructions)], "
        0x08 s_wait_alu 0x14 s_barrier_wait s_barrier_leave 0x40 s_wait_loadcnt s_wait_storecnt s_wait_samplecnt
        s_wait_bvhcnt s_wait_expcnt 0x46 s_wait_dscnt s_wait_kmcnt s_wait_loadcnt_dscnt s_wait_storecnt_dscnt
    "),
    Group(Sop2, &[Has(ScalarFloats)], "
        0x40 s_add_f32 s_sub_f32 0x44 s_mul_f32 s_fmaak_f32 s_fmamk_f32 s_fmac_f32 s_cvt_pk_rtz_f16_f32 s_add_f16
        s_sub_f16 0x4d s_mul_f16 s_fmac_f16
    "),
    Group(Sop1, &[Has(ScalarFloats)], "
        0x60 s_ceil_f32 s_floor_f32 s_trunc_f32 s_rndne_f32 s_cvt_f32_i32 s_cvt_f32_u32 s_cvt_i32_f32 s_cvt_u32_f32
        s_cvt_f16_f32 s_cvt_f32_f16 s_cvt_hi_f32_f16 s_ceil_f16 s_floor_f16 s_trunc_f16 s_rndne_f16
    "),
    Group(Sopc, &[Has(ScalarFloats)], "
        0x41 s_cmp_lt_f32 s_cmp_eq_f32 s_cmp_le_f32 s_cmp_gt_f32 s_cmp_lg_f32 s_cmp_ge_f32 s_cmp_o_f32 s_cmp_u_f32
        s_cmp_nge_f32 s_cmp_nlg_f32 s_cmp_ngt_f32 s_cmp_nle_f32 s_cmp_neq_f32 s_cmp_nlt_f32 0x51 s_cmp_lt_f16
        s_cmp_eq_f16 s_cmp_le_f16 s_cmp_gt_f16 s_cmp_lg_f16 s_cmp_ge_f16 s_cmp_o_f16 s_cmp_u_f16 s_cmp_nge_f16
        s_cmp_nlg_f16 s_cmp_ngt_f16 s_cmp_nle_f16 s_cmp_neq_f16 s_cmp_nlt_f16
    "),
    Group(Sop2, &[Has(ScalarFloats), Lacks(Rdna4Instructions)], "0x42 s_min_f32 s_max_f32 0x4b s_min_f16 s_max_f16"),
];
