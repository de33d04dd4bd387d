//! The GPU itself. The `scheduler`'s threads take packets from each `queue`, and run a `dispatch` as `workgroup`s.

mod clock;
mod dispatch;
mod fault;
mod observation;
mod queue;
mod scheduler;
mod signal;
mod workgroup;

pub use clock::Clock;
pub use observation::StandIns;
pub use queue::Queue;
pub use scheduler::Scheduler;
