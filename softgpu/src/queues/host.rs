//! How a GPU that serves queues reaches whoever owns them.

use crate::error::Error;

/// The driver's side of a [`Scheduler`](crate::Scheduler). Its methods are called on the scheduler's threads.
pub trait Host: Send + Sync {
    /// A signal with this event has been completed, so whoever sleeps on the event should wake.
    fn set_event(&self, id: u32);

    /// A kernel has written to the mailbox of a signal, and has sent an interrupt.
    fn interrupt(&self);

    /// The packet that was running will never complete, and the calling thread serves no more.
    fn fail(&self, error: Error);
}
