//! The [`Analyzer`] trait, the memory models and the analyzers.
//!
//! An analyzer turns one dispatch's records into a [`Table`] and does no I/O. A [`summary::Summary`] sums the built-in
//! analyzers' tables per kernel.

mod analyzer;
pub mod blocks;
pub mod buffers;
mod cpu;
pub mod findings;
pub mod heatmap;
mod logger;
pub mod memory;
pub mod model;
pub mod plugin;
mod sites;
pub mod summary;
#[cfg(test)]
mod testing;

pub use analyzer::{Analyzer, Column, ColumnKind, Rows, Table, Value};
pub use blocks::BasicBlockAnalysis;
pub use heatmap::Heatmap;
pub use logger::{AddressLogger, BasicBlockLogger};
pub use memory::MemoryAnalysis;
pub use sites::{SiteRef, kind_name, space_name};
