//! Finds a kernel's clones, and their sites, in a loaded code object.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSegment, ObjectSymbol};
use omniprobe_arch::{Architecture, GFX90A};
use omniprobe_codeobj::{CodeObject, demangle};
use omniprobe_transport::{DEVICE_ABI, Probes, SiteTable};
use rustc_hash::FxHashMap;

use super::manifest::{Manifest, Role, Unreadable};
use crate::machine::{self, Code};

/// An instrumented copy of a kernel. It takes the original's explicit arguments, then a pointer to a `Descriptor`.
#[derive(Clone, Debug, PartialEq)]
pub struct KernelClone {
    /// Without `.kd`.
    pub symbol: String,
    /// All that it offers, which may be more or less than was wanted.
    pub probes: Probes,
    pub sites: SiteTable,
}

/// Why a kernel has no clone that can be used. The text gives the cause and the cure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoClone {
    #[error("it was compiled without instrumentation; rebuild it with `omniprobe cc -- <compiler command>`")]
    NotInstrumented,
    #[error("its plugin has no probes for these analyzers; rebuild it with `omniprobe cc -- <compiler command>`")]
    OtherProbes,
    #[error("it could not be instrumented: {0}")]
    Refused(String),
    #[error("it was instrumented for device ABI {0}, and this omniprobe has {DEVICE_ABI}; rebuild it with this one")]
    Version(u32),
    #[error("its site table is damaged; rebuild it")]
    Damaged,
}

/// Where a symbol's bytes are in the code object.
type Place = Range<usize>;

/// The clones of one code object. Reading indexes their symbols; a site table is unpacked when it is asked for.
#[derive(Debug, Default)]
pub struct Clones {
    /// Empty if it has no clones.
    code_object: Vec<u8>,
    manifests: FxHashMap<String, Vec<(Probes, Place)>>,
    libraries: FxHashMap<(Probes, String), Place>,
    /// In the order of their addresses.
    rulers: Vec<(Probes, String, Place)>,
    has_code_without_real_time: bool,
    code: OnceLock<Option<Code>>,
}

impl Clones {
    /// Anything that is not an ELF file with clones has none.
    pub fn read(code_object: &[u8]) -> Self {
        let mut clones = Self::default();
        let Ok(elf) = ElfFile64::<LittleEndian>::parse(code_object) else { return clones };
        for symbol in elf.dynamic_symbols() {
            let Some((role, probes, name)) = symbol.name().ok().and_then(Role::of) else { continue };
            let place = elf.segments().find_map(|segment| {
                let (start, size) = segment.file_range();
                let offset = symbol.address().checked_sub(segment.address()).filter(|&offset| offset < size)?;
                let start = start.checked_add(offset)?;
                Some(start as usize..start.checked_add(symbol.size())? as usize)
            });
            let place = place.unwrap_or_default();
            if matches!(role, Role::Manifest | Role::Library) {
                clones.has_code_without_real_time |=
                    !code_object.get(place.clone()).is_some_and(Manifest::has_real_time);
            }
            match role {
                Role::Manifest => clones.manifests.entry(name.into()).or_default().push((probes, place)),
                Role::Library => _ = clones.libraries.insert((probes, name.into()), place),
                Role::Ruler => clones.rulers.push((probes, name.into(), place)),
                Role::Kernel | Role::Export => {}
            }
        }
        clones.rulers.sort_by_key(|(_, _, place)| place.start);
        if !clones.is_empty() {
            clones.code_object = code_object.into();
        }
        clones
    }

    /// Whether the pass never saw this code object.
    pub fn is_empty(&self) -> bool {
        self.manifests.is_empty()
    }

    /// Whether the clones can stamp their records with real time. Those of device ABI 1 cannot. A code object that was
    /// linked from both kinds does without, because one kernel may call the functions of both.
    pub fn have_real_time(&self) -> bool {
        !self.is_empty() && !self.has_code_without_real_time
    }

    /// The cheapest clone of `original` (a symbol without `.kd`) among those that serve most of `wanted`.
    pub fn find(&self, original: &str, wanted: Probes) -> Result<KernelClone, NoClone> {
        let merit = |probes: Probes| ((probes & wanted).0.count_ones(), probes.0.count_zeros(), !probes.0);
        let candidates = self.manifests.get(original).into_iter().flatten();
        let (probes, place) = candidates.max_by_key(|(probes, _)| merit(*probes)).ok_or(NoClone::NotInstrumented)?;
        let mut manifest = self.manifest(place)?;
        if *probes == Probes::NONE {
            return Err(NoClone::Refused(manifest.refusal));
        }
        if *probes & wanted == Probes::NONE {
            return Err(NoClone::OtherProbes);
        }
        if !manifest.imports.is_empty() {
            self.add_libraries(&mut manifest, *probes)?;
        }
        if let Some(code) = self.code.get_or_init(|| self.read_code()) {
            machine::match_sites(code, original, &mut manifest.table, &manifest.lds_sites);
        }
        Ok(KernelClone { symbol: Role::Kernel.symbol(*probes, original), probes: *probes, sites: manifest.table })
    }

    fn read_code(&self) -> Option<Code> {
        let file = CodeObject::parse(&self.code_object).ok()?;
        // gfx9-4-generic has no row, and its plain loads and stores are those of any gfx9 GPU.
        Code::read(&file, Architecture::of_elf_machine(file.machine()).unwrap_or(&GFX90A))
    }

    fn manifest(&self, place: &Place) -> Result<Manifest, NoClone> {
        Manifest::decode(self.code_object.get(place.clone()).unwrap_or_default()).map_err(|why| match why {
            Unreadable::Version(version) => NoClone::Version(version),
            Unreadable::Damaged => NoClone::Damaged,
        })
    }

    /// Appends the sites of other translation units, as the device numbers them, and names the calls that none covers.
    fn add_libraries(&self, kernel: &mut Manifest, probes: Probes) -> Result<(), NoClone> {
        let mut libraries = Vec::new();
        let mut end = None;
        for (_, name, ruler) in self.rulers.iter().filter(|(offered, ..)| *offered == probes) {
            let mut library = self.manifest(self.libraries.get(&(probes, name.clone())).ok_or(NoClone::Damaged)?)?;
            let follows = end.is_none_or(|end| end == ruler.start);
            end = Some(ruler.end);
            if !follows || ruler.len() != library.table.sites.len().max(1) {
                return Err(NoClone::Damaged);
            }
            library.table.sites.resize(ruler.len(), Default::default());
            let first = kernel.table.sites.len() as u32;
            kernel.lds_sites.extend(library.lds_sites.iter().map(|site| site.saturating_add(first)));
            kernel.table.sites.append(&mut library.table.sites);
            libraries.push(library);
        }
        let (mut waiting, mut seen) = (std::mem::take(&mut kernel.imports), BTreeSet::new());
        while let Some(function) = waiting.pop() {
            if !seen.insert(function.clone()) {
                continue;
            }
            let Some(library) = libraries.iter_mut().find(|library| library.exports.contains(&function)) else {
                kernel
                    .table
                    .uncovered
                    .insert(format!("call to {}, which was not instrumented", demangle(&function)), 1);
                continue;
            };
            waiting.append(&mut library.imports);
            for (what, count) in std::mem::take(&mut library.table.uncovered) {
                let total = kernel.table.uncovered.entry(what).or_default();
                *total = total.saturating_add(count);
            }
        }
        Ok(())
    }
}
