//! Colour, and how much of each list to show.

use std::fmt::Display;

use crate::destination::Destination;

/// Entries in each ranked list on the console.
const CONSOLE_TOP: usize = 10;
/// A run with more kernels than this gets a brief report on the console, with one finding for each of the worst.
const MANY_KERNELS: usize = 20;
/// A brief report fits one screen, together with the few notices that come while the program runs.
const BRIEF_LINES: usize = 54;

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
    pub is_console: bool,
    /// Whether the user has not said how much to show.
    may_be_brief: bool,
    /// The lines that are left of a brief report.
    pub lines: Option<usize>,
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
            is_console: destination.is_console(),
            may_be_brief: destination.is_console() && top.is_none(),
            lines: None,
        }
    }

    /// The style for a run with this many kernels.
    pub fn for_kernels(self, kernels: usize) -> Self {
        Self { lines: (self.may_be_brief && kernels > MANY_KERNELS).then_some(BRIEF_LINES), ..self }
    }

    /// Whether it may sum up what a file, or a list of a given length, would give one by one.
    pub fn is_for_the_eye(self) -> bool {
        self.may_be_brief
    }

    pub fn is_brief(self) -> bool {
        self.lines.is_some()
    }

    /// The style with the room that `text` leaves.
    pub fn after(self, text: &str) -> Self {
        Self { lines: self.lines.map(|lines| lines.saturating_sub(text.lines().count())), ..self }
    }

    /// The style in which a brief list has only its first entry.
    pub fn shortest(self) -> Self {
        Self { lines: self.lines.map(|_| 0), ..self }
    }

    /// How many of the places that launch a kernel to show.
    pub fn origins(self) -> usize {
        if self.is_console { 1 } else { 3 }
    }

    pub fn bold(self, text: impl Display) -> String {
        self.paint(Ink::Bold, text)
    }

    pub fn green(self, text: impl Display) -> String {
        self.paint(Ink::Green, text)
    }

    pub(super) fn paint(self, ink: Ink, text: impl Display) -> String {
        if self.colour { format!("\x1b[{}m{text}\x1b[0m", ink as u8) } else { text.to_string() }
    }
}
