//! Images, interpolation and exports.

use omniprobe_arch::Feature::*;

use crate::Format::*;
use crate::opcodes::Condition::*;
use crate::opcodes::Group;

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Mimg, &[Has(Images)], "
        0x00 image_load image_load_mip image_load_pck image_load_pck_sgn image_load_mip_pck image_load_mip_pck_sgn
        0x08 image_store image_store_mip image_store_pck image_store_mip_pck 0x0e image_get_resinfo
        0x10 image_atomic_swap image_atomic_cmpswap image_atomic_add image_atomic_sub image_atomic_smin
        image_atomic_umin image_atomic_smax image_atomic_umax image_atomic_and image_atomic_or image_atomic_xor
        image_atomic_inc image_atomic_dec 0x20 image_sample
    "),
    Group(Vop3, &[Lacks(Cdna2Instructions)], "
        0x270 v_interp_p1_f32 v_interp_p2_f32 v_interp_mov_f32 0x274 v_interp_p1ll_f16 v_interp_p1lv_f16
        v_interp_p2_legacy_f16 v_interp_p2_f16
    "),
    Group(Vintrp, &[Lacks(Cdna2Instructions)], "0x00 v_interp_p1_f32 v_interp_p2_f32 v_interp_mov_f32"),
    Group(Mimg, &[Lacks(Cdna2Instructions)], "
        0x21 image_sample_cl image_sample_d image_sample_d_cl image_sample_l image_sample_b image_sample_b_cl
        image_sample_lz image_sample_c image_sample_c_cl image_sample_c_d image_sample_c_d_cl image_sample_c_l
        image_sample_c_b image_sample_c_b_cl image_sample_c_lz image_sample_o image_sample_cl_o image_sample_d_o
        image_sample_d_cl_o image_sample_l_o image_sample_b_o image_sample_b_cl_o image_sample_lz_o image_sample_c_o
        image_sample_c_cl_o image_sample_c_d_o image_sample_c_d_cl_o image_sample_c_l_o image_sample_c_b_o
        image_sample_c_b_cl_o image_sample_c_lz_o image_gather4 image_gather4_cl image_gather4h 0x44 image_gather4_l
        image_gather4_b image_gather4_b_cl image_gather4_lz image_gather4_c image_gather4_c_cl 0x4c image_gather4_c_l
        image_gather4_c_b image_gather4_c_b_cl image_gather4_c_lz image_gather4_o image_gather4_cl_o
        0x54 image_gather4_l_o image_gather4_b_o image_gather4_b_cl_o image_gather4_lz_o image_gather4_c_o
        image_gather4_c_cl_o 0x5c image_gather4_c_l_o image_gather4_c_b_o image_gather4_c_b_cl_o image_gather4_c_lz_o
        image_get_lod 0x68 image_sample_cd image_sample_cd_cl image_sample_c_cd image_sample_c_cd_cl image_sample_cd_o
        image_sample_cd_cl_o image_sample_c_cd_o image_sample_c_cd_cl_o
    "),
    Group(Exp, &[Lacks(Cdna2Instructions)], "0x00 exp"),
];
