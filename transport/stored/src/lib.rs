//! Dispatches that are stored as bytes: Omniprobe's own [`trace`] files, and AMD's [`dh_comms`] messages.
//!
//! Both feed any [`Sink`](omniprobe_events::Sink), just as a live run does.

#![deny(missing_docs)]

pub mod dh_comms;
pub mod trace;
