//! Finds a kernel's instructions in a code object.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use omniprobe_arch::Architecture;
use omniprobe_codeobj::{CodeObject, Frame, LineTable};
use omniprobe_decoder::{self as decoder, Flow, Instruction};
use omniprobe_transport::{AccessKind, IsaAccess};

use crate::symbols::is_clone;

/// Instructions by their address in the file.
pub(super) type Listing = BTreeMap<u64, Instruction>;

/// A code object's machine code and line tables. It is made once for all the kernels, of which there can be thousands.
pub struct Code {
    gpu: &'static Architecture,
    pub(super) addresses: Range<u64>,
    bytes: Vec<u8>,
    /// By address.
    functions: Vec<Function>,
    /// Each kernel's name and the address of its first instruction.
    entries: BTreeMap<Vec<u8>, u64>,
    /// Where each kernel and each other function starts.
    pub(super) starts: BTreeSet<u64>,
    /// The instructions of all the program's functions that are not kernels.
    callable: OnceLock<Listing>,
    lines: Option<Mutex<LineTable<'static>>>,
}

pub(super) struct Function {
    pub name: Vec<u8>,
    pub address: u64,
    /// 0 if it is not known.
    pub size: u64,
}

impl Code {
    /// `None` if `file` has no code.
    pub fn read(file: &CodeObject, gpu: &'static Architecture) -> Option<Self> {
        let kernels = file.kernel_descriptors().into_iter();
        let entries: BTreeMap<_, _> = kernels
            .filter_map(|it| Some((it.name.into(), file.kernel_descriptor(it.address)?.code_start(it.address))))
            .collect();
        let functions = file.functions().into_iter();
        let functions: Vec<_> =
            functions.map(|it| Function { name: it.name.into(), address: it.address, size: it.size }).collect();
        Some(Self {
            gpu,
            addresses: file.section_addresses(".text")?,
            bytes: file.section(".text")?.into(),
            starts: functions.iter().map(|function| function.address).chain(entries.values().copied()).collect(),
            functions,
            entries,
            callable: OnceLock::new(),
            lines: LineTable::read(file).ok().map(|lines| lines.into_owned().into()),
        })
    }

    /// The place of an instruction, then the calls through which it was inlined.
    pub(super) fn frames(&self, address: u64) -> Vec<Frame> {
        let Some(lines) = &self.lines else { return Vec::new() };
        lines.lock().unwrap_or_else(PoisonError::into_inner).frames(address)
    }

    /// The last function that starts at or before `address`.
    pub(super) fn function_before(&self, address: u64) -> Option<&Function> {
        self.functions[..self.functions.partition_point(|function| function.address <= address)].last()
    }

    /// A call may go through a pointer, so a kernel that leaves its own code can reach all that is not a kernel.
    pub(super) fn reachable_from(&self, kernel: &[u8]) -> Option<Listing> {
        let (own, mut listing) = (self.extent(*self.entries.get(kernel)?), Listing::new());
        self.decode(own.clone(), &mut listing);
        let leaves = |(&address, instruction): (&u64, &Instruction)| match instruction.flow() {
            Flow::Branch(offset) => !own.contains(&branch_target(address, offset)),
            flow => matches!(flow, Flow::Call | Flow::Jump),
        };
        if listing.iter().any(leaves) {
            listing.append(&mut self.callable.get_or_init(|| self.decode_callable()).clone());
        }
        (!listing.is_empty()).then_some(listing)
    }

    /// Only clones call the functions that our pass adds.
    fn decode_callable(&self) -> Listing {
        let added = self.functions.iter().filter(|function| is_clone(&String::from_utf8_lossy(&function.name)));
        let left_out: BTreeSet<_> = self.entries.values().copied().chain(added.map(|it| it.address)).collect();
        let (mut start, mut listing) = (self.addresses.start, Listing::new());
        for entry in left_out {
            self.decode(start..entry, &mut listing);
            start = self.extent(entry).end;
        }
        self.decode(start..self.addresses.end, &mut listing);
        listing
    }

    /// Hand-written kernels often give no size, and then reach to the next symbol.
    fn extent(&self, entry: u64) -> Range<u64> {
        let sized = self.function_before(entry).filter(|function| function.address == entry && function.size != 0);
        let next = || self.starts.range(entry..).copied().find(|&start| start > entry).unwrap_or(self.addresses.end);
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

impl std::fmt::Debug for Code {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "Code({} kernels for {})", self.entries.len(), self.gpu.name)
    }
}
