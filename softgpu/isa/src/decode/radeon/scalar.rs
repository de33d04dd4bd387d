//! The scalar instructions that gfx9 lacks: waits and hints, messages, and arithmetic on floats.

use crate::decode::scalar::{self as shared, destination};
use crate::decode::vector::{Field, build_onto};
use crate::instruction::Operation;
use crate::operand::{Encoding, Scalar};
use crate::scalar::{Control, RegisterField};
use crate::stop::Pause;
use crate::vector::{Part, VectorAlu};

/// Messages.
const INTERRUPT: u32 = 1;
const FREE_REGISTERS: u32 = 3;
const GET_REAL_TIME: u32 = 131;
/// The workgroup's barrier, as the operand of `s_barrier_signal` and as that of `s_barrier_wait`.
const SIGNALS_WORKGROUP: u32 = 193;
const WAITS_FOR_WORKGROUP: u32 = 0xffff;
/// The starts of the names of instructions that only concern speed, or the order in which others finish.
const HINTS: [&str; 7] =
    ["s_wait_", "s_waitcnt", "s_delay_alu", "s_clause", "s_set_inst_prefetch", "s_version", "s_ttracedata"];

pub(super) fn decode(encoding: &Encoding) -> Option<Operation> {
    let (immediate, low_byte) = (encoding.field(0, 16), encoding.field(0, 8));
    let set = |field| Control::SetRegister { field, value: Scalar::Constant(immediate.into()) };
    Some(Operation::Control(match encoding.name {
        // A wait for stores is all that orders them before later loads, which the host would let overtake them.
        "s_waitcnt_vscnt" | "s_wait_storecnt" | "s_wait_storecnt_dscnt" | "s_wait_idle" => {
            return Some(Operation::Fence);
        }
        name if HINTS.iter().any(|start| name.starts_with(start)) => return Some(Operation::Nothing),
        // A wave is counted when it waits. That is later than it signals, and so releases nobody too early.
        "s_barrier_signal" if low_byte == SIGNALS_WORKGROUP => return Some(Operation::Nothing),
        "s_barrier_wait" if immediate == WAITS_FOR_WORKGROUP => Control::Pause(Pause::Barrier),
        "s_sleep_var" => Control::Pause(Pause::Sleep),
        "s_sendmsg" => match low_byte {
            INTERRUPT => Control::Pause(Pause::Interrupt),
            FREE_REGISTERS => return Some(Operation::Nothing),
            _ => return None,
        },
        "s_sendmsg_rtn_b64" if low_byte == GET_REAL_TIME => Control::ReadClock(destination(encoding)),
        "s_sendmsg_rtn_b32" if low_byte == GET_REAL_TIME => {
            Control::GetRegister { field: RegisterField::LOW_CLOCK, destination: destination(encoding) }
        }
        "s_round_mode" => set(RegisterField::ROUNDING_MODE),
        "s_denorm_mode" => set(RegisterField::DENORMAL_MODE),
        name if name.contains("_f32") || name.contains("_f16") => {
            return decode_float(encoding).map(Operation::Uniform);
        }
        _ => return shared::decode(encoding.format, encoding),
    }))
}

/// Each of these does what the vector instruction of its name does.
fn decode_float(encoding: &Encoding) -> Option<VectorAlu> {
    let name = encoding.name.replacen("s_", "v_", 1).replace("_hi_", "_");
    let part = if encoding.name.contains("_hi_") { Part::half(true) } else { Part::WHOLE };
    let fields = [Field { part, ..Field::plain(encoding.field(0, 8)) }, Field::plain(encoding.field(8, 8))];
    let alu = build_onto(&fields, Field::plain(encoding.field(16, 7)), &encoding.renamed(&name))?;
    Some(VectorAlu { destination: destination(encoding).into(), ..alu })
}
