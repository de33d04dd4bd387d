//! Finds the model of a GPU in the table of architectures.

use std::sync::LazyLock;

use omniprobe_arch::{ARCHITECTURES, Architecture, DEFAULT_MEMORY, GFX90A, Memory};
use omniprobe_events::AccessKind;

/// The memory model of one family of GPUs.
#[derive(Clone, Copy, Debug)]
pub struct Model {
    /// The name of the family, such as `gfx942` or `RDNA3`.
    pub name: &'static str,
    pub(super) memory: Memory,
}

/// A model for each architecture whose lines and banks are known.
pub(super) static MODELS: LazyLock<Vec<Model>> = LazyLock::new(|| {
    ARCHITECTURES.iter().filter_map(|row| Some(Model { name: row.name, memory: row.memory? })).collect()
});

static DEFAULT: Model = Model { name: GFX90A.name, memory: DEFAULT_MEMORY };

impl Model {
    /// The model for an architecture such as `gfx942` or `sm_90`, if there is one.
    pub fn find(architecture: &str) -> Option<&'static Self> {
        let row = Architecture::find(architecture)?;
        MODELS.iter().find(|model| model.name == row.name)
    }

    /// Like [`Model::find`], but gives gfx90a's model for a GPU that has none. Reports say when that happens.
    pub fn of(architecture: &str) -> &'static Self {
        Self::find(architecture).unwrap_or(&DEFAULT)
    }

    /// The L2 line on AMD, and the sector on NVIDIA. It is a power of two.
    pub fn line_bytes(&self, kind: AccessKind) -> u32 {
        self.memory.line_bytes(kind.direction())
    }

    /// The sets of lanes that can conflict with each other in an LDS access of `bytes`, and the number of banks.
    pub fn lane_groups(&self, kind: AccessKind, bytes: u32) -> (&'static [u64], u32) {
        let groups = self.memory.lane_groups(kind.direction(), bytes);
        (groups.masks, groups.banks)
    }
}
