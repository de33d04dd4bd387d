//! Lets the messages of a loop's launches pile up.
//!
//! A write that wakes the daemon takes the program longer than one that finds it asleep on a timer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// Short, since a program whose socket fills up meanwhile has to wait.
const PAUSE: Duration = Duration::from_micros(500);

#[derive(Clone, Default)]
pub struct Pause(Arc<AtomicBool>);

impl Pause {
    /// For when a message has come that could have waited, since more like it will follow.
    pub fn allow(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// For when there is nothing to do for any connection. A timer of the runtime would leave the sockets watched.
    pub fn take(&self) {
        if self.0.swap(false, Ordering::Relaxed) {
            std::thread::sleep(PAUSE);
        }
    }
}
