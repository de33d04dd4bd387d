//! A status line for long work, shown only on a terminal.

use std::fmt::Display;
use std::io::IsTerminal;

use crate::message;

const ERASE_LINE: &str = "\x1b[K";

/// Erases itself when dropped.
#[derive(Default)]
pub struct Progress {
    shown: bool,
}

impl Progress {
    /// Leaves the cursor at the start of the line, so that other output overwrites it.
    pub fn show(&mut self, status: impl Display) {
        if std::io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb") {
            message::write(format!("{ERASE_LINE}omniprobe: {status}\r"));
            self.shown = true;
        }
    }

    pub fn hide(&mut self) {
        if std::mem::take(&mut self.shown) {
            message::write(ERASE_LINE.into());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.hide();
    }
}
