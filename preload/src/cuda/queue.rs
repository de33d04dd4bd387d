//! A stream, in which work ends in the order of its launches.

use std::sync::Arc;
use std::thread::ThreadId;

use super::context::Context;
use super::contexts;
use super::driver::{Entered, get};
use super::session::Session;
use super::sys::Handle;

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

    /// Follows a launch that has just been made. Only one that `is_timed` gets an event of its own.
    pub fn mark_end(&self, session: &Session, is_timed: bool) -> Option<Handle> {
        if is_timed {
            return self.context.mark(&session.driver, self.stream);
        }
        self.context.tails.record(&session.driver, (self.stream, self.thread));
        None
    }

    /// The streams of `context` in which launches that were not timed are still running.
    pub fn with_running_tails(session: &Session, context: &Arc<Context>) -> Vec<Self> {
        let Ok(_entered) = session.driver.enter(context.handle) else { return Vec::new() };
        let streams = context.tails.running(&session.driver).into_iter();
        streams.map(|(stream, thread)| Self { context: context.clone(), stream, thread }).collect()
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
