//! The daemon: takes programs' connections and drains their records into a [`Sink`].
//!
//! One thread runs [`server`], where each [`connection`] turns control messages into jobs. The [`drain`] threads do
//! the jobs: each owns a share of the processes' rings, and keeps its own state for each dispatch in [`flight`].

mod allocations;
mod catalogue;
mod connection;
mod drain;
mod flight;
mod lifeline;
mod pause;
mod rings;
mod server;
mod shadows;
mod share;
mod shared;
mod socket;
mod stragglers;
mod sub_buffers;
mod tally;

pub use lifeline::Lifeline;
pub use socket::Listener;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use omniprobe_transport::control::Settings;
use omniprobe_transport::{Coverage, Sink};

use self::shared::Shared;
use self::tally::Tally;
use crate::config::RunConfig;
use crate::message;
use crate::sources::SourceWorker;

/// Serves until `lifeline` closes and the programs have left, or until a signal says to stop.
pub fn serve<S: Sink>(
    listener: Listener,
    lifeline: Option<Lifeline>,
    settings: Settings,
    config: &RunConfig,
    sink: &S,
) -> anyhow::Result<Coverage>
where
    S::Reader: 'static,
{
    let tally = Rc::new(RefCell::new(Tally::new(&settings, config.verbose || !config.output.only_estimates())));
    let pause = pause::Pause::default();
    let when_idle = pause.clone();
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().on_thread_park(move || when_idle.take()).build()?;
    let patience = Duration::from_millis(settings.patience_ms);
    message::without_waiting(|| {
        std::thread::scope(|scope| {
            let shared = Shared {
                settings,
                choices: config.choices(),
                source_map: config.output.source_map.clone(),
                sources: SourceWorker::start()?,
                drains: drain::Drains::start(scope, config.threads, patience, sink)?,
                tally: tally.clone(),
                pause,
            };
            // The drain threads end when the tasks, which hold their senders, are gone.
            let server = server::run(listener, lifeline, config.linger, shared.into());
            tokio::task::LocalSet::new().block_on(&runtime, server)
        })
    })??;
    Ok(tally.borrow().coverage())
}
