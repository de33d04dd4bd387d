//! The matrix cores.

use omniprobe_arch::Feature::*;

use crate::Format::*;
use crate::opcodes::Condition::*;
use crate::opcodes::Group;

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Vop3p, &[Has(Cdna1Matrices)], "
        0x40 v_mfma_f32_32x32x1f32 v_mfma_f32_16x16x1f32 v_mfma_f32_4x4x1f32 0x44 v_mfma_f32_32x32x2f32
        v_mfma_f32_16x16x4f32 0x48 v_mfma_f32_32x32x4f16 v_mfma_f32_16x16x4f16 v_mfma_f32_4x4x4f16
        0x4c v_mfma_f32_32x32x8f16 v_mfma_f32_16x16x16f16 0x50 v_mfma_i32_32x32x4i8 v_mfma_i32_16x16x4i8
        v_mfma_i32_4x4x4i8 0x54 v_mfma_i32_32x32x8i8 v_mfma_i32_16x16x16i8 0x68 v_mfma_f32_32x32x2bf16
        v_mfma_f32_16x16x2bf16 0x6b v_mfma_f32_4x4x2bf16 v_mfma_f32_32x32x4bf16 v_mfma_f32_16x16x8bf16
    "),
    Group(Vop3p, &[Has(Cdna2Instructions), Has(Cdna1Matrices)], "
        0x63 v_mfma_f32_32x32x4bf16_1k v_mfma_f32_16x16x4bf16_1k v_mfma_f32_4x4x4bf16_1k v_mfma_f32_32x32x8bf16_1k
        v_mfma_f32_16x16x16bf16_1k 0x6e v_mfma_f64_16x16x4f64 v_mfma_f64_4x4x4f64
    "),
    Group(Vop3p, &[Has(Cdna3Matrices)], "
        0x40 v_mfma_f32_32x32x1_2b_f32 v_mfma_f32_16x16x1_4b_f32 v_mfma_f32_4x4x1_16b_f32 0x44 v_mfma_f32_32x32x2_f32
        v_mfma_f32_16x16x4_f32 0x48 v_mfma_f32_32x32x4_2b_f16 v_mfma_f32_16x16x4_4b_f16 v_mfma_f32_4x4x4_16b_f16
        0x4c v_mfma_f32_32x32x8_f16 v_mfma_f32_16x16x16_f16 0x50 v_mfma_i32_32x32x4_2b_i8 v_mfma_i32_16x16x4_4b_i8
        v_mfma_i32_4x4x4_16b_i8 0x56 v_mfma_i32_32x32x16_i8 v_mfma_i32_16x16x32_i8 0x5d v_mfma_f32_32x32x4_2b_bf16
        v_mfma_f32_16x16x4_4b_bf16 v_mfma_f32_4x4x4_16b_bf16 v_mfma_f32_32x32x8_bf16 v_mfma_f32_16x16x16_bf16
        v_smfmac_f32_16x16x32_f16 0x64 v_smfmac_f32_32x32x16_f16 0x66 v_smfmac_f32_16x16x32_bf16
        0x68 v_smfmac_f32_32x32x16_bf16 0x6a v_smfmac_i32_16x16x64_i8 0x6c v_smfmac_i32_32x32x32_i8
        0x6e v_mfma_f64_16x16x4_f64 v_mfma_f64_4x4x4_4b_f64 v_mfma_f32_16x16x32_bf8_bf8 v_mfma_f32_16x16x32_bf8_fp8
        v_mfma_f32_16x16x32_fp8_bf8 v_mfma_f32_16x16x32_fp8_fp8 v_mfma_f32_32x32x16_bf8_bf8 v_mfma_f32_32x32x16_bf8_fp8
        v_mfma_f32_32x32x16_fp8_bf8 v_mfma_f32_32x32x16_fp8_fp8 v_smfmac_f32_16x16x64_bf8_bf8
        v_smfmac_f32_16x16x64_bf8_fp8 v_smfmac_f32_16x16x64_fp8_bf8 v_smfmac_f32_16x16x64_fp8_fp8
        v_smfmac_f32_32x32x32_bf8_bf8 v_smfmac_f32_32x32x32_bf8_fp8 v_smfmac_f32_32x32x32_fp8_bf8
        v_smfmac_f32_32x32x32_fp8_fp8
    "),
    Group(Vop3p, &[Has(Cdna4Instructions)], "
        0x2c v_mfma_ld_scale_b32 v_mfma_f32_16x16x128_f8f6f4 v_mfma_f32_32x32x64_f8f6f4 0x35 v_mfma_f32_16x16x32_bf16
        v_mfma_i32_16x16x64_i8 v_mfma_f32_32x32x16_bf16 v_mfma_i32_32x32x32_i8 v_smfmac_f32_16x16x64_bf16
        v_smfmac_i32_16x16x128_i8 v_smfmac_f32_16x16x128_bf8_bf8 v_smfmac_f32_16x16x128_bf8_fp8
        v_smfmac_f32_16x16x128_fp8_bf8 0x43 v_smfmac_f32_16x16x128_fp8_fp8 0x46 v_smfmac_f32_32x32x32_bf16
        v_smfmac_i32_32x32x64_i8 0x4b v_smfmac_f32_32x32x64_bf8_bf8 0x4e v_smfmac_f32_32x32x64_bf8_fp8
        v_smfmac_f32_32x32x64_fp8_bf8 0x53 v_smfmac_f32_32x32x64_fp8_fp8 v_mfma_f32_16x16x32_f16 v_mfma_f32_32x32x16_f16
        0x5a v_smfmac_f32_16x16x64_f16 v_smfmac_f32_32x32x32_f16
    "),
    Group(Vop3p, &[Has(Xf32Matrices)], "0x3e v_mfma_f32_16x16x8_xf32 v_mfma_f32_32x32x4_xf32"),
];
