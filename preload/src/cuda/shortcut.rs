//! The short way of a routine's launch in the legacy stream, which is how PyTorch launches.
//!
//! All that it runs is inlined into the hook, ahead of the hook's other work, so that it touches few lines of code. A
//! shield against panics would prevent that, so nothing here may panic.

use std::hint::cold_path;

use super::queue::Queue;
use super::request::Request;
use super::routines::{self, Routine};
use super::session::{self, Session};
use super::sys::{self, Handle, Status};
use super::{contexts, subscription, tails};
use crate::core::guard::shielded;

/// Makes the program's `call` and counts it. `None` if more must be done, and then the call has not been made.
#[inline(always)]
pub fn launch(request: &Request, call: impl FnOnce() -> Status) -> Option<Status> {
    let Some((session, Routine { context, account })) = routine(request) else {
        cold_path();
        return None;
    };
    // Later launches have the same numbers whichever way this one takes.
    session.client.next_dispatch_id();
    let status = subscription::launch_plainly(call);
    if status != sys::SUCCESS {
        cold_path();
        return Some(status);
    }
    account.count();
    if !tails::is_unmarked(context) {
        follow(session, context, request.stream);
    }
    Some(status)
}

#[inline(always)]
fn routine(request: &Request) -> Option<(&'static Session, Routine)> {
    let session = session::started()?;
    let is_plain = request.stream.is_legacy_stream() && !tails::has_captured();
    if !is_plain || routines::is_in_sample(session.client.last_dispatch_id()) {
        return None;
    }
    Some((session, routines::find(request, || contexts::current_id(session))?))
}

#[cold]
fn follow(session: &Session, context: u64, stream: Handle) {
    shielded(|| Queue::of(&contexts::find(context)?, (stream, None)).mark_end(session, false));
}
