//! Adds the probe's functions to a module. They are LLVM IR that every supported release reads.
//!
//! A probe is a call, and never code in line, so that a clone keeps the basic blocks of its original. The back end
//! fuses a multiply and an add only within a block, so splitting one would change results.

use omniprobe_arch::{Architecture, Feature};
use omniprobe_transport::Descriptor;

use super::AmdDescriptor;
use super::attributes::Attributes;
use crate::device::{self, offsets};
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
    ("@__omniprobe_range(", device::AMD_RANGE),
    ("@__omniprobe_block(", device::AMD_BLOCK),
    ("@__omniprobe_access(", device::AMD_ACCESS),
    ("@__omniprobe_count(", device::AMD_COUNT),
    ("", device::AMD_COMMON),
];

/// The operand of `s_getreg` for `bits` bits from `start`.
fn hardware_register(id: usize, start: usize, bits: usize) -> usize {
    id | start << 6 | (bits - 1) << 11
}

/// The part of the probe that `clones` call, less what the module already has. `processor` holds target attributes.
pub(super) fn definitions(
    clones: &str,
    module: &Module,
    gpu: &Architecture,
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
    let (read_xcc, engine_bits) = match gpu.has(Feature::SeveralDies) {
        true => (format!("call i32 @llvm.amdgcn.s.getreg(i32 {})", hardware_register(xcc_id, 0, 4)), 2),
        false => ("add i32 0, 0".into(), 3),
    };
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
        // The shader array's bit follows the compute unit's four.
        ("unit_register", hardware_register(hardware_id, 8, 5)),
        ("engine_register", hardware_register(hardware_id, 13, engine_bits)),
    ];
    let numbers =
        [&rings[..], &counters, &launch, &offsets!(AmdDescriptor: tick_nanoseconds, sends_irregular), &others].concat();
    let probe = attributes.group(probe);
    let inline = attributes.group(format!("alwaysinline convergent nounwind {processor}"));
    let wanted = device::fill(&wanted, &numbers, &[("read_xcc", &read_xcc), ("probe", &probe), ("inline", &inline)]);

    let is_new = |statement: &&str| {
        Tokens(statement)
            .find(|token| token.starts_with('@'))
            .is_some_and(|token| module.function(&name(token)).is_none())
    };
    statements(&wanted).into_iter().filter(is_new).flat_map(|statement| [statement, "\n"]).collect()
}
