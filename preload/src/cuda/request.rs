//! A launch as the program has asked for it.

use super::sys::{Handle, LaunchConfig, Pointers, Shape};

pub struct Request {
    pub function: Handle,
    pub shape: Shape,
    pub stream: Handle,
    pub parameters: Pointers,
    pub extra: Pointers,
    pub manner: Manner,
}

/// Which of the driver's functions was called, with what only that one is told.
#[derive(Clone, Copy)]
pub enum Manner {
    Plain,
    Cooperative,
    Configured(*const LaunchConfig),
}
