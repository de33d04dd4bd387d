//! The launcher, the preload and the daemon.
