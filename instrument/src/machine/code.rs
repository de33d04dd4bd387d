//! Finds a kernel's instructions in a code object.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use omniprobe_arch::Architecture;
use omniprobe_codeobj::{CodeObject, Symbol};
use omniprobe_decoder::{self as decoder, Flow, Instruction};
use omniprobe_transport::{AccessKind, IsaAccess};

/// Instructions by their address in the file.
pub(super) type Listing = BTreeMap<u64, Instruction>;

/// A code object's machine code.
pub(super) struct Code<'a> {
    gpu: &'a Architecture,
    pub addresses: Range<u64>,
    bytes: &'a [u8],
    /// By address.
    functions: Vec<Symbol<'a>>,
    /// Each kernel's name and the address of its first instruction.
    entries: BTreeMap<&'a [u8], u64>,
}

impl<'a> Code<'a> {
    pub fn new(file: &CodeObject<'a>, gpu: &'a Architecture) -> Option<Self> {
        let entry = |kernel: Symbol<'a>| {
            let descriptor = file.kernel_descriptor(kernel.address)?;
            Some((kernel.name, descriptor.code_start(kernel.address)))
        };
        let entries = file.kernel_descriptors().into_iter().filter_map(entry).collect();
        let (addresses, bytes) = (file.section_addresses(".text")?, file.section(".text")?);
        Some(Self { gpu, addresses, bytes, functions: file.functions(), entries })
    }

    /// The last function that starts at or before `address`.
    pub fn function_before(&self, address: u64) -> Option<&Symbol<'a>> {
        self.functions[..self.functions.partition_point(|function| function.address <= address)].last()
    }

    /// Where each kernel and each other function starts.
    pub fn starts(&self) -> impl Iterator<Item = u64> {
        self.functions.iter().map(|function| function.address).chain(self.entries.values().copied())
    }

    /// A call may go through a pointer, so a kernel that leaves its own code can reach all that is not a kernel.
    pub fn reachable_from(&self, kernel: &[u8]) -> Option<Listing> {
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

    /// Hand-written kernels often give no size, and then reach to the next symbol.
    fn extent(&self, entry: u64) -> Range<u64> {
        let sized = self.function_before(entry).filter(|function| function.address == entry && function.size != 0);
        let next = || self.starts().filter(|&start| start > entry).min().unwrap_or(self.addresses.end);
        entry..sized.map_or_else(next, |function| entry.saturating_add(function.size))
    }

    fn decode(&self, range: Range<u64>, listing: &mut Listing) {
        let mut address = range.start.max(self.addresses.start);
        while address < range.end.min(self.addresses.end) {
            let rest = self.bytes.get((address - self.addresses.start) as usize..).unwrap_or_default();
            let instruction = decoder::decode(self.gpu, rest);
            // The decoder knows every instruction of the GPU, so what it refuses is a dword of data.
            let bytes = instruction.as_ref().map_or(4, Instruction::bytes);
            listing.extend(instruction.map(|instruction| (address, instruction)));
            address = address.saturating_add(bytes);
        }
    }
}

pub(super) fn branch_target(address: u64, offset: i32) -> u64 {
    address.wrapping_add(4).wrapping_add_signed(offset.into())
}

pub(super) fn kind_of(access: decoder::Access) -> AccessKind {
    match access.kind {
        decoder::AccessKind::Read => AccessKind::Read,
        decoder::AccessKind::Write => AccessKind::Write,
        decoder::AccessKind::Atomic => AccessKind::ReadWrite,
    }
}

/// How a site names its instruction. The width is all that a lane moves, so both halves of a `ds_read2` count.
pub(super) fn isa_access(instruction: &Instruction, access: decoder::Access) -> IsaAccess {
    IsaAccess { mnemonic: instruction.mnemonic().into(), bytes: access.bytes << u32::from(access.paired) }
}
