//! Signs that a text file is no longer what was written, though it could still be read.

use super::problem::Problem;

/// Whether a line starts with one of the marks that Git puts around the sides of a conflict.
pub(super) fn is_conflict_marker(line: &[u8]) -> bool {
    [b"<<<<<<<", b">>>>>>>"].iter().any(|marker| line.starts_with(*marker))
}

pub(super) fn conflict() -> Problem {
    Problem::Broken("it has the marker of a merge conflict; keep one side of the file, or write the table again".into())
}

/// Checks the lines in front of a table, since a conflict that starts there would hide the format or the header.
pub(super) fn check_for_conflict(start: &[u8]) -> Result<(), Problem> {
    match start.split(|&byte| byte == b'\n').position(is_conflict_marker) {
        Some(index) => Err(conflict().at(format_args!("line {}", index + 1))),
        None => Ok(()),
    }
}
