//! Lists and reads the program's memory. The driver copies no byte beyond an allocation, and small ones share pages.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard};

use omniprobe_capture::{Allocation, AllocationKind, Description, PAGE_BYTES, Page};

use crate::core::allocations::Entries;
use crate::core::capture::{self, ReadMemory, without_overlaps};
use crate::core::guard::lock;
use crate::cuda::context::Context;
use crate::cuda::driver::{Outcome, get};
use crate::cuda::session::Session;
use crate::cuda::sys::{self, Handle};

const STAGING_BYTES: u64 = 16 << 20;
const POINTER_IS_MANAGED: i32 = 8;

/// The start and the size of all that `cuMemMap` has mapped.
static MAPPINGS: Mutex<BTreeSet<(u64, u64)>> = Mutex::new(BTreeSet::new());

pub fn note_mapping(start: u64, bytes: u64) {
    if capture::request().is_some() {
        lock(&MAPPINGS).insert((start, bytes));
    }
}

pub struct Reader {
    session: &'static Session,
    stream: Handle,
    /// While this is held, the program can free nothing.
    _entries: MutexGuard<'static, Entries>,
    /// What one copy may not reach beyond, in order.
    pieces: Vec<Allocation>,
    staging: Vec<u8>,
}

impl Reader {
    /// `context` must be current.
    pub fn new(session: &'static Session, context: &Context, description: &Description) -> Self {
        let entries = session.allocations.lock();
        let mut pieces = Vec::from_iter(entries.values().map(|entry| entry.allocation));
        let variables = description.variables.iter();
        pieces.extend(variables.map(|it| Allocation::new(it.start..it.start + it.bytes, AllocationKind::Module)));
        // An argument may lead to memory that came in another way, such as from another process or from a graph.
        for pointer in description.argument_block.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)) {
            if !pieces.iter().any(|piece| piece.range().contains(&pointer))
                && let Ok((start, bytes)) =
                    get(|(start, bytes): &mut _| session.driver.address_range(start, bytes, pointer))
            {
                pieces.push(Allocation::new(start..start.saturating_add(bytes), AllocationKind::Device));
            }
        }
        Self {
            session,
            stream: context.stream,
            _entries: entries,
            pieces: without_overlaps(pieces),
            staging: Vec::new(),
        }
    }

    /// Mappings that follow each other are one allocation, since a buffer may run across them. PyTorch's do.
    pub fn allocations(&self) -> Vec<Allocation> {
        let (mappings, mut allocations, mut mapped_to) = (lock(&MAPPINGS), Vec::<Allocation>::new(), None);
        let is_managed = |start| {
            get(|flag| self.session.driver.pointer_attribute(flag, POINTER_IS_MANAGED, start))
                .is_ok_and(|flag| flag != 0)
        };
        for mut piece in self.pieces.iter().copied() {
            let is_mapped = mappings.contains(&(piece.start, piece.bytes));
            if piece.kind == AllocationKind::Device && !is_mapped && is_managed(piece.start) {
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

    /// Fills the staging buffer with what lies from `start` on. What is in no allocation reads as zeros.
    fn fetch(&mut self, start: u64, bytes: u64) -> Outcome<()> {
        let (driver, end) = (&self.session.driver, start + bytes);
        self.staging.clear();
        self.staging.resize(bytes as usize, 0);
        let first = self.pieces.partition_point(|piece| piece.range().end <= start);
        for piece in self.pieces[first..].iter().take_while(|piece| piece.start < end) {
            let from = piece.start.max(start);
            let to = &mut self.staging[(from - start) as usize..(piece.range().end.min(end) - start) as usize];
            // SAFETY: the copy has ended before the buffer is used.
            let copied = unsafe { driver.copy(to.as_mut_ptr(), from, to.len(), self.stream) };
            match copied.and_then(|()| driver.synchronize_stream(self.stream)) {
                Err(refusal) if refusal.status == sys::INVALID_VALUE => self.session.client.notice(format!(
                    "the driver does not let the memory at {:#x} be read, so the capture has zeros for it",
                    piece.start
                )),
                other => other?,
            }
        }
        Ok(())
    }
}

impl ReadMemory for Reader {
    fn read(&mut self, allocation: &Allocation, take: &mut dyn FnMut(u64, &Page) -> Outcome<()>) -> Outcome<()> {
        let pages = allocation.pages();
        for start in pages.clone().step_by(STAGING_BYTES as usize) {
            self.fetch(start, STAGING_BYTES.min(pages.end - start))?;
            let mut fetched = (start..).step_by(PAGE_BYTES).zip(self.staging.as_chunks().0);
            fetched.try_for_each(|(address, page)| take(address, page))?;
        }
        Ok(())
    }
}
