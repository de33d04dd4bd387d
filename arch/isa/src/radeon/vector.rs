//! The vector ALU and the matrix cores.

use omniprobe_arch::Feature::*;

use crate::Format::*;
use crate::opcodes::Condition::*;
use crate::opcodes::Group;

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Vop3, &[], "
        0x01 v_cmp_lt_f16 v_cmp_eq_f16 v_cmp_le_f16 v_cmp_gt_f16 v_cmp_lg_f16 v_cmp_ge_f16 v_cmp_o_f16 v_cmp_u_f16
        v_cmp_nge_f16 v_cmp_nlg_f16 v_cmp_ngt_f16 v_cmp_nle_f16 v_cmp_neq_f16 v_cmp_nlt_f16 0x11 v_cmp_lt_f32
        v_cmp_eq_f32 v_cmp_le_f32 v_cmp_gt_f32 v_cmp_lg_f32 v_cmp_ge_f32 v_cmp_o_f32 v_cmp_u_f32 v_cmp_nge_f32
        v_cmp_nlg_f32 v_cmp_ngt_f32 v_cmp_nle_f32 v_cmp_neq_f32 v_cmp_nlt_f32 0x21 v_cmp_lt_f64 v_cmp_eq_f64
        v_cmp_le_f64 v_cmp_gt_f64 v_cmp_lg_f64 v_cmp_ge_f64 v_cmp_o_f64 v_cmp_u_f64 v_cmp_nge_f64 v_cmp_nlg_f64
        v_cmp_ngt_f64 v_cmp_nle_f64 v_cmp_neq_f64 v_cmp_nlt_f64 0x31 v_cmp_lt_i16 v_cmp_eq_i16 v_cmp_le_i16 v_cmp_gt_i16
        v_cmp_ne_i16 v_cmp_ge_i16 0x39 v_cmp_lt_u16 v_cmp_eq_u16 v_cmp_le_u16 v_cmp_gt_u16 v_cmp_ne_u16 v_cmp_ge_u16
        0x41 v_cmp_lt_i32 v_cmp_eq_i32 v_cmp_le_i32 v_cmp_gt_i32 v_cmp_ne_i32 v_cmp_ge_i32 0x49 v_cmp_lt_u32
        v_cmp_eq_u32 v_cmp_le_u32 v_cmp_gt_u32 v_cmp_ne_u32 v_cmp_ge_u32 0x51 v_cmp_lt_i64 v_cmp_eq_i64 v_cmp_le_i64
        v_cmp_gt_i64 v_cmp_ne_i64 v_cmp_ge_i64 0x59 v_cmp_lt_u64 v_cmp_eq_u64 v_cmp_le_u64 v_cmp_gt_u64 v_cmp_ne_u64
        v_cmp_ge_u64 0x7d v_cmp_class_f16 v_cmp_class_f32 v_cmp_class_f64 0x81 v_cmpx_lt_f16 v_cmpx_eq_f16 v_cmpx_le_f16
        v_cmpx_gt_f16 v_cmpx_lg_f16 v_cmpx_ge_f16 v_cmpx_o_f16 v_cmpx_u_f16 v_cmpx_nge_f16 v_cmpx_nlg_f16 v_cmpx_ngt_f16
        v_cmpx_nle_f16 v_cmpx_neq_f16 v_cmpx_nlt_f16 0x91 v_cmpx_lt_f32 v_cmpx_eq_f32 v_cmpx_le_f32 v_cmpx_gt_f32
        v_cmpx_lg_f32 v_cmpx_ge_f32 v_cmpx_o_f32 v_cmpx_u_f32 v_cmpx_nge_f32 v_cmpx_nlg_f32 v_cmpx_ngt_f32
        v_cmpx_nle_f32 v_cmpx_neq_f32 v_cmpx_nlt_f32 0xa1 v_cmpx_lt_f64 v_cmpx_eq_f64 v_cmpx_le_f64 v_cmpx_gt_f64
        v_cmpx_lg_f64 v_cmpx_ge_f64 v_cmpx_o_f64 v_cmpx_u_f64 v_cmpx_nge_f64 v_cmpx_nlg_f64 v_cmpx_ngt_f64
        v_cmpx_nle_f64 v_cmpx_neq_f64 v_cmpx_nlt_f64 0xb1 v_cmpx_lt_i16 v_cmpx_eq_i16 v_cmpx_le_i16 v_cmpx_gt_i16
        v_cmpx_ne_i16 v_cmpx_ge_i16 0xb9 v_cmpx_lt_u16 v_cmpx_eq_u16 v_cmpx_le_u16 v_cmpx_gt_u16 v_cmpx_ne_u16
        v_cmpx_ge_u16 0xc1 v_cmpx_lt_i32 v_cmpx_eq_i32 v_cmpx_le_i32 v_cmpx_gt_i32 v_cmpx_ne_i32 v_cmpx_ge_i32
        0xc9 v_cmpx_lt_u32 v_cmpx_eq_u32 v_cmpx_le_u32 v_cmpx_gt_u32 v_cmpx_ne_u32 v_cmpx_ge_u32 0xd1 v_cmpx_lt_i64
        v_cmpx_eq_i64 v_cmpx_le_i64 v_cmpx_gt_i64 v_cmpx_ne_i64 v_cmpx_ge_i64 0xd9 v_cmpx_lt_u64 v_cmpx_eq_u64
        v_cmpx_le_u64 v_cmpx_gt_u64 v_cmpx_ne_u64 v_cmpx_ge_u64 0xfd v_cmpx_class_f16 v_cmpx_class_f32 v_cmpx_class_f64
        0x101 v_cndmask_b32 0x103 v_add_f32 v_sub_f32 v_subrev_f32 0x107 v_mul_dx9_zero_f32 v_mul_f32 v_mul_i32_i24
        v_mul_hi_i32_i24 v_mul_u32_u24 v_mul_hi_u32_u24 0x111 v_min_i32 v_max_i32 v_min_u32 v_max_u32
        0x118 v_lshlrev_b32 v_lshrrev_b32 v_ashrrev_i32 v_and_b32 v_or_b32 v_xor_b32 v_xnor_b32 0x120 v_add_co_ci_u32
        v_sub_co_ci_u32 v_subrev_co_ci_u32 0x125 v_add_nc_u32 v_sub_nc_u32 v_subrev_nc_u32 0x12b v_fmac_f32 v_fmamk_f32
        v_fmaak_f32 0x12f v_cvt_pk_rtz_f16_f32 0x132 v_add_f16 v_sub_f16 v_subrev_f16 v_mul_f16 v_fmac_f16 v_fmamk_f16
        v_fmaak_f16 0x13b v_ldexp_f16 v_pk_fmac_f16 0x180 v_nop v_mov_b32 v_readfirstlane_b32 v_cvt_i32_f64
        v_cvt_f64_i32 v_cvt_f32_i32 v_cvt_f32_u32 v_cvt_u32_f32 v_cvt_i32_f32 0x18a v_cvt_f16_f32 v_cvt_f32_f16
        v_cvt_nearest_i32_f32 v_cvt_floor_i32_f32 v_cvt_off_f32_i4 v_cvt_f32_f64 v_cvt_f64_f32 v_cvt_f32_ubyte0
        v_cvt_f32_ubyte1 v_cvt_f32_ubyte2 v_cvt_f32_ubyte3 v_cvt_u32_f64 v_cvt_f64_u32 v_trunc_f64 v_ceil_f64
        v_rndne_f64 v_floor_f64 v_pipeflush v_mov_b16 0x1a0 v_fract_f32 v_trunc_f32 v_ceil_f32 v_rndne_f32 v_floor_f32
        v_exp_f32 0x1a7 v_log_f32 0x1aa v_rcp_f32 v_rcp_iflag_f32 0x1ae v_rsq_f32 v_rcp_f64 0x1b1 v_rsq_f64
        0x1b3 v_sqrt_f32 v_sqrt_f64 v_sin_f32 v_cos_f32 v_not_b32 v_bfrev_b32 v_clz_i32_u32 v_ctz_i32_b32 v_cls_i32
        v_frexp_exp_i32_f64 v_frexp_mant_f64 v_fract_f64 v_frexp_exp_i32_f32 v_frexp_mant_f32 0x1c2 v_movreld_b32
        v_movrels_b32 v_movrelsd_b32 0x1c8 v_movrelsd_2_b32 0x1d0 v_cvt_f16_u16 v_cvt_f16_i16 v_cvt_u16_f16
        v_cvt_i16_f16 v_rcp_f16 v_sqrt_f16 v_rsq_f16 v_log_f16 v_exp_f16 v_frexp_mant_f16 v_frexp_exp_i16_f16
        v_floor_f16 v_ceil_f16 v_trunc_f16 v_rndne_f16 v_fract_f16 v_sin_f16 v_cos_f16 v_sat_pk_u8_i16
        v_cvt_norm_i16_f16 v_cvt_norm_u16_f16 v_swap_b32 v_swap_b16 v_permlane64_b32 v_swaprel_b32 v_not_b16
        v_cvt_i32_i16 v_cvt_u32_u16 0x209 v_fma_dx9_zero_f32 v_mad_i32_i24 v_mad_u32_u24 v_cubeid_f32 v_cubesc_f32
        v_cubetc_f32 v_cubema_f32 v_bfe_u32 v_bfe_i32 v_bfi_b32 v_fma_f32 v_fma_f64 v_lerp_u8 v_alignbit_b32
        v_alignbyte_b32 v_mullit_f32 0x21a v_min3_i32 v_min3_u32 0x21d v_max3_i32 v_max3_u32 0x220 v_med3_i32 v_med3_u32
        v_sad_u8 v_sad_hi_u8 v_sad_u16 v_sad_u32 v_cvt_pk_u8_f32 v_div_fixup_f32 v_div_fixup_f64 0x237 v_div_fmas_f32
        v_div_fmas_f64 v_msad_u8 v_qsad_pk_u16_u8 v_mqsad_pk_u16_u8 0x23d v_mqsad_u32_u8 0x240 v_xor3_b32 v_mad_u16
        0x244 v_perm_b32 v_xad_u32 v_lshl_add_u32 v_add_lshl_u32 v_fma_f16 0x24a v_min3_i16 v_min3_u16 0x24d v_max3_i16
        v_max3_u16 0x250 v_med3_i16 v_med3_u16 0x253 v_mad_i16 v_div_fixup_f16 v_add3_u32 v_lshl_or_b32 v_and_or_b32
        v_or3_b32 v_mad_u32_u16 v_mad_i32_i16 v_permlane16_b32 v_permlanex16_b32 v_cndmask_b16 0x262 v_maxmin_u32
        v_minmax_u32 v_maxmin_i32 v_minmax_i32 v_dot2_f16_f16 v_dot2_bf16_bf16 0x2fc v_div_scale_f32 v_div_scale_f64
        0x300 v_add_co_u32 v_sub_co_u32 v_subrev_co_u32 v_add_nc_u16 v_sub_nc_u16 v_mul_lo_u16 v_cvt_pk_i16_f32
        v_cvt_pk_u16_f32 0x309 v_max_u16 v_max_i16 v_min_u16 v_min_i16 v_add_nc_i16 v_sub_nc_i16 0x311 v_pack_b32_f16
        v_cvt_pk_norm_i16_f16 v_cvt_pk_norm_u16_f16 0x31c v_ldexp_f32 v_bfm_b32 v_bcnt_u32_b32 v_mbcnt_lo_u32_b32
        v_mbcnt_hi_u32_b32 v_cvt_pk_norm_i16_f32 v_cvt_pk_norm_u16_f32 v_cvt_pk_u16_u32 v_cvt_pk_i16_i32 v_sub_nc_i32
        v_add_nc_i32 0x32b v_ldexp_f64 v_mul_lo_u32 v_mul_hi_u32 v_mul_hi_i32 v_trig_preop_f64 0x338 v_lshlrev_b16
        v_lshrrev_b16 v_ashrrev_i16 0x33d v_lshrrev_b64 v_ashrrev_i64 0x360 v_readlane_b32 v_writelane_b32 v_and_b16
        v_or_b16 v_xor_b16
    "),
    Group(Vop3p, &[], "
        0x00 v_pk_mad_i16 v_pk_mul_lo_u16 v_pk_add_i16 v_pk_sub_i16 v_pk_lshlrev_b16 v_pk_lshrrev_b16 v_pk_ashrrev_i16
        v_pk_max_i16 v_pk_min_i16 v_pk_mad_u16 v_pk_add_u16 v_pk_sub_u16 v_pk_max_u16 v_pk_min_u16 v_pk_fma_f16
        v_pk_add_f16 v_pk_mul_f16 0x13 v_dot2_f32_f16 0x16 v_dot4_i32_iu8 v_dot4_u32_u8 v_dot8_i32_iu4 v_dot8_u32_u4
        v_dot2_f32_bf16 0x20 v_fma_mix_f32 v_fma_mixlo_f16 v_fma_mixhi_f16 0x40 v_wmma_f32_16x16x16_f16
        v_wmma_f32_16x16x16_bf16 v_wmma_f16_16x16x16_f16 v_wmma_bf16_16x16x16_bf16 v_wmma_i32_16x16x16_iu8
        v_wmma_i32_16x16x16_iu4
    "),
    Group(Vopd, &[], "
        0x00 v_dual_fmac_f32 v_dual_fmaak_f32 v_dual_fmamk_f32 v_dual_mul_f32 v_dual_add_f32 v_dual_sub_f32
        v_dual_subrev_f32 v_dual_mul_dx9_zero_f32 v_dual_mov_b32 v_dual_cndmask_b32 0x0c v_dual_dot2acc_f32_f16
        v_dual_dot2acc_f32_bf16 0x10 v_dual_add_nc_u32 v_dual_lshlrev_b32 v_dual_and_b32
    "),
    Group(Vop3, &[Lacks(Rdna4Instructions)], "
        0x00 v_cmp_f_f16 0x0f v_cmp_t_f16 v_cmp_f_f32 0x1f v_cmp_t_f32 v_cmp_f_f64 0x2f v_cmp_t_f64 0x40 v_cmp_f_i32
        0x47 v_cmp_t_i32 v_cmp_f_u32 0x4f v_cmp_t_u32 v_cmp_f_i64 0x57 v_cmp_t_i64 v_cmp_f_u64 0x5f v_cmp_t_u64
        0x80 v_cmpx_f_f16 0x8f v_cmpx_t_f16 v_cmpx_f_f32 0x9f v_cmpx_t_f32 v_cmpx_f_f64 0xaf v_cmpx_t_f64
        0xc0 v_cmpx_f_i32 0xc7 v_cmpx_t_i32 v_cmpx_f_u32 0xcf v_cmpx_t_u32 v_cmpx_f_i64 0xd7 v_cmpx_t_i64 v_cmpx_f_u64
        0xdf v_cmpx_t_u64 0x102 v_dot2acc_f32_f16 0x106 v_fmac_dx9_zero_f32 0x10f v_min_f32 v_max_f32 0x139 v_max_f16
        v_min_f16 0x219 v_min3_f32 0x21c v_max3_f32 0x21f v_med3_f32 0x249 v_min3_f16 0x24c v_max3_f16 0x24f v_med3_f16
        0x25e v_maxmin_f32 v_minmax_f32 v_maxmin_f16 v_minmax_f16 0x2fe v_mad_u64_u32 v_mad_i64_i32 0x327 v_add_f64
        v_mul_f64 v_min_f64 v_max_f64 0x33c v_lshlrev_b64
    "),
    Group(Vop3p, &[Lacks(Rdna4Instructions)], "0x11 v_pk_min_f16 v_pk_max_f16"),
    Group(Vopd, &[Lacks(Rdna4Instructions)], "0x0a v_dual_max_f32 v_dual_min_f32"),
    Group(Vop3, &[Has(Rdna4Instructions)], "
        0x102 v_add_f64 0x106 v_mul_f64 0x10d v_min_num_f64 v_max_num_f64 0x115 v_min_num_f32 v_max_num_f32
        0x11f v_lshlrev_b64 0x130 v_min_num_f16 v_max_num_f16 0x1ec v_cvt_f32_fp8 v_cvt_f32_bf8 v_cvt_pk_f32_fp8
        v_cvt_pk_f32_bf8 0x229 v_min3_num_f32 v_max3_num_f32 v_min3_num_f16 v_max3_num_f16 v_minimum3_f32 v_maximum3_f32
        v_minimum3_f16 v_maximum3_f16 v_med3_num_f32 v_med3_num_f16 0x268 v_minmax_num_f32 v_maxmin_num_f32
        v_minmax_num_f16 v_maxmin_num_f16 v_minimummaximum_f32 v_maximumminimum_f32 v_minimummaximum_f16
        v_maximumminimum_f16 0x280 v_s_exp_f32 v_s_exp_f16 v_s_log_f32 v_s_log_f16 v_s_rcp_f32 v_s_rcp_f16 v_s_rsq_f32
        v_s_rsq_f16 v_s_sqrt_f32 v_s_sqrt_f16 0x2fe v_mad_co_u64_u32 v_mad_co_i64_i32 0x30f v_permlane16_var_b32
        v_permlanex16_var_b32 0x341 v_minimum_f64 v_maximum_f64 0x365 v_minimum_f32 v_maximum_f32 v_minimum_f16
        v_maximum_f16 v_cvt_pk_fp8_f32 v_cvt_pk_bf8_f32 v_cvt_sr_fp8_f32 v_cvt_sr_bf8_f32
    "),
    Group(Vop3p, &[Has(Rdna4Instructions)], "
        0x1b v_pk_min_num_f16 v_pk_max_num_f16 v_pk_minimum_f16 v_pk_maximum_f16 0x24 v_dot4_f32_fp8_bf8
        v_dot4_f32_bf8_fp8 v_dot4_f32_fp8_fp8 v_dot4_f32_bf8_bf8 0x46 v_wmma_f32_16x16x16_fp8_fp8
        v_wmma_f32_16x16x16_fp8_bf8 v_wmma_f32_16x16x16_bf8_fp8 v_wmma_f32_16x16x16_bf8_bf8 v_wmma_i32_16x16x32_iu4
        0x50 v_swmmac_f32_16x16x32_f16 v_swmmac_f32_16x16x32_bf16 v_swmmac_f16_16x16x32_f16 v_swmmac_bf16_16x16x32_bf16
        v_swmmac_i32_16x16x32_iu8 v_swmmac_i32_16x16x32_iu4 v_swmmac_i32_16x16x64_iu4 v_swmmac_f32_16x16x32_fp8_fp8
        v_swmmac_f32_16x16x32_fp8_bf8 v_swmmac_f32_16x16x32_bf8_fp8 v_swmmac_f32_16x16x32_bf8_bf8
    "),
    Group(Vopd, &[Has(Rdna4Instructions)], "0x0a v_dual_max_num_f32 v_dual_min_num_f32"),
];
