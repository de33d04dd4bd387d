//! A capture: one dispatch with its code, the memory before it and what it wrote. docs/capture.md has the format.
//!
//! The launcher gives the preload an [`Order`]. The preload writes a [`Description`] and the kernel's pages through a
//! [`Writer`], and on the software GPU it learns which pages those are from a [`PageLog`]. [`Capture`] reads it all
//! back, into [`Pages`].

#![deny(missing_docs)]

mod chunks;
mod description;
mod error;
mod order;
mod page_log;
mod pages;
mod reader;
pub mod watch;
mod writer;

pub use description::{
    Allocation, AllocationKind, Argument, Build, Description, Extent, Language, Launch, Source, Symbol, Writes,
};
pub use error::Error;
pub use order::{Order, Staging};
pub use page_log::PageLog;
pub use pages::{Mark, PAGE_BYTES, Page, Pages, pieces};
pub use reader::{Capture, Results};
pub use writer::{PageWriter, Writer};

/// The version that is written. Every earlier one must stay readable.
pub const VERSION: u32 = 1;
/// The folder in a capture that holds the copies of its sources.
pub const SOURCES: &str = "sources";

#[cfg(test)]
mod tests;
