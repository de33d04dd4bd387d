//! On the software GPU, a kernel with no clone is observed directly. This finds its sites in the machine code.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, c_void};
use std::ops::Range;

use omniprobe_codeobj::{CodeObject, LineTable, Symbol};
use omniprobe_instrument::scope::Scope;
use omniprobe_isa::{self as isa, Flow, Instruction, Target};
use omniprobe_transport::control::Settings;
use omniprobe_transport::observation::{self, Observe, Release, Request, Watch, WatchKind};
use omniprobe_transport::{
    AccessKind, AccessSite, BlockSite, Gpu, IsaAccess, Location, Probes, Site, SiteKind, SiteTable, text,
};

use super::object::LoadedObject;

/// The software GPU's side of the interface.
#[derive(Clone, Copy)]
pub struct SoftwareGpu {
    observe: Observe,
    release: Release,
}

/// A kernel object that runs a kernel under observation, until this is dropped.
pub struct Observation {
    pub kernel_object: u64,
    release: Release,
}

impl Drop for Observation {
    fn drop(&mut self) {
        (self.release)(self.kernel_object);
    }
}

pub struct Observed {
    pub observation: Observation,
    pub probes: Probes,
    pub sites: SiteTable,
}

impl SoftwareGpu {
    /// Nothing on a card.
    pub fn find() -> Option<Self> {
        std::env::var_os("OMNIPROBE_EMULATE").filter(|target| !target.is_empty())?;
        // SAFETY: the names are C strings, and the types are those that this version of the interface gives them.
        unsafe {
            let symbol = |name: &CStr| Some(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr())).filter(|it| !it.is_null());
            let version =
                std::mem::transmute::<*mut c_void, extern "C" fn() -> u32>(symbol(c"omniprobe_softgpu_version")?);
            (version() == observation::VERSION).then_some(Self {
                observe: std::mem::transmute::<*mut c_void, Observe>(symbol(observation::OBSERVE)?),
                release: std::mem::transmute::<*mut c_void, Release>(symbol(observation::RELEASE)?),
            })
        }
    }

    /// Nothing if the kernel's code cannot be found.
    pub fn observe(
        self,
        settings: &Settings,
        object: &LoadedObject,
        symbol: &[u8],
        gpu: &Gpu,
        descriptor_offset: u32,
    ) -> Option<Observed> {
        let file = CodeObject::parse(&object.bytes).ok()?;
        let code = Code::new(&file, Target::named(&gpu.architecture)?)?;
        let probes = settings.needs.probes & (Probes::ACCESSES | Probes::BLOCKS);
        let scope = settings.scope.as_deref().and_then(|scope| Scope::parse(scope).ok());
        let mut survey =
            Survey { code: &code, lines: LineTable::read(&file).ok(), scope, sites: Vec::new(), watches: Vec::new() };
        survey.add_sites(&code.reachable_from(symbol)?, probes);

        let loaded_at = |address: u64| address.wrapping_add(object.delta);
        let Survey { sites, mut watches, .. } = survey;
        watches.iter_mut().for_each(|watch| watch.address = loaded_at(watch.address));
        let linkage = file.section_addresses(".got").unwrap_or_default();
        let request = Request {
            kernel_object: *object.kernel_objects.get(symbol)?,
            descriptor_offset: descriptor_offset.into(),
            linkage: [linkage.start, linkage.end].map(loaded_at),
            watches: watches.as_ptr(),
            watch_count: watches.len(),
        };
        // SAFETY: the watches outlive the call.
        let kernel_object = Some(unsafe { (self.observe)(&request) }).filter(|&handle| handle != 0)?;
        let observation = Observation { kernel_object, release: self.release };
        Some(Observed { observation, probes, sites: SiteTable { sites, ..SiteTable::default() } })
    }
}

/// Instructions by their address in the file.
type Listing = BTreeMap<u64, Instruction>;

/// A code object's machine code.
struct Code<'a> {
    target: Target,
    addresses: Range<u64>,
    bytes: &'a [u8],
    /// By address.
    functions: Vec<Symbol<'a>>,
    /// Each kernel's name and the address of its first instruction.
    entries: BTreeMap<&'a [u8], u64>,
}

impl<'a> Code<'a> {
    fn new(file: &CodeObject<'a>, target: Target) -> Option<Self> {
        const ENTRY_OFFSET: u64 = 16;
        let entry = |kernel: Symbol<'a>| {
            let offset = file.bytes_at(kernel.address.checked_add(ENTRY_OFFSET)?, 8)?.try_into().ok()?;
            Some((kernel.name, kernel.address.wrapping_add(u64::from_le_bytes(offset))))
        };
        let entries = file.kernel_descriptors().into_iter().filter_map(entry).collect();
        let (addresses, bytes) = (file.section_addresses(".text")?, file.section(".text")?);
        Some(Self { target, addresses, bytes, functions: file.functions(), entries })
    }

    fn function_at(&self, address: u64) -> Option<&Symbol<'a>> {
        self.functions[..self.functions.partition_point(|function| function.address <= address)].last()
    }

    /// Hand-written kernels often give no size, and then reach to the next symbol.
    fn extent(&self, entry: u64) -> Range<u64> {
        let sized = self.function_at(entry).filter(|function| function.address == entry && function.size != 0);
        let next = || {
            let starts = self.functions.iter().map(|function| function.address).chain(self.entries.values().copied());
            starts.filter(|&start| start > entry).min().unwrap_or(self.addresses.end)
        };
        entry..sized.map_or_else(next, |function| entry.saturating_add(function.size))
    }

    fn decode(&self, range: Range<u64>, listing: &mut Listing) {
        let mut address = range.start.max(self.addresses.start);
        while address < range.end.min(self.addresses.end) {
            let rest = self.bytes.get((address - self.addresses.start) as usize..).unwrap_or_default();
            let instruction = isa::decode(self.target, rest);
            let bytes = instruction.as_ref().map_or(4, Instruction::bytes);
            listing.extend(instruction.map(|instruction| (address, instruction)));
            address += bytes;
        }
    }

    /// A call may go through a pointer, so a kernel that leaves its own code can reach all that is not a kernel.
    fn reachable_from(&self, kernel: &[u8]) -> Option<Listing> {
        let (own, mut listing) = (self.extent(*self.entries.get(kernel)?), Listing::new());
        self.decode(own.clone(), &mut listing);
        let leaves = |(&address, instruction): (&u64, &Instruction)| match instruction.flow() {
            Flow::Branch(offset) => !own.contains(&branch_target(address, offset)),
            flow => matches!(flow, Flow::Call | Flow::Jump),
        };
        if listing.iter().any(leaves) {
            let mut start = self.addresses.start;
            for entry in self.entries.values().copied().collect::<BTreeSet<_>>() {
                self.decode(start..entry, &mut listing);
                start = self.extent(entry).end;
            }
            self.decode(start..self.addresses.end, &mut listing);
        }
        (!listing.is_empty()).then_some(listing)
    }
}

fn branch_target(address: u64, offset: i32) -> u64 {
    (address + 4).wrapping_add_signed(offset.into())
}

/// Gathers a kernel's sites, and the instructions to watch for them.
struct Survey<'a> {
    code: &'a Code<'a>,
    lines: Option<LineTable<'a>>,
    scope: Option<Scope>,
    sites: Vec<Site>,
    watches: Vec<Watch>,
}

impl Survey<'_> {
    fn add_sites(&mut self, listing: &Listing, probes: Probes) {
        if probes.contains(Probes::ACCESSES) {
            listing.iter().for_each(|(&address, instruction)| self.add_accesses(address, instruction));
        }
        if probes.contains(Probes::BLOCKS) {
            self.add_blocks(listing);
        }
    }

    fn add_accesses(&mut self, address: u64, instruction: &Instruction) {
        let Some(access) = instruction.access().filter(|access| access.space != isa::Space::Scratch) else { return };
        let mut add = |watched, kind, bytes| {
            let isa = Some(IsaAccess { mnemonic: instruction.mnemonic().into(), bytes });
            let kind = SiteKind::Access(AccessSite { kind, bytes, isa, ..AccessSite::default() });
            self.add(
                Site { kind, ..self.site_at(address) },
                Watch { address, site: 0, kind: watched, length: 0, place: 0 },
            );
        };
        match access.kind {
            _ if access.fills_lds => {
                add(WatchKind::GlobalAccess, AccessKind::Read, access.bytes);
                add(WatchKind::LdsAccess, AccessKind::Write, 4);
            }
            isa::AccessKind::Read => add(WatchKind::Access, AccessKind::Read, access.bytes),
            isa::AccessKind::Write => add(WatchKind::Access, AccessKind::Write, access.bytes),
            isa::AccessKind::Atomic => add(WatchKind::Access, AccessKind::ReadWrite, access.bytes),
        }
    }

    fn add_blocks(&mut self, listing: &Listing) {
        let functions = self.code.functions.iter().map(|function| function.address);
        let functions: BTreeSet<_> = functions.chain(self.code.entries.values().copied()).collect();
        let mut starts = functions.clone();
        for (&address, instruction) in listing {
            match instruction.flow() {
                Flow::Branch(offset) => starts.extend([address + 4, branch_target(address, offset)]),
                Flow::Jump | Flow::End => starts.extend([address + 4]),
                Flow::Next | Flow::Call => {}
            }
        }
        let instructions: Vec<_> = listing.iter().map(|(&address, instruction)| (address, instruction)).collect();
        let mut index = 0;
        for block in instructions.chunk_by(|_, (next, _)| !starts.contains(next)) {
            index = if functions.contains(&block[0].0) { 0 } else { index + 1 };
            self.add_block(index, block);
        }
    }

    fn add_block(&mut self, index: u32, block: &[(u64, &Instruction)]) {
        // A block often begins by changing `EXEC`, so its lanes are those of its first instruction that has any.
        let place = block.iter().position(|(_, instruction)| instruction.is_per_lane()).unwrap_or(0);
        let mut placed = block.iter().map(|&(address, _)| self.site_at(address)).filter(|site| site.location.line != 0);
        let site = placed.next().unwrap_or_else(|| self.site_at(block[0].0));
        let lines = placed.filter(|other| other.location.file == site.location.file).map(|other| other.location.line);
        let end_line = lines.fold(site.location.line, u32::max);
        let mut instructions = BTreeMap::new();
        block.iter().for_each(|(_, instruction)| *instructions.entry(instruction.mnemonic().into()).or_default() += 1);
        let (address, length) = (block[place].0, block.len() as u32);
        let watch = Watch { address, site: 0, kind: WatchKind::Block, length, place: place as u32 };
        self.add(Site { kind: SiteKind::Block(BlockSite { index, end_line, instructions }), ..site }, watch);
    }

    fn add(&mut self, site: Site, watch: Watch) {
        if self.scope.as_ref().is_none_or(|scope| scope.contains(&site.location.file, site.location.line)) {
            self.watches.push(Watch { site: self.sites.len() as u32, ..watch });
            self.sites.push(site);
        }
    }

    /// A site with only its place filled in.
    fn site_at(&self, address: u64) -> Site {
        let frames = self.lines.as_ref().map(|lines| lines.frames(address)).unwrap_or_default();
        // The compiler gives line 0 to an instruction that it merged from several lines.
        let mut places = frames.into_iter().filter(|frame| frame.line != 0).map(|frame| Location {
            file: frame.file,
            line: frame.line,
            column: frame.column,
            function: frame.function,
        });
        let location = places.next().unwrap_or_else(|| {
            let function = self.code.function_at(address).filter(|it| it.size == 0 || address - it.address < it.size);
            let (name, start) = function.map_or((&b".text"[..], self.code.addresses.start), |it| (it.name, it.address));
            Location { file: format!("{}+{:#x}", text::from_bytes(name), address - start), ..Location::default() }
        });
        Site { location, inlined_at: places.collect(), kind: SiteKind::default() }
    }
}
