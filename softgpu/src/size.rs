//! The size of the software GPU, which is the same whatever it emulates.

/// The number of compute units.
pub const COMPUTE_UNITS: u32 = 8;
/// The SIMDs of a compute unit.
pub const SIMDS_PER_UNIT: u32 = 4;
/// The waves that a SIMD holds at once.
pub const WAVES_PER_SIMD: u32 = 8;
/// The clocks count instructions, and one is taken to last a nanosecond.
pub const CLOCK_MHZ: u32 = 1000;

/// The compute unit that the workgroup of this number runs on.
pub fn compute_unit(workgroup: u64) -> u32 {
    (workgroup % u64::from(COMPUTE_UNITS)) as u32
}
