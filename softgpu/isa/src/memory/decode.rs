//! The FLAT and MUBUF encodings, which share their opcode numbers.

use super::VectorMemory;
use super::address::{Addressing, BufferAddressing};
use super::atomic::{Atomic, Function};
use super::transfer::Transfer;
use crate::Target;
use crate::instruction::{Decoded, Operation, mnemonic};
use crate::operand::{Encoding, LITERAL, Scalar, Type};
use crate::wave::FIRST_AGPR;

const NO_SCALAR_BASE: u32 = 0x7f;

/// Name, bytes and signedness, from opcode 0x10.
const LOADS: [(&str, u8, bool); 8] = [
    ("ubyte", 1, false),
    ("sbyte", 1, true),
    ("ushort", 2, false),
    ("sshort", 2, true),
    ("dword", 4, false),
    ("dwordx2", 8, false),
    ("dwordx3", 12, false),
    ("dwordx4", 16, false),
];
/// From opcode 0x18.
const STORES: [(&str, u8); 8] = [
    ("byte", 1),
    ("byte_d16_hi", 1),
    ("short", 2),
    ("short_d16_hi", 2),
    ("dword", 4),
    ("dwordx2", 8),
    ("dwordx3", 12),
    ("dwordx4", 16),
];
/// From opcode 0x20, each for the low half and then the high.
const HALF_LOADS: [(&str, u8, bool); 3] = [("ubyte_d16", 1, false), ("sbyte_d16", 1, true), ("short_d16", 2, false)];

/// The fields that say what is moved.
struct Data {
    source: u16,
    destination: u16,
    returns: bool,
    /// The offset in LDS, for a load that goes there.
    to_lds: Option<u32>,
}

/// The data register at `bit`, which the flag at `accumulator_bit` puts among the accumulation registers.
pub(super) fn data_register(encoding: &Encoding, bit: u32, accumulator_bit: u32) -> u16 {
    encoding.field(bit, 8) as u16 + FIRST_AGPR * u16::from(encoding.flag(accumulator_bit))
}

fn decode_access(prefix: &str, code: u32, addressing: Addressing, data: Data) -> Decoded {
    let Data { source, destination, returns, to_lds } = data;
    let (name, transfer) = match (code, to_lds) {
        (0x10..=0x14 | 0x26..=0x2a, Some(offset)) => {
            let (stem, first) = if code < 0x26 { ("_load_", 0x10) } else { ("_load_lds_", 0x26) };
            let (name, bytes, signed) = LOADS[code as usize - first];
            ([stem, name, ""], Transfer::LoadToLds { bytes, signed, offset })
        }
        (_, Some(_)) => return None,
        (0x10..=0x17, _) => {
            let (name, bytes, signed) = LOADS[code as usize - 0x10];
            (["_load_", name, ""], Transfer::Load { destination, bytes, signed, half: None })
        }
        (0x18..=0x1f, _) => {
            let (name, bytes) = STORES[code as usize - 0x18];
            (["_store_", name, ""], Transfer::Store { source, bytes, high_half: name.ends_with("_hi") })
        }
        (0x20..=0x25, _) => {
            let ((name, bytes, signed), high) = (HALF_LOADS[(code as usize - 0x20) / 2], code % 2 == 1);
            (
                ["_load_", name, if high { "_hi" } else { "" }],
                Transfer::Load { destination, bytes, signed, half: Some(high) },
            )
        }
        (0x40.., _) if prefix != "scratch" => {
            let (name, suffix, atomic) = Atomic::find(code - 0x40)?;
            let compared = source + u16::from(atomic.function == Function::CompareSwap) * atomic.bytes() as u16 / 4;
            let destination = returns.then_some(destination);
            (["_atomic_", name, suffix], Transfer::Atomic { atomic, data: [source, compared], destination })
        }
        _ => return None,
    };
    let access = VectorMemory { addressing, transfer, second: None };
    Some((mnemonic(&[prefix, name[0], name[1], name[2]]), Operation::VectorMemory(access)))
}

pub(crate) fn decode_flat(encoding: &Encoding) -> Decoded {
    let (code, register, offset) = (encoding.field(18, 7), encoding.field(32, 8) as u16, encoding.signed_field(0, 13));
    let base = Some(encoding.field(48, 7)).filter(|&base| base != NO_SCALAR_BASE).map(|base| base as u8);
    let is_gfx942 = encoding.target == Target::Gfx942;
    let (prefix, addressing) = match encoding.field(14, 2) {
        _ if code == 0x52 && !is_gfx942 => return None,
        0 if matches!(code, 0x4d | 0x4e) && !is_gfx942 => return None,
        0 => ("flat", Addressing::Flat { register, offset: offset & 0xfff }),
        1 => {
            let has_register = if is_gfx942 { encoding.flag(13) } else { base.is_none() };
            ("scratch", Addressing::Scratch { base, register: has_register.then_some(register), offset })
        }
        2 => ("global", Addressing::Global { base, register, offset }),
        _ => return None,
    };
    let to_lds =
        prefix != "flat" && if is_gfx942 { (0x26..=0x2a).contains(&code) } else { encoding.flag(13) && code < 0x26 };
    let (source, destination) = (data_register(encoding, 40, 55), data_register(encoding, 56, 55));
    let data = Data { source, destination, returns: encoding.flag(16), to_lds: to_lds.then_some(offset as u32) };
    decode_access(prefix, code, addressing, data)
}

pub(crate) fn decode_mubuf(encoding: &Encoding) -> Decoded {
    let fence = |name| Some((name, Operation::Fence));
    let code = match (encoding.field(18, 7), encoding.target) {
        (0x28, _) => return fence("buffer_wbl2"),
        (0x29, Target::Gfx90a) => return fence("buffer_invl2"),
        (0x29, Target::Gfx942) => return fence("buffer_inv"),
        (0x3e, Target::Gfx90a) => return fence("buffer_wbinvl1"),
        (0x3f, Target::Gfx90a) => return fence("buffer_wbinvl1_vol"),
        (0x26..=0x2a | 0x52, _) => return None,
        (code, _) => code,
    };
    let (first, indexed, offset) = (encoding.field(32, 8) as u16, encoding.flag(13), encoding.field(0, 12));
    let scalar_offset = Some(encoding.field(56, 8)).filter(|&code| code != LITERAL)?;
    let addressing = Addressing::Buffer(BufferAddressing {
        descriptor: encoding.field(48, 5) as u8 * 4,
        index: indexed.then_some(first),
        register: encoding.flag(12).then_some(first + u16::from(indexed)),
        scalar_offset: Scalar::decode(scalar_offset, Type::I32, encoding)?,
        offset,
    });
    let (register, to_lds) = (data_register(encoding, 40, 55), encoding.flag(16).then_some(offset));
    let data = Data { source: register, destination: register, returns: encoding.flag(14), to_lds };
    decode_access("buffer", code, addressing, data)
}
