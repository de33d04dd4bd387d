//! The machine that is emulated: how many GPUs of which kind, and what the driver calls them.

use std::env;
use std::ffi::CStr;
use std::sync::OnceLock;

use omniprobe_arch::{Architecture, Emulation};

use crate::exit::{self, BAD_USAGE};

pub const MEMORY_BYTES: u64 = 16 << 30;
pub const MARKETING_NAME: &CStr = c"Omniprobe software GPU";
const MOST_GPUS: u32 = 16;

#[derive(Clone, Copy)]
pub struct Model {
    pub architecture: &'static Architecture,
    pub emulation: Emulation,
    pub gpu_count: u32,
}

impl Model {
    /// Nothing if emulation is not asked for. Ends the process if it is asked for wrongly.
    pub fn get() -> Option<Self> {
        static MODEL: OnceLock<Model> = OnceLock::new();
        if let Some(model) = MODEL.get() {
            return Some(*model);
        }
        let model = Self::from_environment()?;
        Some(*MODEL.get_or_init(|| model))
    }

    fn from_environment() -> Option<Self> {
        let name = env::var_os("OMNIPROBE_EMULATE").filter(|name| !name.is_empty())?;
        let Some(architecture) = Architecture::emulated().find(|row| name == row.name) else {
            let names: Vec<_> = Architecture::emulated().map(|row| row.name).collect();
            exit::stop(BAD_USAGE, format_args!("OMNIPROBE_EMULATE is {name:?}; set it to {}", names.join(" or ")));
        };
        let count = env::var_os("OMNIPROBE_EMULATE_GPUS").unwrap_or_else(|| "1".into());
        let Some(gpu_count @ 1..=MOST_GPUS) = count.to_str().and_then(|count| count.parse().ok()) else {
            let cure = format_args!("set it to a number from 1 to {MOST_GPUS}");
            exit::stop(BAD_USAGE, format_args!("OMNIPROBE_EMULATE_GPUS is {count:?}; {cure}"));
        };
        Some(Self { architecture, emulation: architecture.emulation?, gpu_count })
    }

    pub fn gpus(self) -> impl Iterator<Item = Card> {
        (0..self.gpu_count).map(|index| Card { index })
    }
}

/// Whether the GPU plays a card whose memory the host cannot read.
pub fn hides_memory() -> bool {
    static HIDES: OnceLock<bool> = OnceLock::new();
    let says = |variable, word| env::var_os(variable).is_some_and(|value| value == word);
    *HIDES.get_or_init(|| says("OMNIPROBE_OBSERVE", "shadow") && !says("OMNIPROBE_EMULATE_CARD", "large-bar"))
}

/// One of the GPUs, with the numbers by which the driver names it.
#[derive(Clone, Copy)]
pub struct Card {
    pub index: u32,
}

impl Card {
    /// Its name in requests to the driver. Zero would mean the CPU.
    pub fn id(self) -> u32 {
        1000 + self.index
    }

    /// Its place in the topology. Node 0 is the CPU.
    pub fn node(self) -> u32 {
        self.index + 1
    }

    pub fn pci_bus(self) -> u32 {
        self.index + 1
    }

    /// The number in the name of its `/dev/dri/renderD*`.
    pub fn render_minor(self) -> u32 {
        128 + self.index
    }
}
