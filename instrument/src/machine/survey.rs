//! Finds the sites of a kernel in its machine code, for the software GPU to observe.

use std::collections::{BTreeMap, BTreeSet};

use omniprobe_arch::BANK_BYTES;
use omniprobe_decoder::{Flow, Instruction, Space};
use omniprobe_transport::observation::{Watch, WatchKind};
use omniprobe_transport::{
    AccessKind, AccessSite, BlockSite, IsaAccess, Location, Probes, Site, SiteKind, SiteTable, text,
};

use super::code::{Code, Listing, branch_target, isa_access, kind_of};
use crate::scope::Scope;
use crate::sites::{ScopeRule, SiteBuilder};

/// The sites of a kernel and of all that it may call.
#[derive(Debug)]
#[non_exhaustive]
pub struct Survey {
    /// Accesses come first, and then blocks.
    pub sites: SiteTable,
    /// The instruction to watch for each site. Addresses are the file's, to which the loader adds its offset.
    pub watches: Vec<Watch>,
}

/// Finds the accesses and blocks that `probes` asks for, within `scope`, of the kernel whose symbol is `kernel`.
///
/// Gives `None` if `code` has no instructions for that kernel.
pub fn survey(code: &Code, kernel: &[u8], probes: Probes, scope: &Scope) -> Option<Survey> {
    let listing = code.reachable_from(kernel)?;
    let sites = SiteBuilder::new(ScopeRule::amd(scope));
    let mut surveyor = Surveyor { code, probes, sites, watches: Vec::new() };
    if probes.contains(Probes::ACCESSES) {
        listing.iter().for_each(|(&address, instruction)| surveyor.add_accesses(address, instruction));
    }
    if probes.contains(Probes::BLOCKS) {
        surveyor.add_blocks(&listing);
    }
    Some(Survey { sites: surveyor.sites.finish(), watches: surveyor.watches })
}

struct Surveyor<'s> {
    code: &'s Code,
    probes: Probes,
    sites: SiteBuilder<'s>,
    watches: Vec<Watch>,
}

impl Surveyor<'_> {
    fn add_accesses(&mut self, address: u64, instruction: &Instruction) {
        let Some(access) = instruction.access() else { return };
        if access.space == Space::Scratch && !self.probes.contains(Probes::SCRATCH) {
            return;
        }
        let (isa, site) = (isa_access(instruction, access), self.code.site_at(address));
        // Reads of the kernel's arguments and sizes are never reported, so a scope that lacks them leaves nothing out.
        let has_no_own_line = site.location.line == 0 || site.location.function.starts_with("__hip_get_");
        if !instruction.is_per_lane() && has_no_own_line && !self.sites.admits(&site) {
            return;
        }
        let mut add = |watched, kind, bytes, isa| {
            let kind = SiteKind::Access(AccessSite { kind, bytes, isa: Some(isa), ..AccessSite::default() });
            let watch = Watch { address, site: 0, kind: watched, length: 0, place: 0 };
            self.add(Site { kind, ..site.clone() }, watch);
        };
        if access.fills_lds {
            let bytes = access.bytes.max(BANK_BYTES);
            add(WatchKind::GlobalAccess, AccessKind::Read, access.bytes, isa.clone());
            add(WatchKind::LdsAccess, AccessKind::Write, bytes, IsaAccess { bytes, ..isa });
        } else {
            add(WatchKind::Access, kind_of(access), access.bytes, isa);
        }
    }

    fn add_blocks(&mut self, listing: &Listing) {
        let (functions, mut starts) = (&self.code.starts, BTreeSet::new());
        for (&address, instruction) in listing {
            match instruction.flow() {
                Flow::Branch(offset) => starts.extend([address + 4, branch_target(address, offset)]),
                Flow::Jump | Flow::End => starts.extend([address + 4]),
                Flow::Next | Flow::Call => {}
            }
        }
        let instructions: Vec<_> = listing.iter().map(|(&address, instruction)| (address, instruction)).collect();
        let mut index = 0;
        for block in instructions.chunk_by(|_, (next, _)| !starts.contains(next) && !functions.contains(next)) {
            index = if functions.contains(&block[0].0) { 0 } else { index + 1 };
            self.add_block(index, block);
        }
    }

    fn add_block(&mut self, index: u32, block: &[(u64, &Instruction)]) {
        // A block often begins by changing `EXEC`, so its lanes are those of its first instruction that has any.
        let place = block.iter().position(|(_, instruction)| instruction.is_per_lane()).unwrap_or(0);
        let mut placed =
            block.iter().map(|&(address, _)| self.code.site_at(address)).filter(|site| site.location.line != 0);
        let site = placed.next().unwrap_or_else(|| self.code.site_at(block[0].0));
        let lines = placed.filter(|other| other.location.file == site.location.file).map(|other| other.location.line);
        let end_line = lines.fold(site.location.line, u32::max);
        let mut instructions = BTreeMap::new();
        block.iter().for_each(|(_, instruction)| *instructions.entry(instruction.mnemonic().into()).or_default() += 1);
        let (address, length) = (block[place].0, block.len() as u32);
        let watch = Watch { address, site: 0, kind: WatchKind::Block, length, place: place as u32 };
        self.add(Site { kind: SiteKind::Block(BlockSite { index, end_line, instructions }), ..site }, watch);
    }

    fn add(&mut self, site: Site, watch: Watch) {
        if let Some(site) = self.sites.add(site) {
            self.watches.push(Watch { site, ..watch });
        }
    }
}

impl Code {
    /// A site with only its place filled in.
    pub(super) fn site_at(&self, address: u64) -> Site {
        let frames = self.frames(address);
        // The compiler gives line 0 to an instruction that it merged from several lines.
        let mut places = frames.into_iter().filter(|frame| frame.line != 0).map(|frame| Location {
            file: frame.file,
            line: frame.line,
            column: frame.column,
            function: frame.function,
        });
        let location = places.next().unwrap_or_else(|| {
            let function = self.function_before(address).filter(|it| it.size == 0 || address - it.address < it.size);
            let (name, start) = function.map_or((&b".text"[..], self.addresses.start), |it| (&it.name, it.address));
            Location { file: format!("{}+{:#x}", text::from_bytes(name), address - start), ..Location::default() }
        });
        Site { location, inlined_at: places.collect(), kind: SiteKind::default() }
    }
}
