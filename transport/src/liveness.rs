//! The words at the start of shared memory by which program and daemon tell that the other is still there.

use std::sync::atomic::Ordering;

use crate::SharedMemory;

pub(crate) const BYTES: usize = 256;
const HEARTBEAT: usize = 0;
const ABANDONED: usize = 128;

/// A view of those words in one piece of shared memory.
#[derive(Clone, Copy)]
pub struct Liveness<'a>(pub(crate) &'a SharedMemory);

impl Liveness<'_> {
    /// The daemon calls this regularly, to show that it is alive.
    pub fn beat(self) {
        self.0.word(HEARTBEAT).fetch_add(1, Ordering::Relaxed);
    }

    /// How often the daemon has called [`Liveness::beat`].
    pub fn heartbeat(self) -> u64 {
        self.0.word(HEARTBEAT).load(Ordering::Relaxed)
    }

    /// The program calls this when it goes on without the daemon. It cannot use the socket, which may be full.
    pub fn abandon(self) {
        self.0.word(ABANDONED).store(1, Ordering::Release);
    }

    /// Whether the program has gone on without the daemon.
    pub fn is_abandoned(self) -> bool {
        self.0.word(ABANDONED).load(Ordering::Acquire) != 0
    }
}
