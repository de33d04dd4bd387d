//! What a kernel holds and executes besides its accesses, and what its GPU can do. Traces store these by field name.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Site;

/// What the compiler and the driver say of a kernel as the program built it, without probes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Resources {
    /// The vector registers of a thread.
    pub registers: u32,
    /// The scratch or local memory of a thread.
    pub scratch_bytes: u32,
    /// The GPU, if its driver describes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<Device>,
    /// Its instructions, where they are known better than its block sites tell.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stretches: Vec<Stretch>,
    /// The accesses to scratch memory in its machine code, which no probe sees.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spills: Vec<Spill>,
}

/// The figures in which GPUs of one architecture differ. A figure that is not known is 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Device {
    /// Its compute units or SMs.
    pub units: u32,
    /// The highest rate of the shader clock.
    pub gigahertz: f64,
    /// The peak bandwidth of its memory, in bytes for each nanosecond.
    pub dram_rate: f64,
    /// The size of its last level of cache.
    pub cache_bytes: u64,
}

/// Instructions that run together, with no branch between them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Stretch {
    /// Groups of site ids. A group runs as often as its busiest site, and the stretch as often as its rarest group.
    pub anchors: Vec<Vec<u32>>,
    /// How often each operation occurs, under its name in PTX: `fma.rn.f64`.
    pub instructions: BTreeMap<String, u32>,
    /// Whether it is in a loop that has no site, and so may run far more often than its anchors.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_in_unprobed_loop: bool,
}

/// A machine instruction that accesses scratch memory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Spill {
    /// Its place, kind and width.
    pub site: Site,
    /// Whether a branch leads back over it.
    pub is_in_loop: bool,
    /// As in [`Stretch::anchors`], or empty if the sites are not those of the machine code.
    pub anchors: Vec<Vec<u32>>,
}

impl Spill {
    /// A spill with no anchors.
    pub fn new(site: Site, is_in_loop: bool) -> Self {
        Self { site, is_in_loop, anchors: Vec::new() }
    }
}
