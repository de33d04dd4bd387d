//! AMD's message format, as kernels built with its plugins write it.
//!
//! A [`Decoder`] turns the bytes of a sub-buffer into batches. Messages name their own place in the source, so the
//! decoders of one kernel share the [`Sites`] that they learn. [`read_file`] feeds a saved stream to a sink.

mod decoder;
mod file;
mod message;
mod sites;

pub use decoder::Decoder;
pub use file::{FileError, FileOptions, FileReport, read_file};
pub use message::{Damage, MAX_MESSAGE_BYTES, MAX_SITES};
pub use sites::{Sites, file_hash};

#[cfg(test)]
mod tests;
