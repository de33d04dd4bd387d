//! Reads sources on a thread of their own, because a file on a stalled mount can block for ever.

use std::cell::RefCell;
use std::io;
use std::sync::mpsc;
use std::time::Duration;

use omniprobe_transport::control::Build;
use omniprobe_transport::{Location, ReturnAddress};
use tokio::sync::oneshot::{self, error::TryRecvError};

use super::callers::Callers;
use super::shelf::{Excerpts, Shelf};

/// A kernel's first dispatch waits this long for its sources.
const PATIENCE: Duration = Duration::from_secs(2);

/// What has been read so far.
#[derive(Default)]
struct Files {
    shelf: Shelf,
    callers: Callers,
}

type Request = Box<dyn FnOnce(&mut Files) + Send>;

pub struct SourceWorker {
    requests: mpsc::Sender<Request>,
    patience: Duration,
    /// Closes when the answer that was given up on has come. Until then, nobody waits for another.
    overdue: RefCell<Option<oneshot::Receiver<()>>>,
}

impl SourceWorker {
    pub fn start() -> io::Result<Self> {
        let (requests, incoming) = mpsc::channel::<Request>();
        // Never joined, since it may be stuck.
        std::thread::Builder::new().name("sources".into()).spawn(move || {
            let mut files = Files::default();
            incoming.into_iter().for_each(|request| request(&mut files));
        })?;
        Ok(Self { requests, patience: PATIENCE, overdue: RefCell::default() })
    }

    /// `None` if the answer is too slow.
    async fn ask<T: Send + 'static>(&self, read: impl FnOnce(&mut Files) -> T + Send + 'static) -> Option<T> {
        self.overdue.borrow_mut().take_if(|end| !matches!(end.try_recv(), Err(TryRecvError::Empty)));
        if self.overdue.borrow().is_some() {
            return None;
        }
        let ((answer, answered), (end, ended)) = (oneshot::channel(), oneshot::channel());
        let _ = self.requests.send(Box::new(move |files| drop((answer.send(read(files)), end))));
        let outcome = tokio::time::timeout(self.patience, answered).await;
        outcome.inspect_err(|_| *self.overdue.borrow_mut() = Some(ended)).ok()?.ok()
    }

    pub async fn excerpts<'a>(&self, locations: impl IntoIterator<Item = &'a Location>, build: Build) -> Excerpts {
        let locations: Vec<_> = locations.into_iter().filter(|location| location.line > 0).cloned().collect();
        if locations.is_empty() {
            return Excerpts::default();
        }
        let warning =
            "a source file is slow to read, as on a stalled mount, so some lines are reported without their text";
        let excerpts = self.ask(move |files| files.shelf.excerpts(&locations, &build)).await;
        excerpts.unwrap_or_else(|| Excerpts { warnings: vec![warning.into()], ..Excerpts::default() })
    }

    /// The user's line among the `calls` that have launched `kernel`, if there is one. `None` if that is slow to find.
    pub async fn caller(&self, calls: Vec<ReturnAddress>, kernel: String) -> Option<Option<Location>> {
        self.ask(move |files| files.callers.find(&calls, &kernel)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_that_never_ends_is_given_up_on_once() {
        let (mount, stalled) = mpsc::channel::<()>();
        let mut worker = SourceWorker { patience: Duration::from_millis(1), ..SourceWorker::start().unwrap() };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        assert!(runtime.block_on(worker.ask(move |_| stalled.recv())).is_none());

        worker.patience = Duration::from_secs(3600);
        let place = Location { line: 1, ..Location::default() };
        assert!(runtime.block_on(worker.excerpts([&place], Build::default())).warnings[0].contains("stalled"));
        drop(mount);
        while runtime.block_on(worker.ask(|_| ())).is_none() {}
    }
}
