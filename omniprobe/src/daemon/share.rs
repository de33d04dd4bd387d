//! What a drain thread asks of the rings or sub-buffers that it reads.

use std::sync::Arc;
use std::time::Duration;

use omniprobe_transport::Sink;

use super::flight::Flight;

/// One thread's part of one channel.
pub trait Share<S: Sink> {
    fn begin(&mut self, tag: u16, flight: Arc<Flight<S::Reader>>);
    fn end(&mut self, tag: u16);
    /// Reads for a short while and reports the dispatches that are over. Gives the bytes read.
    fn work(&mut self, sink: &S) -> u64;
    /// Called now and then, with the time since the last call, to notice a channel that is stuck.
    fn check(&mut self, _elapsed: Duration) {}
    fn is_idle(&self) -> bool;
}
