//! The number by which a daemon knows that a preload speaks its protocol.

/// A hash of the source files that define the messages and the shared memory.
///
/// It changes whenever they do, and nobody has to remember to raise it.
pub const PROTOCOL: u32 = hash(&DEFINITIONS);

pub(super) const DEFINITIONS: [&str; 18] = [
    include_str!("mod.rs"),
    include_str!("build.rs"),
    include_str!("choices.rs"),
    include_str!("socket.rs"),
    include_str!("../liveness.rs"),
    include_str!("../observation.rs"),
    include_str!("../ring/mod.rs"),
    include_str!("../shadow.rs"),
    include_str!("../sub_buffers.rs"),
    include_str!("../../events/src/coverage.rs"),
    include_str!("../../events/src/dispatch.rs"),
    include_str!("../../events/src/provenance.rs"),
    include_str!("../../events/src/record/mod.rs"),
    include_str!("../../events/src/resources.rs"),
    include_str!("../../events/src/selection.rs"),
    include_str!("../../events/src/sink.rs"),
    include_str!("../../events/src/site.rs"),
    include_str!("../../events/src/sources.rs"),
];

/// FNV-1a, which is short enough to write as a `const fn`.
pub(super) const fn hash(mut files: &[&str]) -> u32 {
    let mut hash: u32 = 0x811c_9dc5;
    while let [file, other_files @ ..] = files {
        let mut bytes = file.as_bytes();
        while let [byte, rest @ ..] = bytes {
            hash = (hash ^ *byte as u32).wrapping_mul(0x0100_0193);
            bytes = rest;
        }
        files = other_files;
    }
    hash
}
