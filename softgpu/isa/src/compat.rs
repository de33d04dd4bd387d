//! What earlier releases made public, and newer code has no need of.

use omniprobe_arch::{Architecture, GFX90A, GFX942};
pub use omniprobe_decoder::{Access, AccessKind, Flow, Space};

use crate::{AddressSpace, Instruction, Interpreter};

/// An instruction set. A row of `omniprobe-arch` says the same, for more GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Gfx90a,
    Gfx942,
}

impl Target {
    /// The target that compilers call `name`.
    pub fn named(name: &str) -> Option<Self> {
        [Self::Gfx90a, Self::Gfx942].into_iter().find(|target| target.name() == name)
    }

    pub fn name(self) -> &'static str {
        self.architecture().name
    }

    /// Its row.
    pub fn architecture(self) -> &'static Architecture {
        match self {
            Self::Gfx90a => &GFX90A,
            Self::Gfx942 => &GFX942,
        }
    }
}

/// [`Instruction::decode`] for a [`Target`].
pub fn decode(target: Target, code: &[u8]) -> Option<Instruction> {
    Instruction::decode(target.architecture(), code)
}

impl<'a> Interpreter<'a> {
    /// [`Interpreter::for_architecture`] for a [`Target`].
    pub fn new(target: Target, memory: &'a AddressSpace) -> Self {
        Self::for_architecture(target.architecture(), memory)
    }
}

/// These answer as the decoder's own instruction does.
impl Instruction {
    pub fn access(&self) -> Option<Access> {
        self.decoded.access()
    }

    pub fn flow(&self) -> Flow {
        self.decoded.flow()
    }

    pub fn is_per_lane(&self) -> bool {
        self.decoded.is_per_lane()
    }
}
