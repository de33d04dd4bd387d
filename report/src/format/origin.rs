//! Who launched a kernel, in words and as JSON.

use omniprobe_analyzers::words::count;
use omniprobe_transport::text::printable;
use omniprobe_transport::{Kernel, Location, Provenance};
use serde_json::{Value, json};

use super::launches::Launches;

const CODE_CHARS: usize = 80;

/// Lines on the `most` places whose launches of `kernel` waste most.
pub(super) fn lines(launches: &Launches, kernel: &Kernel, most: usize) -> Vec<String> {
    let origins = launches.of(kernel).map(|launches| launches.origins()).unwrap_or_default();
    let mut lines: Vec<_> = origins.iter().take(most).flat_map(|origin| describe(origin)).collect();
    if let Some(last) = lines.last_mut().filter(|_| origins.len() > most) {
        *last += &format!("; and from at least {}", count((origins.len() - most) as u64, "other place"));
    }
    lines
}

/// Such as ``launched at train.py:41 `logits = head(x)`; by aten::mm; in module head``, and the forward line if any.
pub(super) fn describe(origin: &Provenance) -> Vec<String> {
    let quote = |place: &Location| {
        let code = origin.sources.line(&place.file, place.line).unwrap_or_default().trim();
        let (line, code): (_, String) = (line_name(place), code.chars().take(CODE_CHARS).collect());
        if code.is_empty() { line } else { format!("{line} `{code}`") }
    };
    let parts = [
        origin.caller.as_ref().map(|caller| format!("at {}", quote(caller))),
        origin.operator.as_ref().map(|operator| format!("by {operator}")),
        origin.module.as_ref().map(|module| format!("in module {module}")),
        (!origin.ranges.is_empty()).then(|| format!("in range {}", origin.ranges.join(" > "))),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    let launched = (!parts.is_empty()).then(|| format!("launched {}", parts.join("; ")));
    let forward = origin.forward.as_ref().map(|forward| format!("in the backward pass of {}", quote(forward)));
    launched.into_iter().chain(forward).map(|line| printable(&line).into()).collect()
}

/// A host's code without line tables has only its functions' names.
fn line_name(place: &Location) -> String {
    match place.line {
        0 if place.file.is_empty() => place.function.clone(),
        0 => place.file.clone(),
        line => format!("{}:{line}", place.file),
    }
}

/// The user's line that a kernel belongs to, without its folder.
pub(super) fn short_line(origin: &Provenance) -> Option<String> {
    let line = line_name(origin.forward.as_ref().or(origin.caller.as_ref())?);
    let pass = if origin.forward.is_some() { " (backward)" } else { "" };
    Some(format!("{}{pass}", line.rsplit('/').next().unwrap_or_default()))
}

pub(super) fn json(origin: &Provenance) -> Value {
    let line = |place: &Location| {
        let code = origin.sources.line(&place.file, place.line).map(str::trim);
        json!({ "file": place.file, "line": place.line, "function": place.function, "code_context": code })
    };
    json!({
        "caller": origin.caller.as_ref().map(line),
        "forward": origin.forward.as_ref().map(line),
        "ranges": origin.ranges,
        "operator": origin.operator,
        "module": origin.module,
    })
}
