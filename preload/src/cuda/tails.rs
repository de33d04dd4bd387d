//! Tells whether launches that were not timed are still running. Each stream has one event for that, behind the latest.

use std::sync::Mutex;
use std::thread::ThreadId;

use rustc_hash::FxHashMap;

use super::driver::{Driver, get};
use super::sys::{self, Handle};
use crate::core::guard::lock;

/// With more streams, the events of those that are idle are used again.
const USUAL_STREAMS: usize = 64;

/// A stream, and whose it is if it is a per-thread stream.
pub type Stream = (Handle, Option<ThreadId>);

/// One context's. That context must be current for each call.
#[derive(Default)]
pub struct Tails(Mutex<Events>);

#[derive(Default)]
struct Events {
    recorded: FxHashMap<Stream, Handle>,
    spare: Vec<Handle>,
}

impl Events {
    fn forget_ended(&mut self, driver: &Driver) {
        let is_running = |event| driver.query_event(event).is_err_and(|busy| busy.status == sys::NOT_READY);
        self.spare.extend(self.recorded.extract_if(|_, event| !is_running(*event)).map(|(_, event)| event));
    }
}

impl Tails {
    pub fn record(&self, driver: &Driver, stream: Stream) -> Option<()> {
        let mut events = lock(&self.0);
        if !events.recorded.contains_key(&stream) {
            if events.recorded.len() >= USUAL_STREAMS {
                events.forget_ended(driver);
            }
            let new = || get(|event| driver.create_event(event, sys::EVENT_WITHOUT_TIME)).ok();
            let event = events.spare.pop().or_else(new)?;
            events.recorded.insert(stream, event);
        }
        driver.record_event(events.recorded[&stream], stream.0).ok()
    }

    pub fn running(&self, driver: &Driver) -> Vec<Stream> {
        let mut events = lock(&self.0);
        events.forget_ended(driver);
        events.recorded.keys().copied().collect()
    }
}
