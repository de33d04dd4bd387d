//! Names the machine instruction behind each access site, from the original kernel's code and line table.

use std::collections::BTreeSet;

use omniprobe_codeobj::Frame;
use omniprobe_decoder::{Access, Instruction, Space};
use omniprobe_transport::{AccessKind, AccessSite, Location, Site, SiteKind, SiteTable, text};
use rustc_hash::FxHashMap;

use super::code::{Code, isa_access, kind_of};

struct MemoryInstruction {
    instruction: Instruction,
    access: Access,
    /// The innermost first.
    frames: Vec<Frame>,
}

/// Fills `AccessSite::isa` where an instruction has the site's place, direction and width, and leaves the rest alone.
pub(crate) fn match_sites(code: &Code, kernel: &str, table: &mut SiteTable, lds_sites: &BTreeSet<u32>) -> Option<()> {
    table.sites.iter().find(|site| site.access().is_some() && site.location.line > 0)?;
    let mut by_line: FxHashMap<u32, Vec<MemoryInstruction>> = FxHashMap::default();
    for (address, instruction) in code.reachable_from(&text::to_bytes(kernel))? {
        let Some(access) = instruction.access() else { continue };
        let frames = code.frames(address);
        let line = frames.first().map_or(0, |frame| frame.line);
        by_line.entry(line).or_default().push(MemoryInstruction { instruction, access, frames });
    }

    for (id, Site { location, inlined_at, kind }) in (0..).zip(&mut table.sites) {
        let SiteKind::Access(site) = kind else { continue };
        let is_in_lds = lds_sites.contains(&id) || site.array.is_some();
        let candidates = by_line.get(&location.line).filter(|_| location.line > 0).into_iter().flatten();
        let ranked =
            candidates.filter_map(|found| Some((found.likeness(site, is_in_lds, location, inlined_at)?, found)));
        let best = ranked.max_by_key(|&(likeness, _)| likeness);
        site.isa = best.map(|(_, found)| isa_access(&found.instruction, found.access));
    }
    Some(())
}

impl MemoryInstruction {
    /// `None` if this cannot be the site's instruction. It is on the site's line.
    fn likeness(
        &self,
        site: &AccessSite,
        is_in_lds: bool,
        location: &Location,
        inlined_at: &[Location],
    ) -> Option<impl Ord + Copy + use<>> {
        let (place, calls) = self.frames.split_first()?;
        let kind = kind_of(self.access);
        let same_work = kind == site.kind && self.access.bytes == site.bytes;
        let fills_lds = self.access.fills_lds && site.kind == AccessKind::Write;
        // The scalar unit loads for the whole wave, and as many dwords at once as it can.
        let scalar = self.instruction.mnemonic().starts_with("s_") && kind == site.kind && !is_in_lds;
        // Triton gives one place to a tile's load and to the reads of its copy in LDS.
        let same_space =
            self.access.space == Space::Flat || is_in_lds == (self.access.space == Space::Lds || fills_lds);
        // An instruction that was made of two has the place of one of them, or only their line.
        let same_column = place.column == location.column;
        let same_file = place.file.rsplit('/').next() == location.file.rsplit('/').next();
        let same_calls = calls.iter().map(|call| call.line).eq(inlined_at.iter().map(|call| call.line));
        (same_file && (same_column || self.access.paired || place.column == 0) && (same_work || fills_lds || scalar))
            .then_some((same_space, same_calls, same_column, same_work, !scalar))
    }
}
