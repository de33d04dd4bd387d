//! What AMD's layouts share: outputs that read an analyzer's own types, and the keys that we add to their JSON.

use std::io::{self, Write};

use omniprobe_analyzers::section::Sections;
use serde_json::Value;

use crate::destination::Framing;
use crate::error::SetupError;
use crate::format::label::Label;
use crate::format::output::{Output, Place, RenderPiece};
use crate::format::run::Run;
use crate::format::table::values::process;
use crate::format::text::{self, Style};

/// The summary of the analyzer whose layout is being written.
pub(super) fn summary<'a, S: Sections>(run: &Run<'a>) -> &'a S {
    run.summaries.iter().find_map(|summary| summary.downcast()).expect("a layout is opened for its own analyzer")
}

/// Writes a piece as it is made, since it may be large.
pub(super) type WritePiece<T> = fn(&Label, &T, &mut dyn Write) -> io::Result<()>;

fn typed<T: Default + 'static>(
    write: impl Fn(&Label, &T, &mut dyn Write) -> io::Result<()> + Send + Sync + 'static,
) -> RenderPiece {
    Box::new(move |label, table, out| match table {
        Some(table) => write(label, table.downcast_ref().expect("a layout is opened for its own analyzer"), out),
        None => write(label, &T::default(), out),
    })
}

/// Text for each dispatch or for the whole run, as the user has asked.
pub(super) fn text_output<T: Default + 'static>(
    place: &Place,
    of_dispatch: fn(&Label, &T) -> String,
    of_run: fn(&Run, Style) -> String,
) -> Result<Output, SetupError> {
    if !place.per_dispatch {
        return text::report(place, of_run);
    }
    let render = typed(move |label, table, out| out.write_all(of_dispatch(label, table).as_bytes()));
    Ok(Output::Pieces { destination: place.open(Framing::default())?, render, is_text: true })
}

pub(super) fn json_output<T: Default + 'static>(
    place: &Place,
    framing: Framing,
    of_dispatch: WritePiece<T>,
) -> Result<Output, SetupError> {
    Ok(Output::Pieces { destination: place.open(framing)?, render: typed(of_dispatch), is_text: false })
}

/// Adds our keys to one of AMD's lines of JSON, where they say something.
pub(super) fn labelled(label: &Label, mut object: Value) -> Value {
    if let Some(variant) = &label.kernel.variant {
        object["variant"] = variant.as_str().into();
    }
    if !label.omissions.is_empty() {
        object["coverage"] = label.coverage().into();
    }
    if label.later_process || label.dispatch.process.rank.is_some() {
        object["process"] = process(&label.dispatch.process);
    }
    if let Some(probing) = label.probing() {
        object["probing"] = probing.into();
    }
    object
}
