//! AMD GPUs, through the API table of the HSA runtime.
//!
//! [`entry`] gets the table and installs the hooks. [`executables`] learns which kernels are loaded, and [`pairing`]
//! finds each one's clone. [`queues`] has every packet shown to [`launch`], which swaps dispatches, and [`completion`]
//! tells the daemon when they have ended. The hooks never call HIP, and always forward the program's packets.

mod allocations;
mod amd_clones;
mod api;
mod arguments;
mod completion;
mod device;
mod entry;
mod executables;
mod launch;
mod memory;
mod observe;
mod pairing;
mod queues;
mod sdk;
mod sys;
mod waits;

use std::sync::atomic::{AtomicBool, Ordering};

use crate::client::Client;

/// Everything that lasts from `hsa_init` to `hsa_shut_down`. A program that starts again gets a new one.
pub struct Runtime {
    api: api::Api,
    client: &'static Client,
    open: AtomicBool,
    kernels: executables::Kernels,
    devices: device::Devices,
    queues: queues::Queues,
    completions: completion::Completions,
    allocations: allocations::Allocations,
}

impl Runtime {
    fn new(api: api::Api, client: &'static Client) -> Self {
        Self {
            api,
            client,
            open: AtomicBool::new(true),
            kernels: Default::default(),
            devices: Default::default(),
            queues: Default::default(),
            completions: Default::default(),
            allocations: Default::default(),
        }
    }

    /// Whether the runtime's functions may still be called.
    fn is_open(&self) -> bool {
        self.open.load(Ordering::Acquire)
    }

    /// False in the child of a fork, where another thread of the parent may have held any lock.
    fn is_ours(&self) -> bool {
        crate::client::existing_client().is_some_and(|client| std::ptr::eq(client, self.client))
    }
}
