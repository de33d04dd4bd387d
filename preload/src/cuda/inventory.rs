//! Lists the program's memory, for a capture or a rehearsal.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard};

use omniprobe_capture::{Allocation, AllocationKind, Symbol};
use omniprobe_instrument::ptx::Listing;

use super::driver::get;
use super::kernel::Kernel;
use super::session::Session;
use crate::core::allocations::Entries;
use crate::core::capture;
use crate::core::guard::lock;
use crate::core::reach::without_overlaps;

const POINTER_IS_MANAGED: i32 = 8;

/// The start and the size of all that `cuMemMap` has mapped.
static MAPPINGS: Mutex<BTreeSet<(u64, u64)>> = Mutex::new(BTreeSet::new());

pub fn note_mapping(session: &Session, start: u64, bytes: u64) {
    if capture::request().is_some() || session.client.choices().rehearse {
        lock(&MAPPINGS).insert((start, bytes));
    }
}

/// Those of the kernel's module. The driver does not give the compiler's own, such as strings, which never change.
pub fn variables(session: &Session, kernel: &Kernel, listing: Listing) -> Vec<Symbol> {
    let find = |name: String| match session.driver.variable(kernel.module, &name) {
        Ok((start, bytes @ 1..)) => Some(Symbol::new(name, start, bytes as u64)),
        _ => None,
    };
    listing.variables.into_iter().filter_map(find).collect()
}

pub fn is_managed(session: &Session, address: u64) -> bool {
    get(|flag| session.driver.pointer_attribute(flag, POINTER_IS_MANAGED, address)).is_ok_and(|flag| flag != 0)
}

pub struct Inventory {
    session: &'static Session,
    /// While this is held, the program can free nothing.
    _entries: MutexGuard<'static, Entries>,
    /// What one copy may not reach beyond, in order.
    pub pieces: Vec<Allocation>,
}

impl Inventory {
    /// `arguments` may lead to memory that came in another way, such as from another process or from a graph.
    pub fn new(session: &'static Session, variables: &[Symbol], arguments: &[u8]) -> Self {
        let entries = session.allocations.lock();
        let mut pieces = Vec::from_iter(entries.values().map(|entry| entry.allocation));
        pieces
            .extend(variables.iter().map(|it| Allocation::new(it.start..it.start + it.bytes, AllocationKind::Module)));
        for pointer in arguments.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)) {
            if !pieces.iter().any(|piece| piece.range().contains(&pointer))
                && let Ok((start, bytes)) =
                    get(|(start, bytes): &mut _| session.driver.address_range(start, bytes, pointer))
            {
                pieces.push(Allocation::new(start..start.saturating_add(bytes), AllocationKind::Device));
            }
        }
        Self { session, _entries: entries, pieces: without_overlaps(pieces) }
    }

    /// Mappings that follow each other are one allocation, since a buffer may run across them. PyTorch's do.
    pub fn allocations(&self) -> Vec<Allocation> {
        let (mappings, mut allocations, mut mapped_to) = (lock(&MAPPINGS), Vec::<Allocation>::new(), None);
        for mut piece in self.pieces.iter().copied() {
            let is_mapped = mappings.contains(&(piece.start, piece.bytes));
            if piece.kind == AllocationKind::Device && !is_mapped && is_managed(self.session, piece.start) {
                piece.kind = AllocationKind::Managed;
            }
            match allocations.last_mut().filter(|_| is_mapped && mapped_to == Some(piece.start)) {
                Some(last) => last.bytes += piece.bytes,
                None => allocations.push(piece),
            }
            mapped_to = is_mapped.then_some(piece.range().end);
        }
        allocations
    }
}
