//! What every part needs while the runtime is up: its functions, and the daemon.

use super::api::Api;
use crate::core::allocations::Allocations;
use crate::core::client::Client;

pub struct Session {
    pub api: Api,
    pub client: &'static Client,
    pub allocations: Allocations,
}
