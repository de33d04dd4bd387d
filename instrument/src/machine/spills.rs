//! Finds a kernel's accesses to scratch memory in its machine code. A clone is made before there are any.

use omniprobe_decoder::{Flow, Instruction, Space};
use omniprobe_transport::{AccessSite, Site, SiteKind, Spill};

use super::code::{Code, branch_target, kind_of};

/// The instructions of the kernel whose symbol is `kernel` that access scratch memory.
///
/// With `buffers_are_scratch`, those that go through a buffer count too. GPUs before gfx942 reach scratch that way.
pub fn spills(code: &Code, kernel: &[u8], buffers_are_scratch: bool) -> Vec<Spill> {
    let listing = code.reachable_from(kernel).unwrap_or_default();
    let as_loop = |(&address, instruction): (&u64, &Instruction)| match instruction.flow() {
        Flow::Branch(offset) if offset < 0 => Some(branch_target(address, offset)..address),
        _ => None,
    };
    let loops: Vec<_> = listing.iter().filter_map(as_loop).collect();
    let spill = |(address, instruction): (&u64, &Instruction)| {
        let is_buffer = buffers_are_scratch && instruction.mnemonic().starts_with("buffer_");
        let access = instruction.access().filter(|access| access.space == Space::Scratch || is_buffer)?;
        let kind = SiteKind::Access(AccessSite { kind: kind_of(access), bytes: access.bytes, ..AccessSite::default() });
        Some(Spill::new(Site { kind, ..code.site_at(*address) }, loops.iter().any(|body| body.contains(address))))
    };
    listing.iter().filter_map(spill).collect()
}
