//! The output flags of the commands that read stored results and write one file.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use omniprobe_report::{Format, Single, WriteError};

use super::output::is_console;
use crate::message::say;

#[derive(clap::Args)]
pub struct SingleArgs {
    /// One of the formats below [default: by the ending of -l, or else text]
    #[arg(short = 't', long, value_name = "FORMAT")]
    log_format: Option<Format>,

    /// The file to write [default: console]
    #[arg(short, long, value_name = "FILE", short_alias = 'o', alias = "output")]
    log_location: Option<PathBuf>,
}

impl SingleArgs {
    pub fn open(&self, formats: &[Format], inputs: &[PathBuf]) -> anyhow::Result<Single> {
        let file = self.log_location.as_deref().filter(|path| !is_console(path));
        file.map_or(Ok(()), |file| check_not_an_input(file, inputs))?;
        Ok(Single::open(self.log_format, file, formats)?)
    }
}

/// An output would replace an input, or, in an input's folder, be counted with it the next time.
fn check_not_an_input(output: &Path, inputs: &[PathBuf]) -> anyhow::Result<()> {
    let existing =
        std::path::absolute(output)?.ancestors().find_map(|path| path.canonicalize().ok()).unwrap_or_default();
    for input in inputs {
        let is_within = input.canonicalize().is_ok_and(|input| existing.starts_with(input));
        ensure!(!is_within, "the output would become part of the input {}; give -l another path", input.display());
    }
    Ok(())
}

/// Tells the user what became of an output, and whether it was written.
pub fn conclude(written: Result<Option<String>, WriteError>) -> bool {
    written.map(|message| message.map(say)).map_err(say).is_ok()
}
