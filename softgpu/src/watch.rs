//! Following every access of one dispatch, as a capture does.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use omniprobe_isa::{Effect, Watcher};

use crate::error::Error;
use crate::launch::{DispatchPacket, Launch, OwnWatcher};

const QUEUE_BYTES: u64 = 256;

/// Is told what one dispatch does, on the threads that run it.
pub trait DispatchWatcher: Watcher {
    /// A wave has faulted. Others may still be running.
    fn fault(&self, error: &Error);
}

impl Watcher for OwnWatcher {
    fn access(&self, start: u64, bytes: u64, effect: Effect) {
        self.0.access(start, bytes, effect);
    }
}

impl DispatchWatcher for OwnWatcher {
    /// Whoever runs the launch gets the error.
    fn fault(&self, _: &Error) {}
}

/// A watcher, and what it is not told of.
pub struct Watch {
    pub watcher: Arc<dyn DispatchWatcher>,
    /// The packet and the queue, which a kernel reads to learn about its launch.
    bookkeeping: [Range<u64>; 2],
}

impl Watcher for Watch {
    fn access(&self, start: u64, bytes: u64, effect: Effect) {
        if !self.bookkeeping.iter().any(|range| range.contains(&start)) {
            self.watcher.access(start, bytes, effect);
        }
    }
}

/// The watchers whose dispatches have not begun, each with the completion signal of its packet.
#[derive(Default)]
pub struct Watchers(Mutex<Vec<(u64, Arc<dyn DispatchWatcher>)>>);

impl Watchers {
    pub fn add(&self, completion_signal: u64, watcher: Arc<dyn DispatchWatcher>) {
        self.0.lock().unwrap().push((completion_signal, watcher));
    }

    pub fn take(&self, launch: &Launch, packet: &DispatchPacket) -> Option<Arc<Watch>> {
        let watcher = match &launch.watcher {
            Some(own) => Arc::new(own.clone()),
            None => {
                let mut watchers = self.0.lock().unwrap();
                let index = watchers.iter().position(|&(signal, _)| signal == packet.completion_signal)?;
                watchers.swap_remove(index).1
            }
        };
        let (packet, queue) = (launch.packet_address, launch.queue_address);
        let bookkeeping = [packet..packet + size_of::<DispatchPacket>() as u64, queue..queue + QUEUE_BYTES];
        Some(Arc::new(Watch { watcher, bookkeeping }))
    }
}
