//! The library that is injected into the program.
//!
//! It does nothing until the program starts a GPU runtime. [`core`] then owns each launch from its choice to its end,
//! and speaks to the daemon. [`hsa`] and [`cuda`] find clones, submit work and notice when it has ended. All analysis
//! is left to the daemon.

mod core;
mod cuda;
mod hsa;
