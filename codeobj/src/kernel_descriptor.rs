//! The 64 bytes that tell an AMD GPU how to start a kernel. LLVM's "User Guide for AMDGPU Backend" defines them.

use bytemuck::{Pod, Zeroable};
use omniprobe_arch::{Architecture, Feature};

const WAVES_OF_32: u16 = 1 << 10;

/// What a kernel's `NAME.kd` symbol, and a dispatch packet's kernel object, point at.
///
/// The header of the runtime's built-in kernels agrees with it in the entry offset, the resources and the properties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct KernelDescriptor {
    /// The LDS of a workgroup, without what a launch adds.
    pub lds_bytes: u32,
    /// The scratch memory of a work-item, without a dynamic stack.
    pub scratch_bytes: u32,
    /// The size of the arguments, or 0 if the compiler does not say.
    pub argument_bytes: u32,
    reserved_before_entry: u32,
    /// The distance from the descriptor to the kernel's code.
    pub entry_offset: i64,
    reserved_after_entry: [u32; 5],
    /// The register `COMPUTE_PGM_RSRC3`.
    pub resources3: u32,
    /// The register `COMPUTE_PGM_RSRC1`: register counts and floating-point modes.
    pub resources1: u32,
    /// The register `COMPUTE_PGM_RSRC2`: which ids a wave starts with.
    pub resources2: u32,
    /// Which pointers a wave starts with, and its size.
    pub properties: u16,
    /// The count (bits 0-6) and the offset (7-15) of the arguments' dwords that start in registers.
    pub preload: u16,
    reserved_at_end: u32,
}

impl KernelDescriptor {
    /// The size of a descriptor.
    pub const BYTES: usize = size_of::<Self>();

    /// Any bytes are a descriptor: a GPU checks nothing either.
    pub fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        bytemuck::cast(bytes)
    }

    /// The lanes of the kernel's waves on `gpu`.
    pub fn lanes(&self, gpu: &Architecture) -> u32 {
        if gpu.has(Feature::TwoWaveSizes) && self.properties & WAVES_OF_32 != 0 { 32 } else { 64 }
    }

    /// The vector registers that each lane is given on `gpu`, with the accumulation registers where they share a file.
    pub fn vector_registers(&self, gpu: &Architecture) -> u32 {
        let granule = if gpu.has(Feature::Cdna2Instructions) || self.lanes(gpu) == 32 { 8 } else { 4 };
        ((self.resources1 & 0x3f) + 1) * granule
    }

    /// The address of the kernel's code, given that of this descriptor.
    pub fn code_start(&self, address: u64) -> u64 {
        address.wrapping_add_signed(self.entry_offset)
    }
}
