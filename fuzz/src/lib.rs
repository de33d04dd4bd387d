//! Fuzz targets. Each gives its bytes to a parser, and what that makes of them to the code that would use it.
//!
//! A finding is a panic, an overflow, a hang or a flood of memory.

mod code;
mod data;
pub mod trace_chunks;

pub type Target = fn(&[u8]);

const TARGETS: [(&str, Target); 9] = [
    ("records", data::records),
    ("trace", data::trace),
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
