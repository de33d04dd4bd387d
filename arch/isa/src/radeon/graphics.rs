//! Images, interpolation and exports.

use omniprobe_arch::Feature::*;

use crate::Format::*;
use crate::opcodes::Condition::*;
use crate::opcodes::Group;

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Mimg, &[], "
        0x00 image_load image_load_mip image_load_pck image_load_pck_sgn image_load_mip_pck image_load_mip_pck_sgn
        image_store image_store_mip image_store_pck image_store_mip_pck image_atomic_swap image_atomic_cmpswap
        0x12 image_atomic_and image_atomic_or image_atomic_xor 0x17 image_get_resinfo image_msaa_load
        image_bvh_intersect_ray image_bvh64_intersect_ray image_sample image_sample_d image_sample_l image_sample_b
        image_sample_lz image_sample_c image_sample_c_d image_sample_c_l image_sample_c_b image_sample_c_lz
        image_sample_o image_sample_d_o image_sample_l_o image_sample_b_o image_sample_lz_o image_sample_c_o
        image_sample_c_d_o image_sample_c_l_o image_sample_c_b_o image_sample_c_lz_o image_gather4 image_gather4_l
        image_gather4_b image_gather4_lz image_gather4_c image_gather4_c_lz image_gather4_o image_gather4_lz_o
        image_gather4_c_lz_o image_get_lod image_sample_d_g16 image_sample_c_d_g16 image_sample_d_o_g16
        image_sample_c_d_o_g16 0x40 image_sample_cl image_sample_d_cl image_sample_b_cl image_sample_c_cl
        image_sample_c_d_cl image_sample_c_b_cl image_sample_cl_o image_sample_d_cl_o image_sample_b_cl_o
        image_sample_c_cl_o image_sample_c_d_cl_o image_sample_c_b_cl_o 0x54 image_sample_c_d_cl_g16
        image_sample_d_cl_o_g16 image_sample_c_d_cl_o_g16 0x5f image_sample_d_cl_g16 image_gather4_cl image_gather4_b_cl
        image_gather4_c_cl image_gather4_c_l image_gather4_c_b image_gather4_c_b_cl 0x90 image_gather4h
    "),
    Group(Vintrp, &[], "
        0x00 v_interp_p10_f32 v_interp_p2_f32 v_interp_p10_f16_f32 v_interp_p2_f16_f32 v_interp_p10_rtz_f16_f32
        v_interp_p2_rtz_f16_f32
    "),
    Group(Mimg, &[Lacks(Rdna4Instructions)], "
        0x0c image_atomic_add image_atomic_sub image_atomic_smin image_atomic_umin image_atomic_smax image_atomic_umax
        0x15 image_atomic_inc image_atomic_dec
    "),
    Group(LdsDirect, &[Lacks(Rdna4Instructions)], "0x00 lds_param_load lds_direct_load"),
    Group(Exp, &[Lacks(Rdna4Instructions)], "0x00 exp"),
    Group(Mimg, &[Has(Rdna4Instructions)], "
        0x0c image_atomic_add_uint image_atomic_sub_uint image_atomic_min_int image_atomic_min_uint image_atomic_max_int
        image_atomic_max_uint 0x15 image_atomic_inc_uint image_atomic_dec_uint 0x80 image_bvh_dual_intersect_ray
        image_bvh8_intersect_ray 0x83 image_atomic_add_flt image_atomic_min_flt image_atomic_max_flt
        image_atomic_pk_add_f16 image_atomic_pk_add_bf16
    "),
    Group(LdsDirect, &[Has(Rdna4Instructions)], "0x00 ds_param_load ds_direct_load"),
    Group(Exp, &[Has(Rdna4Instructions)], "0x00 export"),
];
