//! Reads the program's memory. The driver copies no byte beyond an allocation, and small ones share pages.

use omniprobe_capture::{Allocation, Description, PAGE_BYTES, Page};

use crate::core::capture::ReadMemory;
use crate::cuda::context::Context;
use crate::cuda::driver::Outcome;
use crate::cuda::inventory::Inventory;
use crate::cuda::session::Session;
use crate::cuda::sys::{self, Handle};

const STAGING_BYTES: u64 = 16 << 20;

pub struct Reader {
    session: &'static Session,
    stream: Handle,
    pub inventory: Inventory,
    staging: Vec<u8>,
}

impl Reader {
    /// `context` must be current.
    pub fn new(session: &'static Session, context: &Context, description: &Description) -> Self {
        let inventory = Inventory::new(session, &description.variables, &description.argument_block);
        Self { session, stream: context.stream, inventory, staging: Vec::new() }
    }

    /// Fills the staging buffer with what lies from `start` on. What is in no allocation reads as zeros.
    fn fetch(&mut self, start: u64, bytes: u64) -> Outcome<()> {
        let (driver, end) = (&self.session.driver, start + bytes);
        self.staging.clear();
        self.staging.resize(bytes as usize, 0);
        let pieces = &self.inventory.pieces;
        let first = pieces.partition_point(|piece| piece.range().end <= start);
        for piece in pieces[first..].iter().take_while(|piece| piece.start < end) {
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
