//! The output formats.
//!
//! Each is a module with a `FORMAT` and a row in `registry`. It opens an [`Output`] for one analyzer, which takes rows
//! as they come, or a piece for each dispatch, or one report of the analyzer's summary at the end. No format knows any
//! analyzer, apart from the layouts that AMD's Omniprobe has fixed, which are in `amd`.

pub(crate) mod advice;
mod amd;
pub(crate) mod coverage;
pub(crate) mod grid;
mod html;
mod label;
mod launches;
mod origin;
mod output;
mod perfetto;
mod picture;
mod registry;
mod released;
mod run;
pub(crate) mod sarif;
pub(crate) mod table;
pub(crate) mod text;
pub(crate) mod times;
pub(crate) mod variants;

pub(crate) use self::label::{CLOSED, Label, hash_cell, probing_name};
pub(crate) use self::launches::{Launches, kernel_key};
pub(crate) use self::output::{Encoder, Output, Place, Shape};
pub use self::registry::OutputFormat;
pub use self::released::{Format, OpenError};
pub(crate) use self::run::{FindingKey, Run};
