//! The operands of Radeon's scalar, flat, global, scratch and buffer accesses. RDNA4 has moved nearly every field.

use omniprobe_decoder::{Access, Space};

use crate::decode::memory::{Data, decode_access, is_signed};
use crate::instruction::Operation;
use crate::memory::ScalarMemory;
use crate::memory::address::{Addressing, BufferAddressing};
use crate::memory::scalar::Action;
use crate::operand::{Encoding, LITERAL, RADEON_NULL, Scalar, Type};

/// Where the fields of a flat, global or scratch access start.
struct FlatLayout {
    /// With its width.
    offset: (u32, u32),
    base: u32,
    address: u32,
    scratch_has_address: u32,
    source: u32,
    destination: u32,
    returns: u32,
}

/// Where the fields of a buffer access start. Those that are pairs give their width too.
struct BufferLayout {
    offset: (u32, u32),
    scalar_offset: (u32, u32),
    /// The descriptor's first register, without its two low bits.
    descriptor: u32,
    address: u32,
    has_offset: u32,
    has_index: u32,
    data: u32,
    returns: u32,
}

const GFX11_FLAT: FlatLayout = FlatLayout {
    offset: (0, 13),
    base: 48,
    address: 32,
    scratch_has_address: 55,
    source: 40,
    destination: 56,
    returns: 14,
};
const GFX12_FLAT: FlatLayout = FlatLayout {
    offset: (72, 24),
    base: 0,
    address: 64,
    scratch_has_address: 49,
    source: 55,
    destination: 32,
    returns: 52,
};
const GFX11_BUFFER: BufferLayout = BufferLayout {
    offset: (0, 12),
    scalar_offset: (56, 8),
    descriptor: 48,
    address: 32,
    has_offset: 54,
    has_index: 55,
    data: 40,
    returns: 14,
};
const GFX12_BUFFER: BufferLayout = BufferLayout {
    offset: (72, 24),
    scalar_offset: (0, 7),
    descriptor: 43,
    address: 64,
    has_offset: 62,
    has_index: 63,
    data: 32,
    returns: 52,
};

fn is_gfx12(encoding: &Encoding) -> bool {
    encoding.architecture.encoding == omniprobe_arch::Encoding::Gfx12
}

/// The scalar register at `bit`, unless that is the null register.
fn optional_register(encoding: &Encoding, bit: u32) -> Option<u8> {
    Some(encoding.field(bit, 7)).filter(|&code| code != RADEON_NULL).map(|code| encoding.scalar_register(code))
}

pub(super) fn decode_smem(access: Option<Access>, encoding: &Encoding) -> Option<Operation> {
    let Some(Access { bytes, .. }) = access else {
        return Some(if encoding.name.ends_with("_inv") { Operation::Fence } else { Operation::Nothing });
    };
    let narrow = Action::NarrowLoad { bytes: bytes as u8, signed: is_signed(encoding.name) };
    Some(Operation::ScalarMemory(ScalarMemory {
        base: encoding.field(0, 6) as u8 * 2,
        is_buffer: encoding.name.starts_with("s_buffer_"),
        offset: encoding.signed_field(32, if is_gfx12(encoding) { 24 } else { 21 }),
        offset_register: optional_register(encoding, 57),
        data: encoding.scalar_register(encoding.field(6, 7)),
        dwords: bytes.div_ceil(4) as u8,
        action: if bytes < 4 { narrow } else { Action::Load },
    }))
}

pub(super) fn decode_flat(access: Option<Access>, encoding: &Encoding) -> Option<Operation> {
    // Those that have no access look after caches.
    let Some(access) = access else { return Some(Operation::Fence) };
    let layout = if is_gfx12(encoding) { GFX12_FLAT } else { GFX11_FLAT };
    let (register, base) = (encoding.field(layout.address, 8) as u16, optional_register(encoding, layout.base));
    let offset = encoding.signed_field(layout.offset.0, layout.offset.1);
    let addressing = match access.space {
        _ if encoding.name.ends_with("_block") => return None,
        _ if encoding.name.contains("_addtid_") => Addressing::GlobalByLane { base: base?, offset },
        // On gfx11 a flat offset has no sign.
        Space::Flat => Addressing::Flat { register, offset: if is_gfx12(encoding) { offset } else { offset & 0xfff } },
        Space::Scratch => Addressing::Scratch {
            base,
            register: encoding.flag(layout.scratch_has_address).then_some(register),
            offset,
        },
        _ => Addressing::Global { base, register, offset },
    };
    let [source, destination] = [layout.source, layout.destination].map(|bit| encoding.field(bit, 8) as u16);
    let data = Data { source, destination, returns: encoding.flag(layout.returns), offset: offset as u32 };
    decode_access(encoding, access, addressing, data)
}

pub(super) fn decode_buffer(access: Option<Access>, encoding: &Encoding) -> Option<Operation> {
    let Some(access) = access else { return Some(Operation::Fence) };
    if encoding.name.contains("_format_") {
        return None;
    }
    let layout = if is_gfx12(encoding) { GFX12_BUFFER } else { GFX11_BUFFER };
    let [offset, scalar_offset] = [layout.offset, layout.scalar_offset].map(|(bit, count)| encoding.field(bit, count));
    let (first, indexed) = (encoding.field(layout.address, 8) as u16, encoding.flag(layout.has_index));
    let addressing = Addressing::Buffer(BufferAddressing {
        descriptor: encoding.field(layout.descriptor, 5) as u8 * 4,
        index: indexed.then_some(first),
        register: encoding.flag(layout.has_offset).then_some(first + u16::from(indexed)),
        scalar_offset: Scalar::decode(Some(scalar_offset).filter(|&code| code != LITERAL)?, Type::I32, encoding)?,
        offset,
        descriptor_names_check: true,
    });
    let register = encoding.field(layout.data, 8) as u16;
    let data = Data { source: register, destination: register, returns: encoding.flag(layout.returns), offset };
    decode_access(encoding, access, addressing, data)
}
