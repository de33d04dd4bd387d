//! The ways in which GPUs of one family differ.

/// Something that only some GPUs of an [`Encoding`](crate::Encoding) family have.
///
/// A row lists a feature only where some code could ask for it, so the rows of a family that has no decoder list few.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// The GPU has several dies (XCCs). Hardware register 20 names a wave's die, and the number of its shader engine
    /// has two bits in place of three.
    SeveralDies,
    /// Each kernel chooses waves of 32 or of 64 lanes.
    TwoWaveSizes,
    /// Its memories have error-correcting codes, and code is built for them being on or off. A d16 load then clears the
    /// other half of its register.
    SramEcc,
    /// It can retry an access that has faulted, and code is built for that being on or off.
    Xnack,
    /// A workgroup runs on a pair of compute units, with two SIMDs each. Hardware register 23 names a wave's place.
    WorkgroupProcessors,
    /// A wave finds its workgroup's id in `ttmp9` and `ttmp7`, and not after the user's registers.
    ArchitectedWorkgroupIds,
    /// In a wave of 64, `ds_permute_b32` and `ds_bpermute_b32` stay within each half.
    HalfWavePermutes,
    /// Its cycle counter has 20 bits.
    ShortCycleCounter,
    /// The hardware sets scratch memory up. Bit 13 of a `scratch_*` instruction says whether it has a vector address.
    ArchitectedScratch,
    /// `global_load_lds_*` and `scratch_load_lds_*` have opcodes of their own. Without this, bit 13 of a load selects
    /// LDS as its destination.
    LoadToLdsOpcodes,
    /// Loads into LDS can be 12 or 16 bytes wide.
    WideLoadsToLds,
    /// `buffer_inv` takes the place of `buffer_invl2`, `buffer_wbinvl1` and `buffer_wbinvl1_vol`.
    ScopedCacheControl,
    /// Atomic adds of packed halves and bfloats work on flat, global and LDS memory, and that of a float on flat memory.
    PackedFloatAtomics,
    /// It has `v_mac_f32`, `v_mad_f32` and `v_mad_legacy_f32`, which round the product. Without this, the opcodes of
    /// `v_madmk_f32` and `v_madak_f32` mean `v_fmamk_f32` and `v_fmaak_f32`.
    UnfusedMultiplyAdd,
    /// It has `v_mov_b64` and `v_lshl_add_u64`.
    Vector64BitIntegers,
    /// It converts to and from 8-bit floats.
    Fp8Conversions,
    /// Its 8-bit floats have the OCP formats. Without this they have the FNUZ formats.
    OcpFp8,
    /// It has image instructions.
    Images,
    /// It has the instructions that are new in gfx906: dot products, `v_fmac_f32`, `v_xnor_b32` and `v_fma_mix*`.
    DotProducts,
    /// It has the instructions that are new in CDNA1, other than matrix products: moves of accumulation registers,
    /// accumulating dot products, and atomic adds of floats to global memory.
    Cdna1Instructions,
    /// It has the instructions that are new in CDNA2, such as packed floats and atomics on doubles. It lacks those
    /// that CDNA2 dropped: interpolation, exports, most ways of sampling an image, and `ds_*_src2_*`.
    Cdna2Instructions,
    /// It has the first matrix products, with names such as `v_mfma_f32_32x32x8f16`.
    Cdna1Matrices,
    /// It has the matrix products of CDNA3, with names such as `v_mfma_f32_32x32x8_f16`. They include sparse and 8-bit
    /// float products, and those of doubles can negate their operands.
    Cdna3Matrices,
    /// It has the `xf32` matrix products.
    Xf32Matrices,
    /// It has the instructions that are new in CDNA4: deeper and scaled matrix products, scaled conversions,
    /// transposing LDS reads, `v_bitop3_*` and `v_permlane*_swap_b32`.
    Cdna4Instructions,
    /// Its scalar unit has arithmetic on floats and halves.
    ScalarFloats,
    /// It has the instructions that are new in RDNA4, and the names that RDNA4 gives to older ones. Its matrix products
    /// spread A and B over the whole wave. Without this, each 16 lanes hold a copy of them.
    Rdna4Instructions,
}
