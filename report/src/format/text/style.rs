//! Colour, and how much of each list to show.

use std::fmt::Display;

use crate::destination::Destination;

/// Entries in each ranked list on the console.
const CONSOLE_TOP: usize = 10;

/// Adds a formatted line to a `String`.
macro_rules! say {
    ($out:expr, $($format:tt)*) => {{
        $out.push_str(&format!($($format)*));
        $out.push('\n');
    }};
}
pub(crate) use say;

#[derive(Clone, Copy)]
pub(crate) struct Style {
    /// Entries to show of each ranked list.
    pub top: usize,
    colour: bool,
}

/// The terminal's codes.
#[derive(Clone, Copy)]
pub(super) enum Ink {
    Bold = 1,
    Red = 31,
    Green = 32,
}

impl Style {
    pub fn new(destination: &Destination, top: Option<usize>) -> Self {
        let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || std::env::var_os("TERM").is_some_and(|terminal| terminal == "dumb");
        Self {
            top: top.unwrap_or(if destination.is_console() { CONSOLE_TOP } else { usize::MAX }),
            colour: destination.is_terminal() && !refused,
        }
    }

    pub(super) fn paint(self, ink: Ink, text: impl Display) -> String {
        if self.colour { format!("\x1b[{}m{text}\x1b[0m", ink as u8) } else { text.to_string() }
    }
}
