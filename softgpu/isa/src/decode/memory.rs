//! The operands of flat, global, scratch and buffer instructions.

use omniprobe_arch::Feature;
use omniprobe_decoder::{Access, AccessKind, Space};

use crate::instruction::Operation;
use crate::memory::VectorMemory;
use crate::memory::address::{Addressing, BufferAddressing, LdsSlots};
use crate::memory::atomic::{Atomic, Function};
use crate::memory::transfer::{RegisterHalf, Transfer};
use crate::memory::transpose::Transposition;
use crate::operand::{Encoding, LITERAL, Scalar, Type};
use crate::wave::FIRST_AGPR;

const NO_SCALAR_BASE: u32 = 0x7f;

/// The fields that say what is moved.
pub(super) struct Data {
    pub source: u16,
    pub destination: u16,
    pub returns: bool,
    /// A load into LDS adds this to its place there too.
    pub offset: u32,
}

/// The data register at `bit`, which gfx9's flag at `accumulator_bit` puts among the accumulation registers.
pub(super) fn data_register(encoding: &Encoding, bit: u32, accumulator_bit: u32) -> u16 {
    encoding.field(bit, 8) as u16 + FIRST_AGPR * u16::from(!encoding.is_radeon() && encoding.flag(accumulator_bit))
}

pub(super) fn is_signed(name: &str) -> bool {
    name.split('_').any(|word| matches!(word, "sbyte" | "sshort" | "i8" | "i16"))
}

pub(super) fn load(encoding: &Encoding, access: Access, destination: u16) -> Transfer {
    let (name, clears_other) = (encoding.name, encoding.architecture.has(Feature::SramEcc));
    let half = name.contains("_d16").then_some(RegisterHalf { high: name.contains("_d16_hi"), clears_other });
    Transfer::Load { destination, bytes: access.bytes as u8, signed: is_signed(name), half }
}

pub(super) fn store(name: &str, access: Access, source: u16) -> Transfer {
    Transfer::Store { source, bytes: access.bytes as u8, high_half: name.contains("_d16_hi") }
}

pub(super) fn decode_access(
    encoding: &Encoding,
    access: Access,
    addressing: Addressing,
    data: Data,
) -> Option<Operation> {
    let (name, Data { source, destination, returns, offset }) = (encoding.name, data);
    let transfer = match access.kind {
        AccessKind::Read if access.fills_lds => {
            let stride = match access.bytes {
                ..=4 => 4,
                12 | 16 if encoding.architecture.has(Feature::WideLoadsToLds) => 16,
                _ => return None,
            };
            let base_bits = encoding.architecture.lds_bytes.next_power_of_two().ilog2() as u8;
            let slots = LdsSlots { offset, stride, base_bits };
            Transfer::LoadToLds { bytes: access.bytes as u8, signed: is_signed(name), slots }
        }
        AccessKind::Read if name.contains("_tr_") => {
            let transposition =
                if access.bytes == 8 { Transposition::GlobalBytes } else { Transposition::GlobalHalves };
            Transfer::TransposingLoad { destination, bytes: access.bytes as u8, transposition }
        }
        AccessKind::Read => load(encoding, access, destination),
        AccessKind::Write => store(name, access, source),
        AccessKind::Atomic => {
            let atomic = Atomic::named(name, access.bytes)?;
            let compares = matches!(atomic.function, Function::CompareSwap | Function::CompareSwapFloat);
            let compared = source + u16::from(compares) * atomic.bytes() as u16 / 4;
            Transfer::Atomic { atomic, data: [source, compared], destination: returns.then_some(destination) }
        }
    };
    Some(Operation::VectorMemory(VectorMemory { addressing, transfer, second: None }))
}

pub(super) fn decode_flat(access: Access, encoding: &Encoding) -> Option<Operation> {
    let (register, offset) = (encoding.field(32, 8) as u16, encoding.signed_field(0, 13));
    let base = Some(encoding.field(48, 7)).filter(|&base| base != NO_SCALAR_BASE).map(|base| base as u8);
    let addressing = match access.space {
        Space::Flat => Addressing::Flat { register, offset: offset & 0xfff },
        Space::Scratch => {
            let is_architected = encoding.architecture.has(Feature::ArchitectedScratch);
            let has_register = if is_architected { encoding.flag(13) } else { base.is_none() };
            Addressing::Scratch { base, register: has_register.then_some(register), offset }
        }
        _ => Addressing::Global { base, register, offset },
    };
    let (source, destination) = (data_register(encoding, 40, 55), data_register(encoding, 56, 55));
    let data = Data { source, destination, returns: encoding.flag(16), offset: offset as u32 };
    decode_access(encoding, access, addressing, data)
}

pub(super) fn decode_mubuf(access: Option<Access>, encoding: &Encoding) -> Option<Operation> {
    // Those that have no access look after caches.
    let Some(access) = access else { return Some(Operation::Fence) };
    if encoding.name.contains("_format_") || encoding.name == "buffer_store_lds_dword" {
        return None;
    }
    let (first, indexed, offset) = (encoding.field(32, 8) as u16, encoding.flag(13), encoding.field(0, 12));
    let scalar_offset = Some(encoding.field(56, 8)).filter(|&code| code != LITERAL)?;
    let addressing = Addressing::Buffer(BufferAddressing {
        descriptor: encoding.field(48, 5) as u8 * 4,
        index: indexed.then_some(first),
        register: encoding.flag(12).then_some(first + u16::from(indexed)),
        scalar_offset: Scalar::decode(scalar_offset, Type::I32, encoding)?,
        offset,
        descriptor_names_check: false,
    });
    let register = data_register(encoding, 40, 55);
    let data = Data { source: register, destination: register, returns: encoding.flag(14), offset };
    decode_access(encoding, access, addressing, data)
}
