//! What AMD's layouts share: outputs that read an analyzer's own types, and the keys that we add to their JSON.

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

fn typed<T: 'static>(render: fn(&Label, &T) -> String) -> RenderPiece {
    Box::new(move |label, table| render(label, table.downcast_ref().expect("a layout is opened for its own analyzer")))
}

/// Text for each dispatch or for the whole run, as the user has asked.
pub(super) fn text_output<T: 'static>(
    place: &Place,
    of_dispatch: fn(&Label, &T) -> String,
    of_run: fn(&Run, Style) -> String,
) -> Result<Output, SetupError> {
    if !place.per_dispatch {
        return text::report(place, of_run);
    }
    Ok(Output::Pieces { destination: place.open(Framing::default())?, render: typed(of_dispatch), is_text: true })
}

pub(super) fn json_output<T: 'static>(
    place: &Place,
    framing: Framing,
    of_dispatch: fn(&Label, &T) -> String,
) -> Result<Output, SetupError> {
    Ok(Output::Pieces { destination: place.open(framing)?, render: typed(of_dispatch), is_text: false })
}

/// One of AMD's lines of JSON, with further keys only where they say something.
pub(super) fn json_line(label: &Label, mut object: Value) -> String {
    if let Some(variant) = &label.kernel.variant {
        object["variant"] = variant.as_str().into();
    }
    if !label.gaps.is_empty() {
        object["coverage"] = label.coverage().into();
    }
    if label.later_process || label.dispatch.process.rank.is_some() {
        object["process"] = process(&label.dispatch.process);
    }
    format!("{object}\n")
}
