//! The SOP and SMEM encodings.

use omniprobe_decoder::{Access, AccessKind, Format, Space};

use crate::instruction::Operation;
use crate::memory::ScalarMemory;
use crate::memory::atomic::Atomic;
use crate::memory::scalar::Action;
use crate::operand::{Encoding, Indexing, Scalar, Type};
use crate::scalar::{Control, Destination, RegisterField, ScalarAlu, table};
use crate::stop::Pause;
use crate::wave::EXEC;

const DEBUG_TRAP: u32 = 3;
const MESSAGE_INTERRUPT: u32 = 1;

pub(super) fn destination(encoding: &Encoding) -> u8 {
    encoding.scalar_register(encoding.field(16, 7))
}

pub(super) fn decode(format: Format, encoding: &Encoding) -> Option<Operation> {
    // A comparison with a constant works as that of two sources does.
    let name = encoding.name.replace("s_cmpk_", "s_cmp_");
    let tables = [table::SOP2, table::SOP1, table::SOPC, table::SOPK];
    let Some(opcode) = tables.into_iter().flatten().find(|opcode| opcode.name == name) else {
        return decode_control(encoding);
    };
    let register = destination(encoding);
    let source = |index: usize| Scalar::decode(encoding.field(8 * index as u32, 8), opcode.sources[index], encoding);
    let sources = match format {
        Format::Sop1 => [source(0)?, Scalar::Register(if name.contains("exec_") { EXEC } else { register })],
        Format::Sopk => {
            let constant =
                if name.ends_with("u32") { encoding.field(0, 16) } else { encoding.signed_field(0, 16) as u32 };
            [Scalar::Register(register), Scalar::Constant(constant.into())]
        }
        _ => [source(0)?, source(1)?],
    };
    let destination = match opcode.result {
        Type::None => Destination::None,
        kind if name.contains("exec_") => {
            Destination::Exec { register, saves_old: name.contains("saveexec"), wide: kind.is_wide() }
        }
        kind if kind.is_wide() => Destination::Pair(register),
        _ => Destination::Register(register),
    };
    Some(Operation::Scalar(ScalarAlu { function: opcode.function, sources, destination }))
}

fn decode_control(encoding: &Encoding) -> Option<Operation> {
    let (immediate, destination) = (encoding.field(0, 16), destination(encoding));
    let offset = 4 * encoding.signed_field(0, 16);
    let branch = |condition, expected| Control::Branch { condition, expected, offset };
    let source = |index: u32| Scalar::decode(encoding.field(8 * index, 8), Type::I32, encoding);
    let field = RegisterField::decode(encoding);
    Some(Operation::Control(match encoding.name {
        "s_nop" | "s_waitcnt" | "s_wakeup" | "s_setprio" | "s_icache_inv" | "s_incperflevel" | "s_decperflevel"
        | "s_ttracedata" => return Some(Operation::Nothing),
        // No debugger is attached, so a breakpoint does nothing and a branch for a debugger is not taken.
        "s_trap" if immediate == DEBUG_TRAP => return Some(Operation::Nothing),
        name if name.starts_with("s_cbranch_cdbg") => return Some(Operation::Nothing),
        "s_trap" => Control::Trap,
        "s_endpgm" => Control::Pause(Pause::End),
        "s_barrier" => Control::Pause(Pause::Barrier),
        "s_sleep" => Control::Pause(Pause::Sleep),
        "s_sendmsg" if immediate & 15 == MESSAGE_INTERRUPT => Control::Pause(Pause::Interrupt),
        "s_branch" => branch(Scalar::Constant(1), true),
        "s_cbranch_scc0" => branch(Scalar::Scc, false),
        "s_cbranch_scc1" => branch(Scalar::Scc, true),
        "s_cbranch_vccz" => branch(Scalar::VccIsZero, true),
        "s_cbranch_vccnz" => branch(Scalar::VccIsZero, false),
        "s_cbranch_execz" => branch(Scalar::ExecIsZero, true),
        "s_cbranch_execnz" => branch(Scalar::ExecIsZero, false),
        "s_call_b64" => Control::Call { offset, link: destination },
        "s_getpc_b64" => Control::GetPc(destination),
        "s_setpc_b64" => Control::Jump { target: source(0)?, link: None },
        "s_swappc_b64" => Control::Jump { target: source(0)?, link: Some(destination) },
        name if let Some(indexing) = Indexing::named(name) => {
            Control::MoveRelative { source: source(0)?, destination, indexing, wide: name.ends_with("64") }
        }
        "s_set_gpr_idx_on" => {
            Control::SetIndexing { index: Some(source(0)?), operands: Some(encoding.field(8, 4)), enable: Some(true) }
        }
        "s_set_gpr_idx_off" => Control::SetIndexing { index: None, operands: None, enable: Some(false) },
        "s_set_gpr_idx_idx" => Control::SetIndexing { index: Some(source(0)?), operands: None, enable: None },
        "s_set_gpr_idx_mode" => Control::SetIndexing { index: None, operands: Some(immediate), enable: None },
        "s_setvskip" => Control::SkipVector { bits: source(0)?, bit: source(1)? },
        "s_getreg_b32" => Control::GetRegister { field, destination },
        "s_setreg_b32" => Control::SetRegister { field, value: Scalar::Register(destination) },
        "s_setreg_imm32_b32" => Control::SetRegister { field, value: Scalar::Constant(encoding.field(32, 32).into()) },
        _ => return None,
    }))
}

pub(super) fn decode_smem(access: Option<Access>, encoding: &Encoding) -> Option<Operation> {
    let data = encoding.field(6, 7) as u8;
    let Some(access) = access else {
        return Some(match encoding.name {
            "s_memtime" | "s_memrealtime" => Operation::Control(Control::ReadClock(data)),
            // The others look after caches.
            _ => Operation::Fence,
        });
    };
    let action = match access.kind {
        _ if access.space == Space::Scratch => return None,
        AccessKind::Read => Action::Load,
        AccessKind::Write => Action::Store,
        AccessKind::Atomic => {
            Action::Atomic { atomic: Atomic::named(encoding.name, access.bytes)?, returns: encoding.flag(16) }
        }
    };
    let (is_buffer, dwords) = (encoding.name.starts_with("s_buffer_"), (access.bytes / 4) as u8);
    let (immediate, separate_register) = (encoding.flag(17), encoding.flag(14));
    let offset_register =
        (separate_register || !immediate).then(|| encoding.field(if separate_register { 57 } else { 32 }, 7) as u8);
    let offset = if immediate { encoding.signed_field(32, 21) } else { 0 };
    let base = encoding.field(0, 6) as u8 * 2;
    Some(Operation::ScalarMemory(ScalarMemory { base, is_buffer, offset, offset_register, data, dwords, action }))
}
