//! Probes for kernels that have only machine code.
//!
//! NVIDIA's Sanitizer API makes each memory instruction call one of the [`CALLBACKS`], with the instruction's address
//! and a pointer to the launch's [`PatchOrders`]. The callback finds the instruction's site or counter in the kernel's
//! [`Patch::table`], and then runs the probe that a clone would.

mod callbacks;

use bytemuck::{Pod, Zeroable};
use omniprobe_codeobj::cubin_code::Function;
use omniprobe_codeobj::sass::{self, Instruction, Memory, Operation};
use omniprobe_transport::{AccessKind, AccessSite, IsaAccess, Location, Site, SiteKind, SiteTable, Space, text};

#[cfg(test)]
pub(super) use self::callbacks::device_code;
pub use self::callbacks::{CALLBACKS, Callback, PTXAS_FLAGS, callbacks};
use super::abi::{self, Counter, Counters, Link, Orders};
use super::access::cached_copy_site;
use crate::scope::Scope;
use crate::sites::{ScopeRule, SiteBuilder};

/// Where the [`PatchOrders`] go in an aligned block of memory, so that the low half of their address is never 0.
///
/// For a generic access, NVIDIA's stub calls each memory's callback under a predicate, and lets the first callback
/// overwrite the predicates of the others. Those are then called by mistake, with the first one's result, 0, in the low
/// half of their first argument and anything in the rest. So that half alone says whether a callback has orders.
pub const ORDERS_OFFSET: usize = 16;

/// Where an entry's shape has its kind, and the counter of a cached copy.
const KIND_SHIFT: u32 = 8;
const CACHED_SHIFT: u32 = 10;
/// In place of an entry's site or counter: the instruction is out of scope, or has no address for each lane.
const IGNORED: u32 = u32::MAX - 1;
/// In place of an entry's site or counter: the instruction cannot reach this memory.
const UNEXPECTED: u32 = u32::MAX;

/// What a launch's callbacks read, from device memory.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct PatchOrders {
    /// The callbacks rely on this being first.
    link: Link,
    orders: Orders,
    /// The site of each counter.
    sites: u64,
    // These two groups are each read with one instruction.
    entries: u64,
    slot_mask: u32,
    /// Whether `patch_quick.ptx` may count.
    is_quick: u32,

    tallies: u64,
    plane_bytes: u32,
    sm_mask: u32,

    quotas_bytes: u32,
    /// Where, among the counters, a callback notes an instruction that it did not expect.
    strays: u32,
}

const _: () = assert!((ORDERS_OFFSET + std::mem::offset_of!(PatchOrders, entries)).is_multiple_of(16));

/// One instruction in a hash table with linear probing. The low bits of its key are its hash. The table ends with an
/// empty entry, so no search wraps around.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    /// The low bits of its address, in instructions.
    key: u32,
    /// Its site or counter for each kind of memory.
    global: u32,
    shared: u32,
    /// Its bytes for each lane, its [`AccessKind`] in shared memory, and for a cached copy one more than the counter of
    /// its conflicts in L1. It is 0 in an empty entry.
    shape: u32,
}

const EMPTY: Entry = Entry { key: 0, global: UNEXPECTED, shared: UNEXPECTED, shape: 0 };

/// The sites of a kernel's machine code, and what the callbacks need to find them.
#[derive(Debug)]
#[non_exhaustive]
pub struct Patch {
    pub sites: SiteTable,
    /// The last one belongs to no site: see [`Patch::stray`].
    pub counters: Counters,
    /// To be copied to device memory.
    pub table: Vec<u8>,
    slot_mask: u32,
    entries_bytes: usize,
}

impl Patch {
    /// `functions` are the kernel and those that it may call, each with the address at which it is loaded.
    pub fn new(functions: &[(Function, u64)], architecture: u32, count: bool, scope: &Scope) -> Self {
        let mut planner = Planner { sites: SiteBuilder::new(ScopeRule::nvidia(scope)), counters: Vec::new(), count };
        let mut entries = Vec::new();
        for (function, start) in functions {
            for (offset, instruction) in sass::memory_instructions(function.code, architecture) {
                let key = key_of(start.wrapping_add(offset));
                entries.push(Entry { key, ..planner.add(instruction, || site_at(function, offset)) });
            }
        }
        let instructions = functions.first().map_or(0, |(kernel, _)| kernel.code.len() / sass::INSTRUCTION_BYTES);
        Self::from_plan(planner, &entries, instructions)
    }

    fn from_plan(mut planner: Planner, entries: &[Entry], instructions: usize) -> Self {
        planner.counters.push(Counter::of_accesses(Space::Global, 0));
        let counters = Counters(planner.counters);
        let (entries, slot_mask) = hashed(entries, instructions);
        let sites = Vec::from_iter(counters.0.iter().map(|counter| counter.sites.first().map_or(0, |&(site, _)| site)));
        let table = [bytemuck::cast_slice(&entries), bytemuck::cast_slice(&sites)].concat();
        Self { sites: planner.sites.finish(), counters, table, slot_mask, entries_bytes: size_of_val(&entries[..]) }
    }

    /// `table` is the address of the copy of [`Self::table`].
    pub fn orders(&self, link: Link, orders: Orders, table: u64) -> PatchOrders {
        let quotas_bytes = self.counters.quota_bytes();
        PatchOrders {
            link,
            orders,
            entries: table,
            sites: table + self.entries_bytes as u64,
            quotas_bytes: quotas_bytes as u32,
            plane_bytes: self.counters.plane_bytes() as u32,
            slot_mask: self.slot_mask,
            is_quick: orders.is_whole_repeat().into(),
            tallies: orders.counters + quotas_bytes as u64,
            sm_mask: orders.sm_mask,
            strays: (quotas_bytes + size_of::<u64>() * (self.counters.0.len() - 1)) as u32,
        }
    }

    /// From the finish kernel's sums: an instruction that ran, and that is not as the table has it. This gives its offset
    /// from the address `start`.
    pub fn stray(sums: &[u64], start: u64) -> Option<u64> {
        let &[key, ..] = sums.last_chunk::<{ abi::SUMS }>().filter(|sums| sums[0] != 0)?;
        Some(u64::from((key as u32).wrapping_sub(key_of(start))) * sass::INSTRUCTION_BYTES as u64)
    }
}

fn key_of(address: u64) -> u32 {
    (address / sass::INSTRUCTION_BYTES as u64) as u32
}

/// A table that is at most a quarter full, and the mask that makes an index of a key. It has a slot for each of the
/// kernel's `instructions`, so that those do not collide.
fn hashed(entries: &[Entry], instructions: usize) -> (Vec<Entry>, u32) {
    let slots = instructions.max(4 * entries.len()).next_power_of_two();
    let (mut table, mask) = (vec![EMPTY; slots + 1], slots as u32 - 1);
    for entry in entries {
        let first = (entry.key & mask) as usize;
        let free = first + table[first..].iter().take_while(|taken| taken.shape != 0).count();
        table[free] = *entry;
        table.resize(table.len().max(free + 2), EMPTY);
    }
    (table, mask)
}

pub(super) fn site_at(function: &Function, offset: u64) -> Site {
    let frames = function.lines(offset).into_iter();
    let mut places = frames.map(|frame| Location { file: frame.file, line: frame.line, ..Location::default() });
    let unknown =
        || Location { file: format!("{}+{offset:#x}", text::from_bytes(function.name)), ..Location::default() };
    Site { location: places.next().unwrap_or_else(unknown), inlined_at: places.collect(), ..Site::default() }
}

struct Planner<'s> {
    sites: SiteBuilder<'s>,
    counters: Vec<Counter>,
    count: bool,
}

impl Planner<'_> {
    /// Numbers an instruction's sites, and gives its entry but for the key.
    fn add(&mut self, instruction: Instruction, site: impl Fn() -> Site) -> Entry {
        let ignored = Entry { key: 0, global: IGNORED, shared: IGNORED, shape: 1 };
        let access = match instruction {
            Instruction::Access(access) => access,
            Instruction::Other(name) => {
                self.sites.add_uncovered(name.into());
                return ignored;
            }
            _ => return ignored,
        };
        let bytes = access.bytes;
        let mnemonic = match (access.operation, bytes) {
            (Operation::Increment, _) => IsaAccess::INCREMENT.into(),
            (_, 4) => access.name.into(),
            _ if matches!(access.name, "LDSM" | "STSM") => access.name.into(),
            _ => format!("{}.{}", access.name, 8 * bytes),
        };
        let mut add_site = |kind| {
            let isa = Some(IsaAccess { mnemonic: mnemonic.clone(), bytes });
            let kind = SiteKind::Access(AccessSite { kind, bytes, isa, ..AccessSite::default() });
            self.sites.add(Site { kind, ..site() })
        };
        let kind = match access.operation {
            Operation::Load => AccessKind::Read,
            Operation::Store | Operation::Copy => AccessKind::Write,
            _ => AccessKind::ReadWrite,
        };
        let source = (access.operation == Operation::Copy).then(|| add_site(AccessKind::Read));
        let own = add_site(kind);
        let (global, shared) = match access.memory {
            _ if source.is_some() => (source, Some(own)),
            Memory::Global => (Some(own), None),
            Memory::Shared => (None, Some(own)),
            _ => (Some(own), Some(own)),
        };
        let mut target = |site: Option<Option<u32>>, space| site.map_or(UNEXPECTED, |it| self.target(it, space, bytes));
        let (global, shared) = (target(global, Space::Global), target(shared, Space::Lds));
        // Like a store, and unlike other atomics, an increment serves all the lanes on one word in one pass.
        let kind = if access.operation == Operation::Increment { AccessKind::Write } else { kind };
        let cached = access.is_cached_copy.then(|| self.sites.add(Site { kind: cached_copy_site(bytes), ..site() }));
        let cached = cached.flatten().map_or(0, |site| self.counter(site, Space::Lds, bytes) + 1);
        Entry { key: 0, global, shared, shape: bytes | (kind as u32) << KIND_SHIFT | cached << CACHED_SHIFT }
    }

    /// What the callbacks get for a site, which is `None` if it is out of scope.
    fn target(&mut self, site: Option<u32>, space: Space, bytes: u32) -> u32 {
        match site {
            None => IGNORED,
            Some(site) if !self.count => site,
            Some(site) => self.counter(site, space, bytes),
        }
    }

    fn counter(&mut self, site: u32, space: Space, bytes: u32) -> u32 {
        self.counters.push(Counter { sites: vec![(site, 0)], ..Counter::of_accesses(space, bytes) });
        self.counters.len() as u32 - 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Patch {
        /// For a load of each of these spaces and sizes, from the address `start` on.
        pub(in crate::ptx) fn of_loads(start: u64, loads: &[(Space, u32)]) -> Self {
            let scope = Scope::default();
            let sites = SiteBuilder::new(ScopeRule::nvidia(&scope));
            let mut planner = Planner { sites, counters: Vec::new(), count: true };
            let entry = |(key, &(space, bytes)): (u32, &(Space, u32))| {
                let opcode: u128 = if space == Space::Lds { 0x7984 } else { 0x7981 };
                let size = [1, 0, 2, 0, 4, 8, 16].iter().position(|&size| size == bytes).unwrap() as u128;
                let code = (opcode | size << 73).to_le_bytes();
                let (_, load) = sass::memory_instructions(&code, 90).next().unwrap();
                Entry { key, ..planner.add(load, Site::default) }
            };
            let entries: Vec<_> = (start as u32 / sass::INSTRUCTION_BYTES as u32..).zip(loads).map(entry).collect();
            Self::from_plan(planner, &entries, entries.len())
        }
    }

    /// The search of `op_entry`.
    fn find(table: &[Entry], mask: u32, key: u32) -> Entry {
        let first = (key & mask) as usize;
        *table[first..].iter().find(|entry| entry.key == key || entry.shape == 0).expect("it stays in the table")
    }

    #[test]
    fn every_instruction_is_found_and_no_search_leaves_the_table() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..200 {
            let start = random.u32(..);
            let keys = (0..length).map(|index| start.wrapping_add(8 * index + random.u32(..7)));
            let entries: Vec<_> =
                keys.zip(0..).map(|(key, global)| Entry { key, global, shared: 0, shape: 4 }).collect();
            let (table, mask) = hashed(&entries, 0);
            for entry in &entries {
                assert_eq!(find(&table, mask, entry.key).global, entry.global);
            }
            for absent in (0..500).map(|index| start.wrapping_add(8 * index + 7)) {
                assert_eq!(find(&table, mask, absent).global, UNEXPECTED);
            }
        }
    }
}
