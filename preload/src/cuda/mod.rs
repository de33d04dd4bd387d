//! CUDA programs, as they were built.
//!
//! [`hooks`] see the program load [`images`] and launch [`kernels`]. A [`launch`] is swapped for that of one of the
//! [`clones`], which is [`compile`]d from the image's PTX, or else is timed. Nothing waits for a kernel: a thread of
//! ours reports what has ended, from the [`pending`] list.

mod allocations;
mod arguments;
mod clones;
mod compile;
mod contexts;
mod driver;
mod graphs;
mod hooks;
mod images;
mod kernels;
mod launch;
mod lookup;
mod pending;
mod rings;
mod sources;
mod sys;

use std::cell::Cell;
use std::sync::{Mutex, OnceLock};

use omniprobe_instrument::scope::Scope;
use omniprobe_transport::Probes;

use crate::client::{Client, client, existing_client};
use driver::{Driver, get};
use sys::{Handle, Status};

/// All that is known of the process's use of CUDA.
struct Session {
    client: &'static Client,
    driver: Driver,
    scope: Scope,
    allocations: Mutex<allocations::Allocations>,
    contexts: Mutex<contexts::Contexts>,
    graphs: Mutex<graphs::Graphs>,
    images: Mutex<images::Images>,
    pending: pending::List,
}

/// `None` if calls are to pass through untouched: there is no daemon, or this is the child of a fork.
fn session() -> Option<&'static Session> {
    static SESSION: OnceLock<Option<Session>> = OnceLock::new();
    let session = SESSION.get_or_init(Session::start).as_ref()?;
    existing_client()
        .is_some_and(|client| std::ptr::eq(client, session.client) && client.is_connected())
        .then_some(session)
}

impl Session {
    fn start() -> Option<Self> {
        let client = client()?;
        let refuse = |why: String| client.notice(format!("CUDA kernels run unseen: {why}"));
        let too_old = |name| refuse(format!("the driver has no {name:?}; install one for CUDA 12.5 or later"));
        let scope = client.settings().scope.as_deref().map(Scope::parse).transpose();
        Some(Self {
            client,
            driver: Driver::load().map_err(too_old).ok()?,
            scope: scope.map_err(|error| refuse(error.to_string())).ok()?.unwrap_or_default(),
            allocations: Mutex::default(),
            contexts: Mutex::default(),
            graphs: Mutex::default(),
            images: Mutex::default(),
            pending: pending::List::default(),
        })
    }

    fn instruments(&self) -> bool {
        self.client.settings().instrument
    }

    fn probes(&self) -> Probes {
        self.client.settings().needs.probes & (Probes::ACCESSES | Probes::BLOCKS)
    }

    /// Whether accesses are counted on the device.
    fn counts(&self) -> bool {
        self.probes().contains(Probes::ACCESSES) && !self.client.settings().needs.every_access
    }

    /// Whether work that is put into `stream` runs, rather than being captured into a graph.
    fn runs_now(&self, stream: Handle) -> bool {
        matches!(get(|status| self.driver.is_capturing(stream, status)), Ok(0))
    }
}

/// The call that the program made. It is carried out at most once.
struct Original<'a> {
    call: &'a dyn Fn() -> Status,
    status: Cell<Option<Status>>,
}

impl<'a> Original<'a> {
    fn new(call: &'a dyn Fn() -> Status) -> Self {
        Self { call, status: Cell::new(None) }
    }

    fn run(&self) -> Status {
        let status = self.status.get().unwrap_or_else(self.call);
        self.status.set(Some(status));
        status
    }

    /// Something else has been done in the call's place.
    fn replaced(&self) {
        self.status.set(Some(sys::SUCCESS));
    }
}
