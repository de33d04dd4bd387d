//! What memory an instruction touches, and the code that works out each lane's address.

mod intrinsics;

use omniprobe_transport::{AccessKind, SharedArray, Space};

use super::back_end::Target;
use super::buffer;
use super::code::{Code, ORDERS, value};
use super::origin::{Origin, Values, space};
use super::pieces::{self, Piece};
use crate::ir::syntax::{Items, list};
use crate::ir::{Instruction, Operand, address_space};

/// No probed value is wider.
const MAX_BYTES: u32 = 4096;

/// One call of the probe, for one machine instruction. The strings are 64-bit values.
#[derive(Clone, Debug)]
pub(super) struct Access {
    pub orders: String,
    pub address: String,
    /// To be added to the address.
    pub offset: i64,
    /// For a loop that moves this many bytes.
    pub length: Option<String>,
    pub space: Space,
    /// Whether an LDS instruction does it, and not a flat one.
    pub by_lds_instruction: bool,
    pub kind: AccessKind,
    pub bytes: u32,
    pub ir_bytes: u32,
    pub array: Option<SharedArray>,
}

/// The lanes of an instruction that reach one space.
#[derive(Clone)]
struct Reach {
    orders: String,
    address: String,
    space: Space,
    /// Whether LDS instructions do it, and not flat ones.
    by_lds_instruction: bool,
    array: Option<SharedArray>,
}

/// Reads one instruction. Its methods give `None` for what cannot be probed.
pub(super) struct Reader<'r, 'm, 'a> {
    values: &'r Values<'m, 'a>,
    target: Target,
    code: &'r mut Code,
    accesses: Vec<Access>,
    /// The address of the first access. An instruction that has lost its line gets the line of this address.
    pointer: Option<&'a str>,
}

impl<'r, 'm, 'a> Reader<'r, 'm, 'a> {
    /// Writes the address computations to `code`. Gives `None` if memory is touched in a way that cannot be probed.
    pub fn read(
        instruction: &Instruction<'a>,
        values: &'r Values<'m, 'a>,
        target: Target,
        code: &'r mut Code,
    ) -> Option<(Vec<Access>, Option<&'a str>)> {
        let mut reader = Self { values, target, code, accesses: Vec::new(), pointer: None };
        let align = || instruction.alignment().unwrap_or(4);
        match instruction.opcode {
            "load" => {
                let of_type = *list(instruction.operands).first()?;
                reader.value(instruction.operand(1)?, ORDERS, AccessKind::Read, of_type, align())?;
            }
            "store" => {
                let of_type = instruction.operand(0)?.of_type;
                reader.value(instruction.operand(1)?, ORDERS, AccessKind::Write, of_type, align())?;
            }
            "atomicrmw" | "cmpxchg" => {
                let mut items = Items(list(instruction.operands).first()?);
                items.take_if(|operation| operation != "ptr");
                let of_type = instruction.operand(1)?.of_type;
                reader.value(Operand::parse(items.0)?, ORDERS, AccessKind::ReadWrite, of_type, 16)?;
            }
            _ => {
                if let Some(call) = instruction.call().filter(|call| call.callee.starts_with("@llvm.")) {
                    reader.intrinsic(&call)?;
                }
            }
        }
        Some((reader.accesses, reader.pointer))
    }

    /// A load, store or atomic of one value.
    fn value(
        &mut self,
        pointer: Operand<'a>,
        orders: &str,
        kind: AccessKind,
        of_type: &'a str,
        align: u32,
    ) -> Option<()> {
        let reaches = self.reach(pointer, orders)?;
        self.typed(&reaches, kind, of_type, align)
    }

    fn typed(&mut self, reaches: &[Reach], kind: AccessKind, of_type: &'a str, align: u32) -> Option<()> {
        let types = &self.values.module.types;
        for reach in reaches {
            let bytes = types.bytes(of_type).filter(|&bytes| bytes <= MAX_BYTES)?;
            self.add(reach, kind, &types.leaves(of_type)?, align, bytes);
        }
        Some(())
    }

    fn add(&mut self, reach: &Reach, kind: AccessKind, parts: &[Piece], align: u32, ir_bytes: u32) {
        let cut = |&(start, bytes): &Piece| pieces::of_value(start, bytes, align, reach.by_lds_instruction);
        let mut pieces: Vec<Piece> = parts.iter().flat_map(cut).collect();
        // Where the parts of a copy overlap, the back end loads a piece once, but stores it twice.
        if kind == AccessKind::Read {
            pieces.sort_unstable();
            pieces.dedup();
        }
        for (offset, bytes) in pieces {
            let (Reach { orders, address, space, by_lds_instruction, array }, offset) = (reach.clone(), offset.into());
            self.accesses.push(Access {
                orders,
                address,
                offset,
                length: None,
                space,
                by_lds_instruction,
                kind,
                bytes,
                ir_bytes,
                array,
            });
        }
    }

    /// Where a pointer goes: nowhere if that is no access, and to two spaces if only its lanes can tell.
    fn reach(&mut self, pointer: Operand<'a>, orders: &str) -> Option<Vec<Reach>> {
        self.pointer.get_or_insert(pointer.value);
        let origin = self.values.origin(pointer.value, address_space(pointer.of_type)?);
        self.reach_from(pointer, origin, orders)
    }

    fn reach_from(&mut self, pointer: Operand, origin: Origin, orders: &str) -> Option<Vec<Reach>> {
        let code = &mut *self.code;
        if !(origin.global || origin.lds || origin.unknown) {
            return Some(Vec::new());
        }
        let in_space = address_space(pointer.of_type)?;
        let lds = |address, orders| {
            let by_lds_instruction = in_space == space::LDS;
            Reach { orders, address, space: Space::Lds, by_lds_instruction, array: origin.array.clone() }
        };
        Some(match in_space {
            space::GLOBAL | space::CONSTANT => vec![global((value!(code, "ptrtoint {pointer} to i64"), orders.into()))],
            space::LDS => vec![lds(value!(code, "ptrtoint {pointer} to i64"), orders.into())],
            space::BUFFER if orders == ORDERS => vec![global(buffer::fat_pointer(pointer, self.target.gpu, code))],
            space::FLAT => {
                let address = value!(code, "ptrtoint {pointer} to i64");
                let shared = value!(code, "call i1 @llvm.amdgcn.is.shared({pointer})");
                let mut reaches = Vec::new();
                if origin.global || origin.unknown {
                    let private = value!(code, "call i1 @llvm.amdgcn.is.private({pointer})");
                    let elsewhere = value!(code, "or i1 {shared}, {private}");
                    reaches.push(global((address.clone(), value!(code, "select i1 {elsewhere}, i64 0, i64 {orders}"))));
                }
                if origin.lds || origin.unknown {
                    reaches.push(lds(value!(code, "and i64 {address}, {}", u32::MAX), code.only_if(&shared, orders)));
                }
                reaches
            }
            _ => return None,
        })
    }
}

fn global((address, orders): (String, String)) -> Reach {
    Reach { orders, address, space: Space::Global, by_lds_instruction: false, array: None }
}
