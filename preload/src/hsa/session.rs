//! What every part needs while the runtime is up: its functions, and the daemon.

use super::api::Api;
use crate::core::allocations::{Allocations, Kind, Memory};
use crate::core::client::Client;

pub struct Session {
    pub api: Api,
    pub client: &'static Client,
    pub allocations: Allocations,
}

impl Session {
    /// Notes memory that kernels reach although the program never allocated it, so that it is not taken for an overrun.
    pub fn add_runtime_memory(&self, start: u64, bytes: usize, name: &str) {
        if self.client.settings().instrument && self.client.is_connected() {
            self.allocations.add(Memory::new(start, bytes as u64, Kind::Runtime(name)));
        }
    }
}
