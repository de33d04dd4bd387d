//! The daemon: takes programs' connections and drains their records into a [`Sink`].
//!
//! One thread runs [`server`], where each [`connection`] turns control messages into jobs. The [`drain`] threads do
//! the jobs: each owns a share of every process's rings, and keeps its own state for each dispatch in [`flight`].

mod connection;
mod drain;
mod flight;
mod lifeline;
mod rings;
mod server;
mod share;
mod socket;
mod sub_buffers;
mod tally;

pub use lifeline::Lifeline;
pub use socket::Listener;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use omniprobe_transport::control::{Choices, Settings};
use omniprobe_transport::{Coverage, Sink};

use self::tally::Tally;

/// Serves until `lifeline` closes and the programs have left, or until a signal says to stop.
pub fn serve<S: Sink>(
    listener: Listener,
    lifeline: Option<Lifeline>,
    (settings, choices): (Settings, Choices),
    threads: usize,
    sink: &S,
) -> anyhow::Result<Coverage>
where
    S::Reader: 'static,
{
    let tally = Rc::new(RefCell::new(Tally::new(&settings)));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let patience = Duration::from_millis(settings.patience_ms);
    std::thread::scope(|scope| {
        let drains = Arc::new(drain::Drains::start(scope, threads, patience, sink)?);
        let shared =
            connection::Shared { settings: Rc::new(settings), choices: Rc::new(choices), drains, tally: tally.clone() };
        // The drain threads end when the tasks, which hold their senders, are gone.
        tokio::task::LocalSet::new().block_on(&runtime, server::run(listener, lifeline, shared))
    })?;
    Ok(tally.borrow().coverage())
}
