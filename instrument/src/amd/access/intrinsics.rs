//! Intrinsics that touch memory: copies, masked accesses, buffers, loads into LDS and atomics.

use omniprobe_transport::AccessKind::{self, Read, ReadWrite, Write};
use omniprobe_transport::Space;

use super::{Access, Reach, Reader, global};
use crate::amd::buffer::BufferAddress;
use crate::amd::code::{ORDERS, value};
use crate::amd::origin::space;
use crate::amd::pieces;
use crate::ir::syntax::{inside, list};
use crate::ir::{Call, Operand, address_space, sequence};

/// The back end makes a loop of a longer copy.
const LONGEST_UNROLLED_COPY: i64 = 1024;
const MAX_ELEMENTS: u32 = 256;

/// Intrinsics that take a pointer and leave its memory alone, by the start of their names.
const HARMLESS: [&str; 22] = [
    "amdgcn.addrspacecast.",
    "amdgcn.is.",
    "amdgcn.make.buffer.rsrc",
    "amdgcn.mov.dpp",
    "amdgcn.permlane",
    "amdgcn.readfirstlane",
    "amdgcn.readlane",
    "amdgcn.update.dpp",
    "amdgcn.writelane",
    "annotation.",
    "expect.",
    "fake.use",
    "invariant.",
    "is.constant.",
    "launder.",
    "lifetime.",
    "objectsize.",
    "ptr.annotation",
    "ptrmask.",
    "strip.",
    "va_",
    "var.annotation",
];

impl<'a> Reader<'_, '_, 'a> {
    pub(super) fn intrinsic(&mut self, call: &Call<'a>) -> Option<()> {
        let name = call.callee.strip_prefix("@llvm.")?;
        let words: Vec<&str> = name.split('.').collect();
        let result = || call.result_type();
        let arguments = || call.arguments();
        match words[..] {
            ["memcpy" | "memmove", ..] => self.copy(&arguments()?, true),
            ["memset", ..] => self.copy(&arguments()?, false),
            ["masked", "load" | "gather", ..] => match arguments()?[..] {
                [pointer, ref align @ .., mask, _] => self.masked(pointer, align.first(), mask, Read, result()?),
                _ => None,
            },
            ["masked", "store" | "scatter", ..] => match arguments()?[..] {
                [data, pointer, ref align @ .., mask] => self.masked(pointer, align.first(), mask, Write, data.of_type),
                _ => None,
            },
            ["amdgcn", "raw" | "struct", ..] => self.buffer(&words, &arguments()?, result()?),
            ["amdgcn", "global", "load", "lds", ..]
            | ["amdgcn", "global", "load", "async", "lds", ..]
            | ["amdgcn", "load", "to", "lds", ..]
            | ["amdgcn", "load", "async", "to", "lds", ..] => {
                let [from, to, bytes, offset, ..] = arguments()?[..] else { return None };
                let mut reaches = self.reach(from, ORDERS)?;
                for reach in &mut reaches {
                    reach.address = self.code.advance(&reach.address, offset.number()?);
                }
                self.load_into_lds(&reaches, to, bytes.number()?, offset.number()?)
            }
            ["amdgcn", "ds", "read", transposed, ..] if transposed.starts_with("tr") => {
                self.value(*arguments()?.first()?, ORDERS, Read, result()?, 16)
            }
            ["amdgcn", "global", "load", "tr", width, ..] => {
                // In a wave of 64, half of the lanes load and each lane gets half as much. That is not probed.
                let bytes = self.values.module.types.bytes(result()?)?;
                (width == format!("b{}", 8 * bytes)).then_some(())?;
                self.value(*arguments()?.first()?, ORDERS, Read, result()?, 16)
            }
            ["amdgcn", "global" | "flat", "atomic", ..]
            | ["amdgcn", "atomic", ..]
            | ["amdgcn", "ds", "fadd" | "fmin" | "fmax", ..] => {
                let [pointer, data, ..] = arguments()?[..] else { return None };
                self.value(pointer, ORDERS, ReadWrite, data.of_type, 16)
            }
            ["amdgcn", "image", ..] | ["amdgcn", "s", "buffer", ..] => None,
            _ if name == "assume" || HARMLESS.iter().any(|start| name.starts_with(start)) => Some(()),
            _ => {
                let mut pointers = list(inside(call.arguments))
                    .into_iter()
                    .filter_map(Operand::parse)
                    .filter_map(|argument| address_space(argument.of_type));
                pointers.all(|in_space| in_space == space::SCRATCH).then_some(())
            }
        }
    }

    fn copy(&mut self, arguments: &[Operand<'a>], reads: bool) -> Option<()> {
        let [to, from, length, ..] = *arguments else { return None };
        let alignment = |pointer: Operand| pointer.alignment().unwrap_or(1);
        let align = alignment(to).min(alignment(if reads { from } else { to }));
        let uses_own = self.target.back_end.copies_use_own_alignment;
        let unrolled_alignment = |pointer: Operand| if uses_own { alignment(pointer) } else { align };
        for (pointer, kind) in [(from, Read), (to, Write)].into_iter().filter(|&(_, kind)| reads || kind == Write) {
            for reach in self.reach(pointer, ORDERS)? {
                if let Some(bytes @ 0..=LONGEST_UNROLLED_COPY) = length.number() {
                    // The destination decides which values are moved, and each side may then cut them further.
                    let values = pieces::of_copy(bytes as u32, unrolled_alignment(to));
                    self.add(&reach, kind, &values, unrolled_alignment(pointer), bytes as u32);
                } else {
                    let widest = if reach.by_lds_instruction { align.clamp(4, 16).next_power_of_two() } else { 16 };
                    self.copy_loop(&reach, kind, length, if reads { widest } else { 1 });
                }
            }
        }
        Some(())
    }

    /// A loop over values of `bytes`, then one over the single bytes that are left.
    fn copy_loop(&mut self, reach: &Reach, kind: AccessKind, length: Operand, bytes: u32) {
        let code = &mut *self.code;
        let cast = if length.of_type == "i64" { "bitcast" } else { "zext" };
        let length = value!(code, "{cast} {length} to i64");
        let bulk = value!(code, "and i64 {length}, -{bytes}");
        let tail = (value!(code, "add i64 {}, {bulk}", reach.address), value!(code, "sub i64 {length}, {bulk}"), 1);
        for (address, length, bytes) in [(reach.address.clone(), bulk, bytes), tail].into_iter().take(bytes as usize) {
            let Reach { orders, space, by_lds_instruction, array, .. } = reach.clone();
            self.accesses.push(Access {
                orders,
                address,
                offset: 0,
                length: Some(length),
                space,
                by_lds_instruction,
                kind,
                bytes,
                ir_bytes: bytes,
                array,
            });
        }
    }

    /// The back end does one element after another, unless they all have the same mask and one pointer.
    fn masked(
        &mut self,
        pointer: Operand<'a>,
        align: Option<&Operand>,
        mask: Operand<'a>,
        kind: AccessKind,
        of_type: &'a str,
    ) -> Option<()> {
        let align = align.and_then(|align| align.value.parse().ok()).or(pointer.alignment()).unwrap_or(1);
        let (count, element) = sequence(of_type).filter(|&(count, _)| count <= MAX_ELEMENTS)?;
        let pointers = sequence(pointer.of_type).map(|(_, each)| each);
        let whole = pointers.is_none() && self.is_splat(mask.value);
        for index in 0..if whole { 1 } else { count } {
            let code = &mut *self.code;
            let active = value!(code, "extractelement {mask}, i32 {index}");
            let orders = code.only_if(&active, ORDERS);
            if let Some(each) = pointers {
                let origin = self.values.origin(pointer.value, address_space(each)?);
                let one = value!(code, "extractelement {pointer}, i32 {index}");
                let reaches =
                    self.reach_from(Operand { of_type: each, value: &one, attributes: "" }, origin, &orders)?;
                self.typed(&reaches, kind, element, align)?;
            } else if whole {
                self.value(pointer, &orders, kind, of_type, align)?;
            } else {
                let bytes = self.values.module.types.bytes(element).filter(|&bytes| bytes <= 16)?;
                for reach in self.reach(pointer, &orders)? {
                    self.add(&reach, kind, &[(index * bytes, bytes)], align, count * bytes);
                }
            }
        }
        Some(())
    }

    fn is_splat(&self, mask: &str) -> bool {
        match self.values.definition(mask) {
            Some(shuffle) => {
                shuffle.opcode == "shufflevector"
                    && shuffle.operand(2).is_some_and(|lanes| lanes.value == "zeroinitializer")
            }
            None => mask.starts_with("splat") || mask.starts_with('<') && !mask.contains("false"),
        }
    }

    fn buffer(&mut self, words: &[&str], arguments: &[Operand<'a>], result: &'a str) -> Option<()> {
        // The width of a formatted access is in the resource.
        if words.contains(&"format") {
            return None;
        }
        let operation = &words[words.iter().position(|&word| word == "buffer")? + 1..];
        let into_lds = matches!(operation, ["load", "lds", ..] | ["load", "async", "lds", ..]);
        let (kind, data_operands) = match operation {
            ["load", ..] => (Read, 0),
            ["store", ..] => (Write, 1),
            ["atomic", "cmpswap", ..] => (ReadWrite, 2),
            ["atomic", ..] => (ReadWrite, 1),
            _ => return None,
        };
        let mut rest = arguments.iter().copied().skip(data_operands);
        let resource = rest.next()?;
        let destination = if into_lds { Some((rest.next()?, rest.next()?.number()?)) } else { None };
        let index = if words[1] == "struct" { Some(rest.next()?.value) } else { None };
        let (lane_offset, scalar_offset) = (rest.next()?.value, rest.next()?.value);
        let constant_offset = if into_lds { rest.next()?.number()? } else { 0 };
        let address = BufferAddress { resource, index, lane_offset, scalar_offset, constant_offset };
        let reaches = [global(address.compute(self.target.gpu, self.code))];
        match destination {
            Some((to, bytes)) => self.load_into_lds(&reaches, to, bytes, constant_offset),
            None => self.typed(&reaches, kind, if kind == Read { result } else { arguments[0].of_type }, 16),
        }
    }

    /// The wave has one pointer into LDS, and each lane writes to the slot of its number: a dword, or four of them.
    fn load_into_lds(&mut self, from: &[Reach], to: Operand<'a>, bytes: i64, offset: i64) -> Option<()> {
        let bytes = u32::try_from(bytes).ok().filter(|bytes| (1..=16).contains(bytes))?;
        for reach in from {
            self.add(reach, Read, &[(0, bytes)], 16, bytes);
        }
        let mut reach = self.reach(to, ORDERS)?.pop().filter(|reach| reach.space == Space::Lds)?;
        let code = &mut *self.code;
        let start = value!(code, "call i64 @__omniprobe_first64(i64 {})", reach.address);
        let lane = value!(code, "call i32 @__omniprobe_rank(i64 -1)");
        let slot = value!(code, "mul i32 {lane}, {}", if bytes > 4 { 16 } else { 4 });
        let slot = value!(code, "zext i32 {slot} to i64");
        let address = value!(code, "add i64 {start}, {slot}");
        reach.address = code.advance(&address, offset);
        self.add(&reach, Write, &[(0, bytes.max(4))], 16, bytes);
        Some(())
    }
}
