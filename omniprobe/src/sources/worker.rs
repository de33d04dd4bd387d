//! Reads sources on a thread of their own, because a file on a stalled mount can block for ever.

use std::cell::RefCell;
use std::io;
use std::sync::mpsc;
use std::time::Duration;

use omniprobe_transport::Location;
use omniprobe_transport::control::Build;
use tokio::sync::oneshot::{self, error::TryRecvError};

use super::shelf::{Excerpts, Shelf};

/// A kernel's first dispatch waits this long for its sources.
const PATIENCE: Duration = Duration::from_secs(2);

type Request = (Vec<Location>, Build, oneshot::Sender<Excerpts>);

pub struct SourceWorker {
    requests: mpsc::Sender<Request>,
    patience: Duration,
    /// The answer that was given up on. Until it comes, nobody waits for another.
    overdue: RefCell<Option<oneshot::Receiver<Excerpts>>>,
}

impl SourceWorker {
    pub fn start() -> io::Result<Self> {
        let mut shelf = Shelf::default();
        Self::with(PATIENCE, move |locations, build| shelf.excerpts(locations, build))
    }

    fn with(
        patience: Duration,
        mut read: impl FnMut(&[Location], &Build) -> Excerpts + Send + 'static,
    ) -> io::Result<Self> {
        let (requests, incoming) = mpsc::channel::<Request>();
        // Never joined, since it may be stuck.
        std::thread::Builder::new().name("sources".into()).spawn(move || {
            incoming.into_iter().for_each(|(locations, build, answer)| drop(answer.send(read(&locations, &build))));
        })?;
        Ok(Self { requests, patience, overdue: RefCell::default() })
    }

    pub async fn excerpts<'a>(&self, locations: impl IntoIterator<Item = &'a Location>, build: Build) -> Excerpts {
        let locations: Vec<_> = locations.into_iter().filter(|location| location.line > 0).cloned().collect();
        if locations.is_empty() {
            return Excerpts::default();
        }
        self.overdue.borrow_mut().take_if(|answer| !matches!(answer.try_recv(), Err(TryRecvError::Empty)));
        if self.overdue.borrow().is_none() {
            let (answer, mut answered) = oneshot::channel();
            let _ = self.requests.send((locations, build, answer));
            match tokio::time::timeout(self.patience, &mut answered).await {
                Ok(excerpts) => return excerpts.unwrap_or_default(),
                Err(_) => *self.overdue.borrow_mut() = Some(answered),
            }
        }
        let warning =
            "a source file is slow to read, as on a stalled mount, so some lines are reported without their text";
        Excerpts { warnings: vec![warning.into()], ..Excerpts::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_that_never_ends_is_given_up_on_once() {
        let (asked, questions) = mpsc::channel();
        let (_mount, stalled) = mpsc::channel::<()>();
        let worker = SourceWorker::with(Duration::from_millis(1), move |_, _| {
            asked.send(()).unwrap();
            let _ = stalled.recv();
            Excerpts::default()
        });
        let (worker, place) = (worker.unwrap(), Location { line: 1, ..Location::default() });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        for _ in 0..3 {
            assert!(runtime.block_on(worker.excerpts([&place], Build::default())).warnings[0].contains("stalled"));
        }
        drop((worker, _mount));
        assert_eq!(questions.into_iter().count(), 1);
    }
}
