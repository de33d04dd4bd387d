//! Names the machine instruction behind each access site, from the original kernel's code and line table.

use omniprobe_codeobj::{CodeObject, Frame, LineTable, Symbol};
use omniprobe_isa::{self as isa, Target, decode};
use omniprobe_transport::{AccessKind, AccessSite, IsaAccess, Location, Site, SiteKind, SiteTable, text};
use rustc_hash::FxHashMap;

use super::manifest::is_clone;

/// Where an ELF header has the GPU, and the values for gfx940, gfx941, gfx942 and gfx950.
const MACHINE_BYTE: usize = 48;
const WITH_GFX942_OPCODES: [u8; 4] = [0x40, 0x4b, 0x4c, 0x4f];

struct MemoryInstruction {
    mnemonic: &'static str,
    access: isa::Access,
    /// The innermost first.
    frames: Vec<Frame>,
}

/// Fills `AccessSite::isa` where an instruction has the site's place, direction and width, and leaves the rest alone.
pub(super) fn match_sites(code_object: &[u8], kernel: &str, table: &mut SiteTable) -> Option<()> {
    table.sites.iter().find(|site| site.access().is_some() && site.location.line > 0)?;
    let object = CodeObject::parse(code_object).ok()?;
    let lines = LineTable::read(&object).ok()?;
    let target =
        if WITH_GFX942_OPCODES.contains(code_object.get(MACHINE_BYTE)?) { Target::Gfx942 } else { Target::Gfx90a };

    let mut by_line: FxHashMap<u32, Vec<MemoryInstruction>> = FxHashMap::default();
    let mut index = |function: &Symbol| {
        let (mut at, mut calls) = (0, false);
        let code = object.bytes_at(function.address, function.size).unwrap_or_default();
        while let Some(rest @ [_, _, _, top, ..]) = code.get(at..) {
            let instruction = decode(target, rest);
            if let Some((instruction, access)) = instruction.as_ref().and_then(|known| Some((known, known.access()?))) {
                let frames = lines.frames(function.address.wrapping_add(at as u64));
                let line = frames.first().map_or(0, |frame| frame.line);
                by_line.entry(line).or_default().push(MemoryInstruction {
                    mnemonic: instruction.mnemonic(),
                    access,
                    frames,
                });
            }
            calls |= instruction.as_ref().is_some_and(|known| matches!(known.flow(), isa::Flow::Call));
            // The top bits give the length of an instruction that the decoder does not know, but for a literal.
            at += instruction.map_or(if top >> 6 == 3 { 8 } else { 4 }, |known| known.bytes() as usize);
        }
        calls
    };
    let (functions, symbol) = (object.functions(), text::to_bytes(kernel));
    if index(functions.iter().find(|function| function.name == symbol)?) {
        let kernels: rustc_hash::FxHashSet<_> =
            object.kernel_descriptors().into_iter().map(|kernel| kernel.name).collect();
        let callable =
            |function: &&Symbol| !kernels.contains(function.name) && !is_clone(&text::from_bytes(function.name));
        functions.iter().filter(callable).for_each(|function| _ = index(function));
    }

    for Site { location, inlined_at, kind } in &mut table.sites {
        let SiteKind::Access(site) = kind else { continue };
        let candidates = by_line.get(&location.line).filter(|_| location.line > 0).into_iter().flatten();
        let ranked = candidates.filter_map(|found| Some((found.likeness(site, location, inlined_at)?, found)));
        site.isa = ranked.max_by_key(|&(likeness, _)| likeness).map(|(_, found)| IsaAccess {
            mnemonic: found.mnemonic.into(),
            bytes: found.access.bytes << u32::from(found.access.paired),
        });
    }
    Some(())
}

impl MemoryInstruction {
    /// `None` if this cannot be the site's instruction. It is on the site's line.
    fn likeness(
        &self,
        site: &AccessSite,
        location: &Location,
        inlined_at: &[Location],
    ) -> Option<impl Ord + Copy + use<>> {
        let (place, calls) = self.frames.split_first()?;
        let kind = match self.access.kind {
            isa::AccessKind::Read => AccessKind::Read,
            isa::AccessKind::Write => AccessKind::Write,
            isa::AccessKind::Atomic => AccessKind::ReadWrite,
        };
        let same_work = kind == site.kind && self.access.bytes == site.bytes;
        let fills_lds = self.access.fills_lds && site.kind == AccessKind::Write;
        // The scalar unit loads for the whole wave, and as many dwords at once as it can.
        let scalar = self.mnemonic.starts_with("s_") && kind == site.kind && site.array.is_none();
        // An instruction that was made of two has the place of one of them, or only their line.
        let same_column = place.column == location.column;
        let same_file = place.file.rsplit('/').next() == location.file.rsplit('/').next();
        let same_calls = calls.iter().map(|call| call.line).eq(inlined_at.iter().map(|call| call.line));
        (same_file && (same_column || self.access.paired || place.column == 0) && (same_work || fills_lds || scalar))
            .then_some((same_calls, same_column, same_work, !scalar))
    }
}
