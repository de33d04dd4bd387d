//! The driver call that the program made.

use std::cell::Cell;

use super::sys::{self, Status};

/// It succeeds at most once.
pub struct OriginalCall<'a> {
    call: &'a dyn Fn() -> Status,
    status: Cell<Option<Status>>,
}

impl<'a> OriginalCall<'a> {
    pub fn new(call: &'a dyn Fn() -> Status) -> Self {
        Self { call, status: Cell::new(None) }
    }

    #[inline(always)]
    pub fn run(&self) -> Status {
        let status = self.status.get().unwrap_or_else(self.call);
        self.status.set(Some(status));
        status
    }

    /// Like [`Self::run`], but a call that fails has done nothing, and may be made again.
    pub fn attempt(&self) -> Status {
        let status = self.run();
        self.status.set(Some(status).filter(|&status| status == sys::SUCCESS));
        status
    }

    pub fn is_done(&self) -> bool {
        self.status.get().is_some()
    }

    /// Something else has been done in the call's place.
    pub fn replaced(&self) {
        self.status.set(Some(sys::SUCCESS));
    }
}
