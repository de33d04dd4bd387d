//! The machine that is emulated: how many GPUs of which kind, and their size.

use std::env;

use omniprobe_isa::Target;

pub const COMPUTE_UNITS: u32 = 8;
pub const SIMDS_PER_UNIT: u32 = 4;
pub const WAVES_PER_SIMD: u32 = 8;
pub const LDS_BYTES: u32 = 64 << 10;
pub const MEMORY_BYTES: u64 = 16 << 30;
pub const FIRST_RENDER_MINOR: u32 = 128;
const MOST_GPUS: u32 = 16;
const BAD_USAGE: i32 = 2;

#[derive(Clone, Copy)]
pub struct Model {
    pub target: Target,
    pub gpus: u32,
}

impl Model {
    /// Nothing if emulation is not asked for. Ends the process if it is asked for wrongly.
    pub fn from_environment() -> Option<Self> {
        let name = env::var_os("OMNIPROBE_EMULATE").filter(|name| !name.is_empty())?;
        let Some(target) = name.to_str().and_then(Target::named) else {
            crate::stop(BAD_USAGE, format_args!("OMNIPROBE_EMULATE is {name:?}; set it to gfx90a or gfx942"));
        };
        let count = env::var_os("OMNIPROBE_EMULATE_GPUS").unwrap_or_else(|| "1".into());
        let Some(gpus @ 1..=MOST_GPUS) = count.to_str().and_then(|count| count.parse().ok()) else {
            let cure = format_args!("set it to a number from 1 to {MOST_GPUS}");
            crate::stop(BAD_USAGE, format_args!("OMNIPROBE_EMULATE_GPUS is {count:?}; {cure}"));
        };
        Some(Self { target, gpus })
    }
}

/// The driver's name for a GPU. Zero means the CPU.
pub fn gpu_id(index: u32) -> u32 {
    1000 + index
}
