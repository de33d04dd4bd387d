//! What the last argument of an AMD clone points at.

use bytemuck::{Pod, Zeroable};
use omniprobe_transport::Descriptor;

/// A [`Descriptor`], and after it what device ABI 2 has added. Clones of ABI 1 read only the first part.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct AmdDescriptor {
    descriptor: Descriptor,
    pub(crate) tick_nanoseconds: u32,
    pub(crate) sends_irregular: u32,
}

impl AmdDescriptor {
    /// Given the period of the GPU's real-time clock, the clone stamps its records with nanoseconds. Without it, the
    /// clone uses its die's cycle counter, as it must beside code of ABI 1: see [`super::Clones::have_real_time`].
    pub fn new(descriptor: Descriptor, tick_nanoseconds: Option<u32>) -> Self {
        Self { descriptor, tick_nanoseconds: tick_nanoseconds.unwrap_or(0), sends_irregular: 0 }
    }

    /// Has the clone send the accesses that it would need a loop to count. The software GPU's host counts them sooner.
    pub fn sending_irregular(self, sends: bool) -> Self {
        Self { sends_irregular: sends.into(), ..self }
    }
}
