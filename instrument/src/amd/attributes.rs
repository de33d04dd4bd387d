//! The attributes of copied functions, without the promises that a probe would break.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::ir::Module;
use crate::ir::syntax::Items;

const BROKEN_PROMISES: [&str; 9] =
    ["memory", "readnone", "readonly", "writeonly", "argmemonly", "nosync", "willreturn", "speculatable", "nocallback"];

/// New attribute groups, numbered after the module's own.
pub(super) struct Attributes {
    next: u64,
    groups: FxHashMap<String, String>,
    /// The groups' definitions.
    pub text: String,
}

impl Attributes {
    pub fn after(module: &Module) -> Self {
        let last = module.attribute_groups.keys().filter_map(|group| group.get(1..)?.parse::<u32>().ok()).max();
        Self { next: last.map_or(0, |last| u64::from(last) + 1), groups: FxHashMap::default(), text: String::new() }
    }

    /// The group that holds `set`, such as `#12`.
    pub fn group(&mut self, set: String) -> String {
        let define = |set: &String| {
            let group = format!("#{}", self.next);
            self.next += 1;
            let _ = writeln!(self.text, "attributes {group} = {{ {set} }}");
            group
        };
        self.groups.entry(set).or_insert_with_key(define).clone()
    }

    /// What follows the parameters of a function, or the arguments of a call, once that is copied.
    pub fn for_copy(&mut self, suffix: &str, module: &Module) -> String {
        let mut items = Items(suffix);
        let (mut front, mut sets, mut back) = (String::new(), String::from("convergent"), String::new());
        while let Some(item) = items.next() {
            let mut part = item.to_owned();
            if item.starts_with('!') || matches!(item, "section" | "partition" | "align" | "gc" | "to") {
                part.extend(items.next().into_iter().flat_map(|value| [" ", value]));
            }
            if items.take_if(|next| next == "=").is_some() {
                part.extend(items.next().into_iter().flat_map(|value| ["=", value]));
            }
            part.extend(items.take_if(|next| next.starts_with(['(', '{'])));
            match item {
                "unnamed_addr" | "local_unnamed_addr" | "addrspace" => front = format!("{front} {part}"),
                "comdat" | "!dbg" => {}
                _ if item.starts_with("!kernel_arg_") => {}
                _ if item.starts_with('#') => keep(module.attribute_groups.get(item).unwrap_or(&""), &mut sets),
                _ if back.is_empty() && !item.starts_with(['!', '[']) && !part.contains(' ')
                    || item.starts_with('"')
                    || item == "memory" =>
                {
                    keep(&part, &mut sets);
                }
                _ => back = format!("{back} {part}"),
            }
        }
        format!("{front} {}{back}", self.group(sets))
    }
}

fn keep(set: &str, kept: &mut String) {
    let mut items = Items(set);
    while let Some(item) = items.next() {
        if items.take_if(|next| next == "=").is_some() {
            items.next();
        }
        items.take_if(|next| next.starts_with('('));
        let probe_reads_it = item.starts_with("\"amdgpu-no-workgroup-id-")
            || item.starts_with("\"amdgpu-no-workitem-id-")
            || item.starts_with("\"amdgpu-no-cluster-id-");
        if !probe_reads_it && item != "convergent" && !BROKEN_PROMISES.contains(&item) {
            kept.extend([" ", items.since(set, item)]);
        }
    }
}
