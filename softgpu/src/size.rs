//! The size of the software GPU, which has the same units whatever it emulates.

use omniprobe_arch::{Architecture, Feature};

/// The number of compute units. On Radeon each of these is a workgroup processor, which the driver counts as two.
pub const COMPUTE_UNITS: u32 = 8;
/// The SIMDs of a compute unit.
pub const SIMDS_PER_UNIT: u32 = 4;
/// The clocks count instructions, and one is taken to last a nanosecond.
pub const CLOCK_MHZ: u32 = 1000;

/// The waves that a SIMD holds at once. HIP assumes these numbers when it sizes a cooperative launch.
pub fn waves_per_simd(architecture: &Architecture) -> u32 {
    if architecture.has(Feature::WorkgroupProcessors) { 16 } else { 8 }
}

/// The compute unit that the workgroup of this number runs on.
pub fn compute_unit(workgroup: u64) -> u32 {
    (workgroup % u64::from(COMPUTE_UNITS)) as u32
}
