//! What every part needs of the process's use of CUDA: the driver, the daemon and the user's options.

use std::sync::OnceLock;

use omniprobe_instrument::scope::Scope;
use omniprobe_transport::Probes;

use super::driver::{Driver, get};
use super::lookup;
use super::sys::Handle;
use crate::core::allocations::Allocations;
use crate::core::client::Client;
use crate::core::{capture, connection};

/// The latest of the driver's functions that are needed.
const NEWEST_FUNCTION: &std::ffi::CStr = c"cuKernelGetLibrary";

static SESSION: OnceLock<Option<Session>> = OnceLock::new();

pub struct Session {
    pub client: &'static Client,
    pub driver: Driver,
    pub scope: Scope,
    pub allocations: Allocations,
}

/// `None` if calls are to pass through untouched: there is no daemon, or this is the child of a fork.
pub fn session() -> Option<&'static Session> {
    SESSION.get_or_init(Session::start);
    started()
}

/// As [`session`], but it starts none.
#[inline(always)]
pub fn started() -> Option<&'static Session> {
    SESSION.get()?.as_ref().filter(|session| session.client.is_connected())
}

impl Session {
    fn start() -> Option<Self> {
        let client = connection::client()?;
        let refuse = |why: String| client.notice(format!("CUDA kernels run unseen: {why}"));
        if lookup::in_driver(NEWEST_FUNCTION).is_none() {
            refuse(format!("the driver has no {NEWEST_FUNCTION:?}; install one for CUDA 12.5 or later"));
            return None;
        }
        let scope = client.settings().scope.as_deref().map(Scope::parse).transpose();
        Some(Self {
            client,
            driver: Driver::load(),
            scope: scope.map_err(|error| refuse(error.to_string())).ok()?.unwrap_or_default(),
            allocations: Allocations::new(client),
        })
    }

    pub fn instruments(&self) -> bool {
        self.client.settings().instrument
    }

    /// Whether the program's code and allocations are kept track of.
    pub fn follows_memory(&self) -> bool {
        self.instruments() || capture::request().is_some()
    }

    pub fn probes(&self) -> Probes {
        self.client.settings().needs.probes & (Probes::ACCESSES | Probes::BLOCKS | Probes::SCRATCH)
    }

    /// Whether accesses are counted on the device.
    pub fn counts(&self) -> bool {
        self.probes().contains(Probes::ACCESSES) && !self.client.settings().needs.every_access
    }

    /// Whether work that is put into `stream` runs, rather than being captured into a graph.
    pub fn runs_now(&self, stream: Handle) -> bool {
        matches!(get(|status| self.driver.is_capturing(stream, status)), Ok(0))
    }
}
