//! The fields of a row.

use crate::feature::Feature;
use crate::memory::Memory;

/// The GPUs that Omniprobe treats alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Architecture {
    /// The name that reports show, such as `gfx942` or `RDNA3`.
    pub name: &'static str,
    /// A GPU belongs to this row if the compiler's name for it starts with one of these.
    pub prefixes: &'static [&'static str],
    /// Who makes it.
    pub vendor: Vendor,
    /// The values that the low byte of `e_flags` has in its AMD code objects.
    pub elf_machines: &'static [u8],
    /// The lanes of a wave. With [`Feature::TwoWaveSizes`] this is only the compiler's default.
    pub lanes: u32,
    /// The most LDS that one workgroup may have. On NVIDIA a kernel can ask the driver for more.
    pub lds_bytes: u32,
    /// Its cache lines and LDS banks, or `None` if they are not known.
    pub memory: Option<Memory>,
    /// The family of its machine code.
    pub encoding: Encoding,
    /// What it has that others of its family lack. Use [`Architecture::has`] to ask.
    pub features: &'static [Feature],
    /// Whether Omniprobe can make clones of its kernels.
    pub has_probes: bool,
    /// How the software GPU describes itself as this GPU, or `None` if it cannot emulate it.
    pub emulation: Option<Emulation>,
}

impl Architecture {
    /// Whether the interpreter can run its kernels. That is so for each GPU that can be emulated, and for all of RDNA3
    /// and RDNA4, whose members differ in little but their size.
    pub const fn is_interpreted(&self) -> bool {
        self.emulation.is_some() || matches!(self.encoding, Encoding::Gfx11 | Encoding::Gfx12)
    }

    /// Whether this GPU has `feature`.
    pub const fn has(&self, feature: Feature) -> bool {
        // A loop, because `contains` cannot be called in a constant.
        let mut index = 0;
        while index < self.features.len() {
            if self.features[index] as u32 == feature as u32 {
                return true;
            }
            index += 1;
        }
        false
    }
}

/// The maker of a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Vendor {
    /// Its GPUs are named like `gfx942`.
    Amd,
    /// Its GPUs are named like `sm_90`.
    Nvidia,
}

impl Vendor {
    /// The maker of the GPU that compilers call `name`, even if the table has no row for it.
    pub fn of(name: &str) -> Option<Self> {
        let prefixes = [("gfx", Self::Amd), ("sm_", Self::Nvidia)];
        prefixes.into_iter().find(|(prefix, _)| name.starts_with(prefix)).map(|(_, vendor)| vendor)
    }

    /// The maker's number on the PCI bus.
    pub const fn pci_id(self) -> u32 {
        match self {
            Self::Amd => 0x1002,
            Self::Nvidia => 0x10de,
        }
    }
}

/// A family of machine code. One decoder serves a whole family, and asks for features where its members differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// AMD's Vega and CDNA.
    Gfx9,
    /// AMD's RDNA2.
    Gfx10,
    /// AMD's RDNA3.
    Gfx11,
    /// AMD's RDNA4.
    Gfx12,
    /// NVIDIA's machine code.
    Sass,
}

/// What AMD's kernel driver reports about a card. The software GPU reports the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Emulation {
    /// The driver's `gfx_target_version`: 10,000 × major + 100 × minor + stepping.
    pub target_version: u32,
    /// The PCI device id of one card of this architecture.
    pub device_id: u32,
    /// The generic target whose code it runs too, if there is one.
    pub generic_target: Option<&'static str>,
    /// The major version of the first ROCm whose HIP knows it.
    pub first_rocm: u32,
    /// The chip family that libdrm reports.
    pub family_id: u32,
    /// The vector L1 cache, and then the L2 cache.
    pub caches: [Cache; 2],
}

/// One level of cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cache {
    /// Its size in KiB.
    pub kilobytes: u32,
    /// The size of its lines.
    pub line_bytes: u32,
}
