//! Writes the functions that patched instructions call.

use std::fmt::Write;

use omniprobe_codeobj::sass;

use super::{CACHED_SHIFT, Entry, IGNORED, KIND_SHIFT, PatchOrders, UNEXPECTED};
use crate::device::{self, offsets};
use crate::ptx::abi;
use crate::ptx::inline::Library;

/// A function that patched instructions call.
pub struct Callback {
    /// The values of `Sanitizer_InstructionId` that it serves.
    pub instructions: &'static [u32],
    kind: &'static str,
    /// The sizes and names of its parameters, after the orders and the instruction's address.
    parameters: &'static [(u32, &'static str)],
}

const ACCESS: &[(u32, &str)] = &[(64, "address"), (32, "width"), (32, "flags"), (64, "value")];

pub const CALLBACKS: [Callback; 4] = [
    Callback { instructions: &[3], kind: "global", parameters: ACCESS },
    // The block's own shared memory, and that of another block in its cluster.
    Callback { instructions: &[4, 17], kind: "shared", parameters: ACCESS },
    Callback { instructions: &[14], kind: "copy", parameters: &[(64, "address"), (32, "destination"), (32, "width")] },
    Callback {
        instructions: &[19],
        kind: "matrix",
        parameters: &[(32, "address"), (32, "width"), (32, "flags"), (32, "matrices"), (64, "value")],
    },
];

/// How to assemble the [`callbacks`]. At a higher level ptxas moves loads ahead, into registers that must be saved.
pub const PTXAS_FLAGS: [&str; 3] = ["--compile-as-tools-patch", "-O1", "--disable-warnings"];

const PREFETCH_FLAG: usize = 8;
/// The last version of PTX in which a vote need not wait for its lanes.
const VERSION: &str = "6.3";

impl Callback {
    pub fn name(&self) -> String {
        format!("{}{}", abi::PROBE_PREFIX, self.kind)
    }
}

/// The functions that the callbacks are made of.
pub(in crate::ptx) fn device_code(count: bool) -> String {
    let orders = format!("%op_orders+{}", std::mem::offset_of!(PatchOrders, orders));
    let prologue = abi::fill_in(device::NVIDIA_PROLOGUE, &[], &[("load_orders", "ld.global.nc"), ("orders", &orders)]);
    // A line that starts with a brace would end the function for `Library`.
    let prologue = prologue.replace('\n', "\n  ") + "and.b32 %a, %op_wave, 1; setp.eq.u32 %p, %a, 0; @%p ret;";
    let quickly = "  call (%a), op_patched_quickly, (%key, %wanted, %address, %width, %in_shared);
  setp.ne.u32 %p, %a, 0; @%p ret;";
    let fields = offsets!(PatchOrders: quotas_bytes, plane_bytes);
    let [quotas_bytes, plane_bytes] = fields.map(|(_, offset)| format!("[%op_orders+{offset}]"));
    let texts = [
        ("load", "ld.global.nc"),
        ("load_link", "ld.global.nc"),
        ("link", "%op_orders"),
        ("quotas_bytes", &quotas_bytes),
        ("plane_bytes", &plane_bytes),
        ("prologue", &prologue),
        // Sending is often of a sample, and the other workgroups should leave at once.
        ("opening", if count { quickly } else { &prologue }),
        ("probe", if count { "op_patched_count" } else { "op_patched_send" }),
    ];
    let numbers = [
        ("kind_shift", KIND_SHIFT as usize),
        ("cached_shift", CACHED_SHIFT as usize),
        ("entry_bytes", size_of::<Entry>()),
        ("ignored", IGNORED as usize),
        ("unexpected", UNEXPECTED as usize),
        ("prefetch_flag", PREFETCH_FLAG),
    ];
    let numbers = [&numbers[..], &offsets!(PatchOrders: orders, entries, sites, slot_mask, tallies, strays)].concat();
    let measuring = without_waiting(&[device::NVIDIA_MEASURE, device::NVIDIA_CACHED_COPY].concat());
    let sending = [device::NVIDIA_SEND, device::NVIDIA_DIRECT, device::NVIDIA_TALLY].concat();
    abi::fill_in(&[device::NVIDIA_PATCH, device::NVIDIA_PATCH_QUICK, &measuring, &sending].concat(), &numbers, &texts)
}

/// In a patch, ptxas makes five instructions of each vote or shuffle that waits for its lanes. Those of `code` need
/// not wait, since its lanes never part.
fn without_waiting(code: &str) -> String {
    let waits = |line: &str| line.contains("vote.sync") || line.contains("shfl.sync");
    let rewrite =
        |line: &str| if waits(line) { line.replace(".sync", "").replace(", %present;", ";") } else { line.into() };
    code.split_inclusive('\n').map(rewrite).collect()
}

/// The PTX of the [`CALLBACKS`]. They either `count` accesses or send each.
pub fn callbacks(count: bool) -> String {
    let code = device_code(count);
    let library = Library::new(&code);

    let mut module = format!(".version {VERSION}\n.target sm_{}\n.address_size 64\n", abi::OLDEST_ARCHITECTURE);
    let instruction_shift = sass::INSTRUCTION_BYTES.ilog2();
    for callback in &CALLBACKS {
        let parameters: String =
            callback.parameters.iter().map(|(bits, name)| format!(", .param .b{bits} {name}")).collect();
        let (name, body) = (callback.name(), library.expand(&format!("call op_patched_{}, ();", callback.kind), ""));
        let _ = writeln!(
            module,
            ".visible .func (.param .b32 status) {name}(.param .b64 orders, .param .b64 pc{parameters})
{{
.reg .b64 %op_orders, %op_pc;
.reg .b32 %op_low, %op_key;
.reg .pred %op_unprobed;
ld.param.u64 %op_orders, [orders];
ld.param.u64 %op_pc, [pc];
shr.u64 %op_pc, %op_pc, {instruction_shift};
cvt.u32.u64 %op_key, %op_pc;
cvt.u32.u64 %op_low, %op_orders;
setp.eq.u32 %op_unprobed, %op_low, 0;
@%op_unprobed bra OP_DONE;
{body}OP_DONE:
st.param.b32 [status], 0;
ret;
}}"
        );
    }
    module
}
