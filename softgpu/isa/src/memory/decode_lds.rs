//! The DS encoding.

use super::VectorMemory;
use super::address::Addressing;
use super::atomic::{Atomic, Function};
use super::decode::data_register;
use super::transfer::Transfer;
use crate::Target;
use crate::cross_lane::CrossLane;
use crate::instruction::{Decoded, Operation, mnemonic};
use crate::operand::Encoding;
use crate::scalar::Control;

/// Opcode, name, bytes, signedness, and the half that is filled.
const READS: &[(u32, &str, u8, bool, Option<bool>)] = &[
    (0x36, "ds_read_b32", 4, false, None),
    (0x37, "ds_read2_b32", 4, false, None),
    (0x38, "ds_read2st64_b32", 4, false, None),
    (0x39, "ds_read_i8", 1, true, None),
    (0x3a, "ds_read_u8", 1, false, None),
    (0x3b, "ds_read_i16", 2, true, None),
    (0x3c, "ds_read_u16", 2, false, None),
    (0x56, "ds_read_u8_d16", 1, false, Some(false)),
    (0x57, "ds_read_u8_d16_hi", 1, false, Some(true)),
    (0x58, "ds_read_i8_d16", 1, true, Some(false)),
    (0x59, "ds_read_i8_d16_hi", 1, true, Some(true)),
    (0x5a, "ds_read_u16_d16", 2, false, Some(false)),
    (0x5b, "ds_read_u16_d16_hi", 2, false, Some(true)),
    (0x76, "ds_read_b64", 8, false, None),
    (0x77, "ds_read2_b64", 8, false, None),
    (0x78, "ds_read2st64_b64", 8, false, None),
    (0xb6, "ds_read_addtid_b32", 4, false, None),
    (0xfe, "ds_read_b96", 12, false, None),
    (0xff, "ds_read_b128", 16, false, None),
];

const WRITES: &[(u32, &str, u8)] = &[
    (0x0d, "ds_write_b32", 4),
    (0x0e, "ds_write2_b32", 4),
    (0x0f, "ds_write2st64_b32", 4),
    (0x1d, "ds_write_addtid_b32", 4),
    (0x1e, "ds_write_b8", 1),
    (0x1f, "ds_write_b16", 2),
    (0x4d, "ds_write_b64", 8),
    (0x4e, "ds_write2_b64", 8),
    (0x4f, "ds_write2st64_b64", 8),
    (0x54, "ds_write_b8_d16_hi", 1),
    (0x55, "ds_write_b16_d16_hi", 2),
    (0xde, "ds_write_b96", 12),
    (0xdf, "ds_write_b128", 16),
];

/// From opcode 0, with 0x20 added for the forms that return and 0x40 for 64 bits. The letter is the type's.
const ATOMICS: [(&str, &str, Function); 20] = [
    ("add", "_u", Function::Add),
    ("sub", "_u", Function::Subtract),
    ("rsub", "_u", Function::SubtractFrom),
    ("inc", "_u", Function::Increment),
    ("dec", "_u", Function::Decrement),
    ("min", "_i", Function::SignedMin),
    ("max", "_i", Function::SignedMax),
    ("min", "_u", Function::UnsignedMin),
    ("max", "_u", Function::UnsignedMax),
    ("and", "_b", Function::And),
    ("or", "_b", Function::Or),
    ("xor", "_b", Function::Xor),
    ("mskor", "_b", Function::MaskOr),
    ("wrxchg", "_b", Function::Swap),
    ("wrxchg2", "_b", Function::Swap),
    ("wrxchg2st64", "_b", Function::Swap),
    ("cmpst", "_b", Function::CompareSwap),
    ("cmpst", "_f", Function::CompareSwapFloat),
    ("min", "_f", Function::MinFloat),
    ("max", "_f", Function::MaxFloat),
];

fn find_atomic(code: u32) -> Option<(&'static str, Atomic)> {
    let (name, function, wide) = match code {
        0x15 => ("ds_add_f32", Function::AddFloat, false),
        0x17 => ("ds_pk_add_f16", Function::AddHalves, false),
        0x18 => ("ds_pk_add_bf16", Function::AddBfloats, false),
        0x34 => ("ds_wrap_rtn_b32", Function::Wrap, false),
        0x35 => ("ds_add_rtn_f32", Function::AddFloat, false),
        0x5c => ("ds_add_f64", Function::AddFloat, true),
        0x7c => ("ds_add_rtn_f64", Function::AddFloat, true),
        0xb7 => ("ds_pk_add_rtn_f16", Function::AddHalves, false),
        0xb8 => ("ds_pk_add_rtn_bf16", Function::AddBfloats, false),
        0x80.. => return None,
        _ => {
            let (&(stem, kind, function), wide) = (ATOMICS.get(code as usize % 0x20)?, code & 0x40 != 0);
            let returns = if code & 0x20 != 0 { "_rtn" } else { "" };
            (mnemonic(&["ds_", stem, returns, kind, if wide { "64" } else { "32" }]), function, wide)
        }
    };
    Some((name, Atomic { function, wide }))
}

pub(crate) fn decode_ds(encoding: &Encoding) -> Decoded {
    let (code, offset, address) = (encoding.field(17, 8), encoding.field(0, 16), encoding.field(32, 8) as u16);
    let [first, second, destination] = [40, 48, 56].map(|bit| data_register(encoding, bit, 25));
    let exchange = |name, exchange| Some((name, Operation::CrossLane(exchange)));
    match code {
        // Each dispatch has its own barrier, which learns its size from those who arrive.
        0x99 if encoding.flag(16) => return Some(("ds_gws_init", Operation::Nothing)),
        0x9d if encoding.flag(16) => {
            return Some(("ds_gws_barrier", Operation::Control(Control::GridBarrier(data_register(encoding, 32, 25)))));
        }
        // The global data share.
        _ if encoding.flag(16) => return None,
        0x17 | 0x18 | 0xb7 | 0xb8 if encoding.target == Target::Gfx90a => return None,
        0x14 => return Some(("ds_nop", Operation::Nothing)),
        0x3d => {
            return exchange("ds_swizzle_b32", CrossLane::Swizzle { pattern: offset, source: address, destination });
        }
        0x3e => {
            return exchange("ds_permute_b32", CrossLane::Push { index: address, offset, source: first, destination });
        }
        0x3f => {
            return exchange("ds_bpermute_b32", CrossLane::Pull { index: address, offset, source: first, destination });
        }
        _ => {}
    }
    // The second transfer counts only for the paired forms.
    let (name, transfers) = if let Some(&(_, name, bytes, signed, half)) = READS.iter().find(|row| row.0 == code) {
        let destinations = [destination, destination + u16::from(bytes / 4)];
        (name, destinations.map(|destination| Transfer::Load { destination, bytes, signed, half }))
    } else if let Some(&(_, name, bytes)) = WRITES.iter().find(|row| row.0 == code) {
        (name, [first, second].map(|source| Transfer::Store { source, bytes, high_half: name.ends_with("_hi") }))
    } else {
        let (name, atomic) = find_atomic(code)?;
        let transfer = |data, at| Transfer::Atomic { atomic, data, destination: name.contains("_rtn").then_some(at) };
        // Here the value to compare with comes first.
        let data = if name.starts_with("ds_cmpst") { [second, first] } else { [first, second] };
        (name, [transfer(data, destination), transfer([second; 2], destination + atomic.bytes() as u16 / 4)])
    };
    let register = (!name.contains("addtid")).then_some(address);
    let (offset, second) = if name.contains("2_") || name.contains("2st64") {
        let unit = transfers[0].bytes() * if name.contains("2st64") { 64 } else { 1 };
        let offsets = [offset & 0xff, offset >> 8].map(|offset| offset * unit);
        (offsets[0], Some((offsets[1].wrapping_sub(offsets[0]), transfers[1])))
    } else {
        (offset, None)
    };
    let access = VectorMemory { addressing: Addressing::Lds { register, offset }, transfer: transfers[0], second };
    Some((name, Operation::VectorMemory(access)))
}
