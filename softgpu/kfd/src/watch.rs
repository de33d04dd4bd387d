//! Lets the preload follow a dispatch that it captures.

use std::sync::Arc;

use omniprobe_capture::watch::Callbacks;
use omniprobe_softgpu::{DispatchWatcher, Effect, Error, Watcher};

use crate::driver::Driver;

struct Preload(Callbacks);

impl Watcher for Preload {
    fn access(&self, start: u64, bytes: u64, effect: Effect) {
        // SAFETY: the range is mapped, and the wave that is about to touch it has not.
        unsafe { (self.0.access)(start, bytes, effect != Effect::Write, effect != Effect::Read) }
    }
}

impl DispatchWatcher for Preload {
    fn fault(&self, error: &Error) {
        let text = error.to_string();
        // SAFETY: the pointer and the length are those of a string that outlives the call.
        unsafe { (self.0.fault)(text.as_ptr(), text.len()) }
    }
}

/// See [`omniprobe_capture::watch::Watch`].
#[unsafe(no_mangle)]
pub extern "C" fn omniprobe_softgpu_watch(completion_signal: u64, callbacks: &Callbacks) -> bool {
    let watch =
        |driver: &Driver| driver.scheduler.gpu().watch_dispatch(completion_signal, Arc::new(Preload(*callbacks)));
    Driver::current().map(watch).is_some()
}
