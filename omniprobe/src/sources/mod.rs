//! Finds the text of the source lines that a report shows.

mod callers;
mod map;
mod shelf;
mod worker;

pub use map::{Move, SourceMap};
pub use worker::SourceWorker;
