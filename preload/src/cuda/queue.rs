//! A stream, in which work ends in the order of its launches.

use std::sync::Arc;
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use super::context::Context;
use super::contexts;
use super::driver::{Entered, Failure, Outcome, get};
use super::session::Session;
use super::sys::{self, Handle};
use super::tails::{self, Stream};

const POLL_INTERVAL: Duration = Duration::from_micros(200);

#[derive(Clone)]
pub struct Queue {
    pub context: Arc<Context>,
    pub stream: Handle,
    /// Whose it is, if it is a per-thread stream.
    thread: Option<ThreadId>,
}

impl Queue {
    /// Makes the stream's context current. `None` if the stream is being captured, or is no stream.
    pub fn enter(session: &Session, stream: Handle) -> Option<(Self, Entered<'_>)> {
        if !session.runs_now(stream) {
            return None;
        }
        let handle = get(|context| session.driver.stream_context(stream, context)).ok()?;
        let entered = session.driver.enter(handle).ok()?;
        let thread = (stream == Handle::PER_THREAD_STREAM).then(|| std::thread::current().id());
        Some((Self { context: contexts::current(session, handle).ok()?, stream, thread }, entered))
    }

    /// `None` unless `stream` is a legacy stream that is not being captured, and the current context is known. A
    /// profiler's subscription slows every call of the driver, so this makes fewer than [`Self::enter`].
    pub fn legacy(session: &Session, stream: Handle) -> Option<Self> {
        if !stream.is_legacy_stream() || (tails::has_captured() && !session.runs_now(stream)) {
            return None;
        }
        Some(Self { context: contexts::find(contexts::current_id(session)?)?, stream, thread: None })
    }

    /// Follows a launch that has just been made. Only one that `is_timed` gets an event of its own.
    pub fn mark_end(&self, session: &Session, is_timed: bool) -> Option<Handle> {
        if is_timed {
            return self.context.mark(&session.driver, self.stream);
        }
        self.context.tails.follow(&session.driver, (self.stream, self.thread));
        None
    }

    /// Waits for all that is in the stream, and gives the event behind it. The error says what a kernel did.
    pub fn wait(&self, session: &Session, patience: Duration) -> Outcome<Handle> {
        let has_faulted = |failure: Failure| format!("has faulted, with CUDA error {}", failure.status);
        let (event, began) = (self.context.event(&session.driver).map_err(has_faulted)?, Instant::now());
        session.driver.record_event(event, self.stream).map_err(has_faulted)?;
        loop {
            match session.driver.query_event(event) {
                Ok(()) => return Ok(event),
                Err(failure) if failure.status != sys::NOT_READY => return Err(has_faulted(failure)),
                Err(_) if began.elapsed() > patience => {
                    return Err(format!(
                        "had not ended after {} s, and may be waiting for the host",
                        patience.as_secs()
                    ));
                }
                Err(_) => std::thread::sleep(POLL_INTERVAL),
            }
        }
    }

    /// The streams of `context` in which launches that were not timed are still running.
    pub fn with_running_tails(session: &Session, context: &Arc<Context>) -> Vec<Self> {
        let Ok(_entered) = session.driver.enter(context.handle) else { return Vec::new() };
        context.tails.running(&session.driver).into_iter().map(|stream| Self::of(context, stream)).collect()
    }

    pub fn of(context: &Arc<Context>, (stream, thread): Stream) -> Self {
        Self { context: context.clone(), stream, thread }
    }

    /// Whether it belongs to `context`. `None` stands for every context.
    pub fn is_in(&self, context: Option<&Arc<Context>>) -> bool {
        context.is_none_or(|context| Arc::ptr_eq(context, &self.context))
    }
}

impl PartialEq for Queue {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.context, &other.context) && (self.stream, self.thread) == (other.stream, other.thread)
    }
}
