//! Adds the probe's functions to a module. They are LLVM IR that every supported release reads.
//!
//! A probe is a call, and never code in line, so that a clone keeps the basic blocks of its original. The back end
//! fuses a multiply and an add only within a block, so splitting one would change results.

use std::sync::LazyLock;

use omniprobe_transport::Descriptor;
use rustc_hash::FxHashSet;

use super::AmdDescriptor;
use super::attributes::Attributes;
use super::dialect::Dialect;
use super::processor::{Processor, Processors};
use crate::device::{self, offsets};
use crate::ir::Module;
use crate::ir::syntax::{Tokens, name, offset, statements};

/// How many clean executions of a site are sent and not counted, and how many wasteful ones.
const EXAMPLES: usize = 32;
/// How many more are sent by an LDS site in the first workgroup.
const WORKGROUP_EXAMPLES: usize = 1024;
/// The longest that a wave sleeps between two looks at a full ring, in naps of 2,048 cycles: about 16 microseconds.
const MOST_NAPS: usize = 16;

/// What the probe does not need from its caller.
const UNUSED_INPUTS: [&str; 12] = [
    "agpr",
    "completion-action",
    "default-queue",
    "dispatch-id",
    "dispatch-ptr",
    "flat-scratch-init",
    "heap-ptr",
    "hostcall-ptr",
    "implicitarg-ptr",
    "lds-kernel-id",
    "multigrid-sync-arg",
    "queue-ptr",
];

/// Each file, after the function whose call asks for it.
const FILES: [(&str, &str); 5] = [
    ("range", device::AMD_RANGE),
    ("block", device::AMD_BLOCK),
    ("access", device::AMD_ACCESS),
    ("count", device::AMD_COUNT),
    ("enter", device::AMD_COMMON),
];
const START_OF_NAME: &str = "@__omniprobe_";

/// `text`, with the functions of the probe for `processor` in place of the probe's plain names.
pub(super) fn renamed(text: &str, processor: &Processor) -> String {
    static NAMES: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
        let definitions = FILES.iter().flat_map(|(_, file)| file.lines()).filter(|line| line.starts_with("define"));
        definitions.filter_map(|line| Tokens(line).find(|token| token.starts_with(START_OF_NAME))).collect()
    });
    let (mut renamed, mut copied) = (String::new(), 0);
    for name in Tokens(if processor.suffix.is_empty() { "" } else { text }).filter(|token| NAMES.contains(token)) {
        let end = offset(text, name) + name.len();
        renamed.extend([&text[copied..end], processor.suffix]);
        copied = end;
    }
    renamed + &text[copied..]
}

/// The part of the probe that `clones` call, less what the module already has.
pub(super) fn definitions(
    clones: &str,
    module: &Module,
    dialect: &Dialect,
    processors: &Processors,
    attributes: &mut Attributes,
) -> String {
    let mut wanted = dialect.declarations();
    for processor in processors.all() {
        let mut files = String::new();
        for (function, file) in FILES {
            let is_called = |text: &str, suffix| text.contains(&format!("{START_OF_NAME}{function}{suffix}("));
            if file == device::AMD_COMMON || is_called(clones, processor.suffix) || is_called(&files, "") {
                files += file;
            }
        }
        wanted += &renamed(&filled(&files, dialect, processor, attributes), processor);
    }
    let mut seen = FxHashSet::default();
    let is_new = |statement: &&str| {
        let symbol = Tokens(statement).find(|token| token.starts_with('@')).map(name);
        symbol.is_some_and(|symbol| module.function(&symbol).is_none() && seen.insert(symbol))
    };
    statements(&wanted).into_iter().filter(is_new).flat_map(|statement| [statement, "\n"]).collect()
}

fn filled(template: &str, dialect: &Dialect, processor: &Processor, attributes: &mut Attributes) -> String {
    let processor = &processor.attributes;
    let unused: String = UNUSED_INPUTS.map(|input| format!(" \"amdgpu-no-{input}\"")).concat();
    // The kernel never touches the probe's memory. Saying so lets the back end treat the kernel's own accesses as it
    // does in the original. With no cost to its calls, the linker inlines a copy where it inlines the original.
    let probe = format!(
        "convergent noinline nomerge norecurse nounwind memory(inaccessiblemem: readwrite){unused} \
         \"amdgpu-agpr-alloc\"=\"0\" \"call-inline-cost\"=\"0\" {processor}"
    );
    let rings = offsets!(Descriptor: rings, cursors, abort, tickets, ring_bytes, ring_stride, ring_mask, tag);
    let counters = offsets!(Descriptor: counters, site_count, counter_copy_mask);
    let launch = offsets!(Descriptor: probes, grid, workgroup_size, filter.start, filter.end, filter.sample_every);
    let filter_start = std::mem::offset_of!(Descriptor, filter.start);
    let others = [
        ("filter_start_y", filter_start + 4),
        ("filter_start_z", filter_start + 8),
        ("most_naps", MOST_NAPS),
        ("examples", EXAMPLES),
        ("workgroup_examples", WORKGROUP_EXAMPLES),
        ("permutes_within_halves", dialect.permutes_within_halves.into()),
        ("has_short_counter", dialect.cycle_mask.is_some().into()),
    ];
    let numbers =
        [&rings[..], &counters, &launch, &offsets!(AmdDescriptor: tick_nanoseconds, sends_irregular), &others].concat();
    let probe = attributes.group(probe);
    let inline = attributes.group(format!("alwaysinline convergent nounwind {processor}"));
    let texts = [
        ("probe", &*probe),
        ("inline", &inline),
        ("wait", dialect.wait),
        ("real_time", dialect.real_time),
        ("place", &dialect.place),
    ];
    device::fill(template, &numbers, &texts)
}
