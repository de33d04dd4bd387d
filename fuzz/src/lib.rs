//! Fuzz targets. Each gives its bytes to a parser, and gives the parser's result to the code that normally uses it.
//!
//! A target fails if the code panics, overflows an integer, hangs or uses too much memory.

pub mod capture;
mod code;
mod data;
pub mod trace_chunks;

pub type Target = fn(&[u8]);

const TARGETS: [(&str, Target); 10] = [
    ("records", data::records),
    ("trace", data::trace),
    ("capture", capture::capture),
    ("dh-comms", data::dh_comms),
    ("table", data::table),
    ("code-object", code::code_object),
    ("fatbin", code::fatbin),
    ("ir", code::ir),
    ("ptx", code::ptx),
    ("scope", code::scope),
];

pub fn target(name: &str) -> Option<Target> {
    TARGETS.iter().find(|(known, _)| *known == name).map(|&(_, target)| target)
}
