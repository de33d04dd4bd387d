//! AQL queues. The `scheduler`'s threads take packets from each `queue`, and complete the `signal` of each packet.

mod host;
mod queue;
mod scheduler;
mod signal;

pub use host::Host;
pub use queue::Queue;
pub use scheduler::Scheduler;
