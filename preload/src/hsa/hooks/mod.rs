//! The functions that take the place of the runtime's own in its API table. Each calls the one that it replaced.

pub mod executables;
pub mod memory;
pub mod queues;
pub mod signals;
pub mod slots;
pub mod waits;
