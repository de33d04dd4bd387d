//! The JSON layouts that are more than flat rows.

pub(crate) mod blocks;
pub(crate) mod heatmap;
pub(crate) mod memory;
pub(crate) mod variants;

use omniprobe_transport::Process;
use serde_json::{Value, json};

use crate::label::Label;

fn process(process: &Process) -> Value {
    json!({ "host": process.host, "rank": process.rank, "pid": process.pid })
}

/// One of AMD's lines, with further keys only where they say something.
fn line(label: &Label, mut object: Value) -> String {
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
