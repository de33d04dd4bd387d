//! Counts the launches that are neither probed nor timed, in memory that a program shares with the daemon.
//!
//! Such a launch then costs no message, and is not lost however the program ends.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::SharedMemory;

const ACCOUNTS: usize = 1 << 14;
const BYTES: usize = ACCOUNTS * size_of::<[u64; 2]>();

/// One process's accounts.
pub struct Ledger(SharedMemory);

/// The launches of one kernel and shape.
#[derive(Clone, Copy)]
pub struct Account<'a>(&'a [AtomicU64; 2]);

impl Ledger {
    /// One whose accounts are all empty.
    pub fn create() -> io::Result<Self> {
        SharedMemory::create(BYTES).map(Self)
    }

    /// The one that another process has made.
    pub fn open(fd: OwnedFd) -> io::Result<Self> {
        SharedMemory::open(fd, BYTES).map(Self)
    }

    /// `None` if it has none of that number.
    pub fn account(&self, number: usize) -> Option<Account<'_>> {
        self.0.words().as_chunks().0.get(number).map(Account)
    }
}

impl AsFd for Ledger {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Account<'_> {
    /// Counts one launch.
    #[inline]
    pub fn count(self) {
        self.0[0].fetch_add(1, Relaxed);
    }

    /// Takes back a launch that was counted, and now has a message of its own.
    pub fn take_back(self) {
        self.0[0].fetch_sub(1, Relaxed);
    }

    /// How many have been counted.
    pub fn launches(self) -> u64 {
        self.0[0].load(Relaxed)
    }

    /// Notes the mean time of the launches that were timed.
    pub fn set_mean(self, nanoseconds: u64) {
        self.0[1].store(nanoseconds, Relaxed);
    }

    /// That time, in nanoseconds.
    pub fn mean(self) -> u64 {
        self.0[1].load(Relaxed)
    }
}
