//! A kernel as a cell of a table: a link to its section, and the line that launched it.

use std::collections::HashMap;

use maud::{Markup, html};
use omniprobe_analyzers::words::short_names;
use omniprobe_transport::{Kernel, Provenance};

use super::entry::Entry;
use super::markup::clipped;
use crate::format::launches::kernel_key;
use crate::format::origin;

const CODE_CHARS: usize = 90;

/// By a kernel's key: its short name, and the id of its section if it has one.
pub(super) struct Links(HashMap<u64, (String, Option<String>)>);

impl Links {
    /// `kernels` may include some that were only timed.
    pub fn new<'a>(entries: &[Entry], kernels: impl Iterator<Item = &'a Kernel>) -> Self {
        let kernels: Vec<_> = kernels.collect();
        let names = short_names(&Vec::from_iter(kernels.iter().map(|kernel| kernel.name.as_str())));
        let timed = kernels.into_iter().zip(names).map(|(kernel, name)| (kernel_key(kernel), (name, None)));
        // Of one kernel's sections in several processes, the first is kept.
        let shown = entries.iter().rev().map(|it| (kernel_key(it.kernel.kernel), (it.name.clone(), Some(it.id()))));
        Self(timed.chain(shown).collect())
    }

    pub fn to(&self, kernel: &Kernel) -> Markup {
        let Some((name, id)) = self.0.get(&kernel_key(kernel)) else { return html! {} };
        let name = name.trim_start_matches("void ");
        html! {
            @match id { Some(id) => a href={ "#" (id) } { (name) }, None => (name), }
            @if let Some(variant) = &kernel.variant { " " span.faint { (variant) } }
        }
    }
}

/// The user's line, its code, and the framework's operator.
pub(super) fn launcher(origin: &Provenance) -> Markup {
    let place = origin.forward.as_ref().or(origin.caller.as_ref());
    let code = place.and_then(|place| origin.sources.line(&place.file, place.line));
    html! {
        (origin::short_line(origin).unwrap_or_else(|| origin.ranges.join(" > ")))
        @if let Some(operator) = &origin.operator { " " span.faint { (operator) } }
        @if let Some(code) = code { br; code { (clipped(code.trim(), CODE_CHARS)) } }
    }
}
