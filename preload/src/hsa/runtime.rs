//! Everything that lasts from `hsa_init` to `hsa_shut_down`. A program that starts the runtime again gets a new set.

use std::sync::atomic::{AtomicPtr, Ordering};

use super::api::Api;
use super::completion::Completions;
use super::device::Devices;
use super::kernels::Kernels;
use super::queue::Queues;
use super::session::Session;
use super::shadow::Shadows;
use crate::core::allocations::Allocations;
use crate::core::client::Client;

/// Never freed, since a hook may be running on another thread when the runtime shuts down.
static CURRENT: AtomicPtr<Runtime> = AtomicPtr::new(std::ptr::null_mut());

pub struct Runtime {
    pub session: Session,
    pub kernels: Kernels,
    pub devices: Devices,
    pub queues: Queues,
    pub completions: Completions,
    pub shadows: Shadows,
}

impl Runtime {
    /// Makes a new one the current one.
    pub fn start(api: Api, client: &'static Client) {
        let runtime = Self {
            session: Session { api, client, allocations: Allocations::new(client) },
            kernels: Kernels::default(),
            devices: Devices::default(),
            queues: Queues::default(),
            completions: Completions::new(),
            shadows: Shadows::default(),
        };
        CURRENT.store(Box::into_raw(Box::new(runtime)), Ordering::Release);
    }

    pub fn current() -> Option<&'static Self> {
        // SAFETY: the pointer is null or comes from a box that is never freed.
        unsafe { CURRENT.load(Ordering::Acquire).as_ref() }
    }

    /// Whether the runtime is up, and this is not the child of a fork.
    pub fn is_live(&self) -> bool {
        self.session.api.is_open() && !self.session.client.is_inherited()
    }

    /// Reports what is left. None of the runtime's functions is called after this.
    pub fn shut_down(&self) {
        self.completions.close(&self.session);
        self.kernels.forget(&self.session, |_| true);
        self.session.allocations.remove_owner(0);
        self.devices.forget_all();
    }
}

/// The runtime, for hooks: they are installed only after it has been started.
pub fn runtime() -> &'static Runtime {
    Runtime::current().expect("a hook ran before the table was taken")
}
