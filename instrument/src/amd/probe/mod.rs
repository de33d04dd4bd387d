//! The device's side: the probe's functions, as LLVM IR that every supported release reads.
//!
//! A probe is a call, and never code in line, so that a clone keeps the basic blocks of its original. The back end
//! fuses a multiply and an add only within a block, so splitting one would change results.

use std::mem::offset_of;

use omniprobe_transport::Descriptor;
use omniprobe_transport::record::{Kind, WAVE_WORDS};
use omniprobe_transport::ring::{CURSOR_STRIDE, Tickets};

use super::AmdDescriptor;
use super::attributes::Attributes;
use super::target::{Shape, Target};
use crate::ir::Module;
use crate::ir::syntax::{Tokens, name, statements};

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
    ("@__omniprobe_range(", include_str!("range.ll")),
    ("@__omniprobe_block(", include_str!("block.ll")),
    ("@__omniprobe_access(", include_str!("access.ll")),
    ("@__omniprobe_count(", include_str!("count.ll")),
    ("", include_str!("common.ll")),
];

/// The low 16 bits of a record's header.
pub(super) fn form(kind: Kind, body_words: usize) -> usize {
    (kind as usize) << 8 | (WAVE_WORDS + body_words)
}

/// The operand of `s_getreg` for `bits` bits from `start`.
fn hardware_register(id: usize, start: usize, bits: usize) -> usize {
    id | start << 6 | (bits - 1) << 11
}

/// The part of the probe that `clones` call, less what the module already has. `processor` holds target attributes.
pub(super) fn definitions(
    clones: &str,
    module: &Module,
    target: Target,
    processor: &str,
    attributes: &mut Attributes,
) -> String {
    let mut wanted = String::new();
    for (call, file) in FILES {
        if clones.contains(call) || wanted.contains(call) {
            wanted += file;
        }
    }

    let unused: String = UNUSED_INPUTS.map(|input| format!(" \"amdgpu-no-{input}\"")).concat();
    // The kernel never touches the probe's memory. Saying so lets the back end treat the kernel's own accesses as it
    // does in the original. With no cost to its calls, the linker inlines a copy where it inlines the original.
    let probe = format!(
        "convergent noinline nomerge norecurse nounwind memory(inaccessiblemem: readwrite){unused} \
         \"amdgpu-agpr-alloc\"=\"0\" \"call-inline-cost\"=\"0\" {processor}"
    );
    let (hardware_id, xcc_id) = (4, 20);
    let read_xcc = match target.has_xcc() {
        true => format!("call i32 @llvm.amdgcn.s.getreg(i32 {})", hardware_register(xcc_id, 0, 4)),
        false => "add i32 0, 0".into(),
    };
    let numbers = [
        ("rings", offset_of!(Descriptor, rings)),
        ("cursors", offset_of!(Descriptor, cursors)),
        ("abort", offset_of!(Descriptor, abort)),
        ("tickets", offset_of!(Descriptor, tickets)),
        ("counters", offset_of!(Descriptor, counters)),
        ("ring_bytes", offset_of!(Descriptor, ring_bytes)),
        ("ring_stride", offset_of!(Descriptor, ring_stride)),
        ("ring_mask", offset_of!(Descriptor, ring_mask)),
        ("tag", offset_of!(Descriptor, tag)),
        ("probes", offset_of!(Descriptor, probes)),
        ("site_count", offset_of!(Descriptor, site_count)),
        ("grid", offset_of!(Descriptor, grid)),
        ("workgroup_size", offset_of!(Descriptor, workgroup_size)),
        ("filter_start", offset_of!(Descriptor, filter.start)),
        ("filter_start_y", offset_of!(Descriptor, filter.start) + 4),
        ("filter_start_z", offset_of!(Descriptor, filter.start) + 8),
        ("filter_end", offset_of!(Descriptor, filter.end)),
        ("sample_every", offset_of!(Descriptor, filter.sample_every)),
        ("counter_copy_mask", offset_of!(Descriptor, counter_copy_mask)),
        ("tick_nanoseconds", offset_of!(AmdDescriptor, tick_nanoseconds)),
        ("most_naps", MOST_NAPS),
        ("ticket_stride", size_of::<Tickets>()),
        ("cursor_stride", CURSOR_STRIDE),
        ("strided_form", form(Kind::Strided, 2)),
        ("offsets_kind", (Kind::Offsets as usize) << 8),
        ("addresses_kind", (Kind::Addresses as usize) << 8),
        ("lds_bit", Shape::LDS as usize),
        ("atomic_bit", Shape::ATOMIC as usize),
        ("examples", EXAMPLES),
        ("workgroup_examples", WORKGROUP_EXAMPLES),
        // The shader array's bit follows the compute unit's four.
        ("unit_register", hardware_register(hardware_id, 8, 5)),
        ("engine_register", hardware_register(hardware_id, 13, if target.has_xcc() { 2 } else { 3 })),
    ];
    let others = [
        ("read_xcc", read_xcc),
        ("probe", attributes.group(probe)),
        ("inline", attributes.group(format!("alwaysinline convergent nounwind {processor}"))),
    ];
    for (key, value) in numbers.map(|(key, number)| (key, number.to_string())).into_iter().chain(others) {
        wanted = wanted.replace(&format!("{{{{{key}}}}}"), &value);
    }

    let is_new = |statement: &&str| {
        Tokens(statement)
            .find(|token| token.starts_with('@'))
            .is_some_and(|token| module.function(&name(token)).is_none())
    };
    statements(&wanted).into_iter().filter(is_new).flat_map(|statement| [statement, "\n"]).collect()
}
