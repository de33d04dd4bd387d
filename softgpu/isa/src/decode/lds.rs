//! The operands of LDS instructions.

use omniprobe_arch::Feature;
use omniprobe_decoder::{Access, AccessKind};

use super::memory::{data_register, load, store};
use crate::cross_lane::{CrossLane, Partner};
use crate::instruction::Operation;
use crate::memory::VectorMemory;
use crate::memory::address::Addressing;
use crate::memory::atomic::Atomic;
use crate::memory::transfer::Transfer;
use crate::memory::transpose::Transposition;
use crate::operand::Encoding;
use crate::scalar::Control;

pub(super) fn decode_ds(access: Option<Access>, encoding: &Encoding) -> Option<Operation> {
    let (name, offset, address) = (encoding.name, encoding.field(0, 16), encoding.field(32, 8) as u16);
    let [first, second, destination] = [40, 48, 56].map(|bit| data_register(encoding, bit, 25));
    let Some(access) = access else {
        let exchange = |exchange| Some(Operation::CrossLane(exchange));
        let within_half = encoding.architecture.has(Feature::HalfWavePermutes);
        let partner = Partner { register: address, offset, within_half };
        return match name {
            // Each dispatch has its own barrier, which learns its size from those who arrive.
            "ds_gws_init" | "ds_nop" => Some(Operation::Nothing),
            "ds_gws_barrier" => Some(Operation::Control(Control::GridBarrier(data_register(encoding, 32, 25)))),
            "ds_swizzle_b32" => exchange(CrossLane::Swizzle { pattern: offset, source: address, destination }),
            "ds_permute_b32" => exchange(CrossLane::Push { partner, source: first, destination }),
            "ds_bpermute_b32" | "ds_bpermute_fi_b32" => {
                exchange(CrossLane::Pull { partner, source: first, destination, reads_inactive: name.contains("_fi_") })
            }
            _ => None,
        };
    };
    // The second transfer counts only for the paired forms.
    let second_destination = destination + access.bytes as u16 / 4;
    let transfers = match access.kind {
        _ if name.contains("_src2_") => return None,
        _ if let Some((_, bits)) = name.split_once("_tr_b") => {
            let transposition = Transposition::Lds { element_bits: bits.parse().ok()? };
            [Transfer::TransposingLoad { destination, bytes: access.bytes as u8, transposition }; 2]
        }
        AccessKind::Read => [destination, second_destination].map(|destination| load(encoding, access, destination)),
        AccessKind::Write => [first, second].map(|source| store(name, access, source)),
        AccessKind::Atomic => {
            let (atomic, returns) = (Atomic::named(name, access.bytes)?, name.contains("_rtn"));
            let transfer = |data, at| Transfer::Atomic { atomic, data, destination: returns.then_some(at) };
            // On gfx9 the value to compare with comes first.
            let data =
                if name.starts_with("ds_cmpst") && !encoding.is_radeon() { [second, first] } else { [first, second] };
            [transfer(data, destination), transfer([second; 2], second_destination)]
        }
    };
    let register = (!name.contains("addtid")).then_some(address);
    let (offset, second) = if access.paired {
        let unit = access.bytes * if name.contains("st64") { 64 } else { 1 };
        let offsets = [offset & 0xff, offset >> 8].map(|offset| offset * unit);
        (offsets[0], Some((offsets[1].wrapping_sub(offsets[0]), transfers[1])))
    } else {
        (offset, None)
    };
    let addressing = Addressing::Lds { register, offset };
    Some(Operation::VectorMemory(VectorMemory { addressing, transfer: transfers[0], second }))
}
