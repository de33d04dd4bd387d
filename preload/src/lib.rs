//! The library that is injected into the program.
//!
//! It does nothing until the program starts a GPU runtime. Then that vendor's module asks [`client::client`] for the
//! connection to the daemon, announces each kernel, and for each launch either swaps in a clone that writes to a
//! [`channel::Channel`], or lets the original run and says why. All thinking is left to the daemon.

mod channel;
mod client;
mod cuda;
mod guard;
mod hsa;
mod kernel;
mod notes;
mod process;
mod standalone;
