//! The [`Analyzer`] trait, the memory models and the analyzers.
//!
//! An analyzer turns one dispatch's records into a [`Table`] and does no I/O. It may also sum the tables of a run and
//! describe them as [`section`]s, which every output format can show. Each built-in analyzer is one folder and one row
//! of the [`registry`].

#![deny(missing_docs)]

mod analyzer;
pub mod blocks;
pub mod buffers;
mod compat;
pub mod cost;
mod cpu;
pub mod heatmap;
pub mod instance;
mod logger;
pub mod memory;
pub mod model;
mod names;
pub mod plugin;
mod raster;
pub mod registry;
pub mod section;
mod sites;
pub mod summary;
#[cfg(test)]
mod testing;
pub mod words;

pub use analyzer::{Analyzer, Column, ColumnKind, Measured, Rows, Table, Value};
pub use blocks::BasicBlockAnalysis;
pub use compat::findings;
pub use cost::CostAnalysis;
pub use heatmap::Heatmap;
pub use logger::{AddressLogger, BasicBlockLogger};
pub use memory::MemoryAnalysis;
pub use sites::{SiteRef, kind_name, space_name};
