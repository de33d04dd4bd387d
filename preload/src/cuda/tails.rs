//! Tells whether launches that were not timed are still running. Each stream has one event for that, behind the latest.
//!
//! Recording it slows every launch, so the legacy stream, which is never destroyed, is asked instead. That ends with the
//! program's first stream capture, which such a question could spoil.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::ThreadId;

use rustc_hash::FxHashMap;

use super::driver::{Driver, Failure, get};
use super::sys::{self, Handle};
use crate::core::guard::lock;

/// With more streams, the events of those that are idle are used again.
const USUAL_STREAMS: usize = 64;

static HAS_CAPTURED: AtomicBool = AtomicBool::new(false);
/// The id of some context whose legacy stream is unmarked.
static UNMARKED_CONTEXT: AtomicU64 = AtomicU64::new(NO_CONTEXT);
const NO_CONTEXT: u64 = u64::MAX;

/// A stream, and whose it is if it is a per-thread stream.
pub type Stream = (Handle, Option<ThreadId>);

/// One context's. That context must be current for each call.
pub struct Tails {
    context: u64,
    events: Mutex<Events>,
}

#[derive(Default)]
struct Events {
    recorded: FxHashMap<Stream, Handle>,
    spare: Vec<Handle>,
    /// The legacy stream, while it may have launches with no event behind them.
    unmarked: Option<Stream>,
}

impl Events {
    fn record(&mut self, driver: &Driver, stream: Stream) -> Option<()> {
        if !self.recorded.contains_key(&stream) {
            let _entered = driver.enter(get(|context| driver.stream_context(stream.0, context)).ok()?).ok()?;
            if self.recorded.len() >= USUAL_STREAMS {
                self.forget_ended(driver);
            }
            let new = || get(|event| driver.create_event(event, sys::EVENT_WITHOUT_TIME)).ok();
            let event = self.spare.pop().or_else(new)?;
            self.recorded.insert(stream, event);
        }
        driver.record_event(self.recorded[&stream], stream.0).ok()
    }

    fn forget_ended(&mut self, driver: &Driver) {
        let is_busy = |failure: Failure| failure.status == sys::NOT_READY;
        let has_ended = |event| !driver.query_event(event).is_err_and(is_busy);
        self.spare.extend(self.recorded.extract_if(|_, event| has_ended(*event)).map(|(_, event)| event));
        // First, so that a launch is either seen by the query or followed anew.
        UNMARKED_CONTEXT.store(NO_CONTEXT, Ordering::SeqCst);
        self.unmarked.take_if(|(stream, _)| !driver.query_stream(*stream).is_err_and(is_busy));
    }
}

impl Tails {
    pub fn new(context: u64) -> Self {
        Self { context, events: Mutex::default() }
    }

    /// Follows a launch that has just been made.
    pub fn follow(&self, driver: &Driver, stream: Stream) {
        let mut events = lock(&self.events);
        if stream.0.is_legacy_stream() && !has_captured() {
            events.unmarked = Some(stream);
            UNMARKED_CONTEXT.store(self.context, Ordering::SeqCst);
        } else {
            events.record(driver, stream);
        }
    }

    /// The streams whose events have not happened.
    pub fn running(&self, driver: &Driver) -> Vec<Stream> {
        let mut events = lock(&self.events);
        events.forget_ended(driver);
        events.recorded.keys().copied().collect()
    }

    /// The legacy stream, if it was busy at the last call of [`Self::running`]. It also waits for other streams' work.
    pub fn unmarked(&self) -> Option<Stream> {
        lock(&self.events).unmarked
    }

    /// Asks the legacy stream one last time, and puts an event behind what is still running in it.
    pub fn mark_legacy_stream(&self, driver: &Driver) {
        let mut events = lock(&self.events);
        events.forget_ended(driver);
        events.unmarked.take().and_then(|stream| events.record(driver, stream));
    }
}

/// Whether a launch that has just been made in the legacy stream of `context` can do without [`Tails::follow`].
#[inline(always)]
pub fn is_unmarked(context: u64) -> bool {
    UNMARKED_CONTEXT.load(Ordering::SeqCst) == context
}

/// Whether the program has ever begun to capture a stream.
#[inline(always)]
pub fn has_captured() -> bool {
    HAS_CAPTURED.load(Ordering::Relaxed)
}

/// From now on every stream gets events. Each context must then [`Tails::mark_legacy_stream`].
pub fn note_capture() {
    HAS_CAPTURED.store(true, Ordering::Relaxed);
}
