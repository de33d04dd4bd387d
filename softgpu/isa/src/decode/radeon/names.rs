//! Radeon has new names for many of gfx9's instructions. The interpreter's tables know them by the old ones.

/// A part of a new name, and what stands there in the old one. They are applied in this order.
const RENAMED: &[(&str, &str)] = &[
    ("v_dual_", "v_"),
    ("_num_", "_"),
    ("_nc_", "_"),
    ("_and_not0_", "_andn1_"),
    ("_and_not1_", "_andn2_"),
    ("_or_not0_", "_orn1_"),
    ("_or_not1_", "_orn2_"),
    ("s_add_co_ci_", "s_addc_"),
    ("s_sub_co_ci_", "s_subb_"),
    ("s_add_co_", "s_add_"),
    ("s_sub_co_", "s_sub_"),
    ("s_addk_co_", "s_addk_"),
    ("s_ctz_", "s_ff1_"),
    ("s_clz_i32_u", "s_flbit_i32_b"),
    ("s_cls_", "s_flbit_"),
    ("v_add_co_ci_", "v_addc_co_"),
    ("v_sub_co_ci_", "v_subb_co_"),
    ("v_subrev_co_ci_", "v_subbrev_co_"),
    ("v_mad_co_", "v_mad_"),
    ("v_clz_i32_", "v_ffbh_"),
    ("v_ctz_i32_", "v_ffbl_"),
    ("v_cls_", "v_ffbh_"),
    ("_dx9_zero_", "_legacy_"),
    ("_dot2acc_", "_dot2c_"),
    ("_cvt_nearest_", "_cvt_rpi_"),
    ("_cvt_floor_", "_cvt_flr_"),
    ("_cvt_pk_rtz_", "_cvt_pkrtz_"),
    ("_cvt_pk_norm_", "_cvt_pknorm_"),
    ("_sub_clamp_", "_csub_"),
    ("ds_load_", "ds_read_"),
    ("ds_store_", "ds_write_"),
    ("ds_storexchg_", "ds_wrxchg_"),
    ("ds_cmpstore_", "ds_cmpst_"),
    ("_2addr_stride64_", "2st64_"),
    ("_2addr_", "2_"),
];

pub(super) fn name_in_tables(mnemonic: &str) -> String {
    let rename =
        |name: String, &(new, old): &(&str, &str)| if name.contains(new) { name.replace(new, old) } else { name };
    RENAMED.iter().fold(mnemonic.into(), rename)
}
