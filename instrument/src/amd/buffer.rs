//! The addresses of buffer instructions, which reach memory through a 128-bit resource.

use omniprobe_arch::{Architecture, Encoding};

use super::code::{Code, ORDERS, value};
use crate::ir::Operand;

/// The operands that say where a buffer instruction goes. All but the resource are 32-bit values.
pub(super) struct BufferAddress<'a> {
    pub resource: Operand<'a>,
    /// Only structured buffers have one.
    pub index: Option<&'a str>,
    pub lane_offset: &'a str,
    /// AMD's manuals leave this out of the range check, but the hardware counts it, and rocBLAS's kernels rely on that.
    pub scalar_offset: &'a str,
    pub constant_offset: i64,
}

impl BufferAddress<'_> {
    /// Gives the address, and orders that are 0 in the lanes that are out of range: compilers mask lanes that way.
    pub fn compute(&self, gpu: &Architecture, code: &mut Code) -> (String, String) {
        let Self { resource, index, lane_offset, scalar_offset, constant_offset } = self;
        let cast = if resource.of_type.starts_with("ptr") { "ptrtoint" } else { "bitcast" };
        let bits = value!(code, "{cast} {resource} to i128");
        let halves = value!(code, "bitcast i128 {bits} to <2 x i64>");
        let low = value!(code, "extractelement <2 x i64> {halves}, i32 0");
        let high = value!(code, "extractelement <2 x i64> {halves}, i32 1");
        let records = value!(code, "trunc i64 {high} to i32");
        let base = value!(code, "and i64 {low}, {}", (1u64 << 48) - 1);

        let mut offset = value!(code, "add i32 {lane_offset}, {constant_offset}");
        let [checked, scalar_offset, limit] =
            [&offset, *scalar_offset, &records].map(|part| value!(code, "zext i32 {part} to i64"));
        let checked = value!(code, "add i64 {checked}, {scalar_offset}");
        let mut in_range = value!(code, "icmp ult i64 {checked}, {limit}");
        let top = value!(code, "lshr i64 {low}, 48");
        let narrow = value!(code, "trunc i64 {top} to i32");
        let stride = value!(code, "and i32 {narrow}, 16383");
        let listed = value!(code, "icmp ult i32 {}, {records}", index.unwrap_or("0"));
        if gpu.encoding != Encoding::Gfx9 {
            // On Radeon, bits 28 and 29 of the resource's last word choose among four checks.
            let in_record = value!(code, "icmp ult i32 {offset}, {stride}");
            let listed_and_in_record = value!(code, "and i1 {listed}, {in_record}");
            let is_not_empty = value!(code, "icmp ne i32 {records}, 0");
            let last = value!(code, "lshr i64 {high}, 60");
            let choice = value!(code, "and i64 {last}, 3");
            for (number, check) in [listed_and_in_record, listed, is_not_empty].iter().enumerate() {
                let is_chosen = value!(code, "icmp eq i64 {choice}, {number}");
                in_range = value!(code, "select i1 {is_chosen}, i1 {check}, i1 {in_range}");
            }
        } else if index.is_some() {
            let structured = value!(code, "icmp ne i32 {stride}, 0");
            in_range = value!(code, "select i1 {structured}, i1 {listed}, i1 {in_range}");
        }
        if let Some(index) = index {
            let record = value!(code, "mul i32 {index}, {stride}");
            offset = value!(code, "add i32 {offset}, {record}");
        }
        let offset = value!(code, "zext i32 {offset} to i64");
        let start = value!(code, "add i64 {base}, {scalar_offset}");
        (value!(code, "add i64 {start}, {offset}"), code.only_if(&in_range, ORDERS))
    }
}

/// The same for a pointer that holds a resource above a 32-bit offset.
pub(super) fn fat_pointer(pointer: Operand, gpu: &Architecture, code: &mut Code) -> (String, String) {
    let bits = value!(code, "ptrtoint {pointer} to i160");
    let lane_offset = &value!(code, "trunc i160 {bits} to i32");
    let upper = value!(code, "lshr i160 {bits}, 32");
    let resource = Operand { of_type: "i128", value: &value!(code, "trunc i160 {upper} to i128"), attributes: "" };
    BufferAddress { resource, index: None, lane_offset, scalar_offset: "0", constant_offset: 0 }.compute(gpu, code)
}
