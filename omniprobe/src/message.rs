//! Lines for the user, on stderr.

use std::fmt::Display;
use std::io::Write;

use omniprobe_transport::text::printable;

/// Prints one line in one write, so that it stays whole beside the program's output. A closed stderr is no error.
pub fn say(message: impl Display) {
    let line = format!("omniprobe: {}\n", printable(&message.to_string()));
    let _ = std::io::stderr().write_all(line.as_bytes());
}
