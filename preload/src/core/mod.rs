//! What both vendors share: the connection to the daemon, and the life of a launch.
//!
//! A vendor's module describes each [`kernel`] and numbers each [`launch`] of it. A launch that is chosen runs as a
//! clone that writes to a [`channel`], and any other runs unchanged. Either kind waits in [`pending`] until it has
//! ended, and is then reported through the [`client`]. [`origin`] knows what the program was doing at the launch.

pub mod allocations;
pub mod build;
pub mod capture;
pub mod channel;
pub mod client;
pub mod connection;
pub mod exports;
pub mod guard;
pub mod kernel;
pub mod launch;
pub mod notes;
pub mod origin;
pub mod pending;
pub mod pool;
pub mod process;
pub mod reach;
pub mod rehearsal;
mod selection;
mod standalone;
#[cfg(test)]
mod testing;
