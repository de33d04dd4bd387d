//! A wave's `MODE` register. Its denormal, clamp and IEEE bits can be read back, but change nothing.

use crate::Cause;

/// How single precision, and then the other precisions, are rounded. Zero is to nearest.
const ROUNDING: u32 = 0xf;
/// A half or an 8-bit float that overflows becomes the largest finite one.
pub(crate) const CLAMPS_OVERFLOW: u32 = 1 << 23;
/// `M0` is added to the numbers of vector registers, after `s_set_gpr_idx_on`.
pub(crate) const INDEXES_REGISTERS: u32 = 1 << 27;
/// Vector instructions are passed over, after `s_setvskip`.
pub(crate) const SKIPS_VECTOR: u32 = 1 << 28;

/// Refuses a mode in which the interpreter would give wrong results.
pub(crate) fn check(mode: u32) -> Result<(), Cause> {
    if mode & ROUNDING == 0 { Ok(()) } else { Err(Cause::Unsupported("rounding other than to nearest")) }
}
