//! The opcode tables of the scalar ALU.

use crate::math::{leading_sign_bits, leading_zeros, trailing_zeros};
use crate::operand::Type;

pub(crate) type Function = fn(u64, u64, &mut bool) -> u64;

pub(crate) struct Opcode {
    pub name: &'static str,
    pub sources: [Type; 2],
    pub result: Type,
    pub function: Function,
}

trait Value {
    const TYPE: Type;
    fn from_bits(bits: u64) -> Self;
    fn into_bits(self) -> u64;
}

macro_rules! values {
    ($($rust:ty = $kind:ident),*) => {$(
        impl Value for $rust {
            const TYPE: Type = Type::$kind;
            fn from_bits(bits: u64) -> Self {
                bits as Self
            }
            fn into_bits(self) -> u64 {
                self as u64
            }
        }
    )*};
}
values!(u32 = I32, i32 = I32, u64 = U64, i64 = I64);

impl Value for () {
    const TYPE: Type = Type::None;
    fn from_bits(_: u64) {}
    fn into_bits(self) -> u64 {
        0
    }
}

/// Rows are `name (sources) -> result { body }`. A body sees `SCC` under the name that heads the table.
macro_rules! table {
    ($scc:ident; $($name:literal ($a:tt: $at:ty, $b:tt: $bt:ty) -> $result:ty $body:block)*) => {
        &[$(Opcode {
            name: $name,
            sources: [<$at>::TYPE, <$bt>::TYPE],
            result: <$result>::TYPE,
            function: |a, b, #[allow(unused_variables)] $scc| {
                let ($a, $b) = (<$at as Value>::from_bits(a), <$bt as Value>::from_bits(b));
                <$result>::into_bits($body)
            },
        }),*]
    };
}

/// Gives the value, and leaves the flag in `SCC`.
fn flagged<T>(scc: &mut bool, (value, flag): (T, bool)) -> T {
    *scc = flag;
    value
}

/// Gives the value, and leaves in `SCC` whether it is not zero.
fn tested<T: Default + PartialEq>(scc: &mut bool, value: T) -> T {
    *scc = value != T::default();
    value
}

fn carried(scc: &mut bool, sum: u64) -> u32 {
    flagged(scc, (sum as u32, sum >> 32 != 0))
}

/// The field of `value` whose offset and width are packed in `field`, extended by its sign if `signed`.
fn extract(value: i128, field: u32, bits: u32, signed: bool) -> i128 {
    let (shifted, width) = (value >> (field % bits), (field >> 16 & 0x7f).min(bits));
    match width {
        0 => 0,
        _ if signed => shifted << (128 - width) >> (128 - width),
        _ => shifted & ((1 << width) - 1),
    }
}

/// One bit for each group of four that has any bit set.
fn quads(bits: u64) -> u64 {
    (0..16).map(|quad| u64::from(bits >> (4 * quad) & 15 != 0) << quad).sum()
}

/// Each bit repeated `times` times.
fn replicate(bits: u64, times: u32) -> u64 {
    (0..64).map(|bit| (bits >> (bit / times) & 1) << bit).sum()
}

pub(crate) static SOP2: &[Opcode] = table! { scc;
    "s_add_u32" (a: u32, b: u32) -> u32 { flagged(scc, a.overflowing_add(b)) }
    "s_sub_u32" (a: u32, b: u32) -> u32 { flagged(scc, a.overflowing_sub(b)) }
    "s_add_i32" (a: i32, b: i32) -> i32 { flagged(scc, a.overflowing_add(b)) }
    "s_sub_i32" (a: i32, b: i32) -> i32 { flagged(scc, a.overflowing_sub(b)) }
    "s_addc_u32" (a: u32, b: u32) -> u32 { flagged(scc, a.carrying_add(b, *scc)) }
    "s_subb_u32" (a: u32, b: u32) -> u32 { flagged(scc, a.borrowing_sub(b, *scc)) }
    "s_min_i32" (a: i32, b: i32) -> i32 { flagged(scc, (a.min(b), a < b)) }
    "s_min_u32" (a: u32, b: u32) -> u32 { flagged(scc, (a.min(b), a < b)) }
    "s_max_i32" (a: i32, b: i32) -> i32 { flagged(scc, (a.max(b), a > b)) }
    "s_max_u32" (a: u32, b: u32) -> u32 { flagged(scc, (a.max(b), a > b)) }
    "s_cselect_b32" (a: u32, b: u32) -> u32 { if *scc { a } else { b } }
    "s_cselect_b64" (a: u64, b: u64) -> u64 { if *scc { a } else { b } }
    "s_and_b32" (a: u32, b: u32) -> u32 { tested(scc, a & b) }
    "s_and_b64" (a: u64, b: u64) -> u64 { tested(scc, a & b) }
    "s_or_b32" (a: u32, b: u32) -> u32 { tested(scc, a | b) }
    "s_or_b64" (a: u64, b: u64) -> u64 { tested(scc, a | b) }
    "s_xor_b32" (a: u32, b: u32) -> u32 { tested(scc, a ^ b) }
    "s_xor_b64" (a: u64, b: u64) -> u64 { tested(scc, a ^ b) }
    "s_andn2_b32" (a: u32, b: u32) -> u32 { tested(scc, a & !b) }
    "s_andn2_b64" (a: u64, b: u64) -> u64 { tested(scc, a & !b) }
    "s_orn2_b32" (a: u32, b: u32) -> u32 { tested(scc, a | !b) }
    "s_orn2_b64" (a: u64, b: u64) -> u64 { tested(scc, a | !b) }
    "s_nand_b32" (a: u32, b: u32) -> u32 { tested(scc, !(a & b)) }
    "s_nand_b64" (a: u64, b: u64) -> u64 { tested(scc, !(a & b)) }
    "s_nor_b32" (a: u32, b: u32) -> u32 { tested(scc, !(a | b)) }
    "s_nor_b64" (a: u64, b: u64) -> u64 { tested(scc, !(a | b)) }
    "s_xnor_b32" (a: u32, b: u32) -> u32 { tested(scc, !(a ^ b)) }
    "s_xnor_b64" (a: u64, b: u64) -> u64 { tested(scc, !(a ^ b)) }
    "s_lshl_b32" (a: u32, b: u32) -> u32 { tested(scc, a.wrapping_shl(b)) }
    "s_lshl_b64" (a: u64, b: u32) -> u64 { tested(scc, a.wrapping_shl(b)) }
    "s_lshr_b32" (a: u32, b: u32) -> u32 { tested(scc, a.wrapping_shr(b)) }
    "s_lshr_b64" (a: u64, b: u32) -> u64 { tested(scc, a.wrapping_shr(b)) }
    "s_ashr_i32" (a: i32, b: u32) -> i32 { tested(scc, a.wrapping_shr(b)) }
    "s_ashr_i64" (a: i64, b: u32) -> i64 { tested(scc, a.wrapping_shr(b)) }
    "s_bfm_b32" (a: u32, b: u32) -> u32 { (1u32.wrapping_shl(a) - 1).wrapping_shl(b) }
    "s_bfm_b64" (a: u32, b: u32) -> u64 { (1u64.wrapping_shl(a) - 1).wrapping_shl(b) }
    "s_mul_i32" (a: i32, b: i32) -> i32 { a.wrapping_mul(b) }
    "s_bfe_u32" (a: u32, b: u32) -> u32 { tested(scc, extract(a.into(), b, 32, false) as u32) }
    "s_bfe_i32" (a: i32, b: u32) -> i32 { tested(scc, extract(a.into(), b, 32, true) as i32) }
    "s_bfe_u64" (a: u64, b: u32) -> u64 { tested(scc, extract(a.into(), b, 64, false) as u64) }
    "s_bfe_i64" (a: i64, b: u32) -> i64 { tested(scc, extract(a.into(), b, 64, true) as i64) }
    "s_absdiff_i32" (a: i32, b: i32) -> i32 { tested(scc, a.wrapping_sub(b).wrapping_abs()) }
    "s_mul_hi_u32" (a: u32, b: u32) -> u32 { ((u64::from(a) * u64::from(b)) >> 32) as u32 }
    "s_mul_hi_i32" (a: i32, b: i32) -> i32 { ((i64::from(a) * i64::from(b)) >> 32) as i32 }
    "s_lshl1_add_u32" (a: u32, b: u32) -> u32 { carried(scc, u64::from(a) * 2 + u64::from(b)) }
    "s_lshl2_add_u32" (a: u32, b: u32) -> u32 { carried(scc, u64::from(a) * 4 + u64::from(b)) }
    "s_lshl3_add_u32" (a: u32, b: u32) -> u32 { carried(scc, u64::from(a) * 8 + u64::from(b)) }
    "s_lshl4_add_u32" (a: u32, b: u32) -> u32 { carried(scc, u64::from(a) * 16 + u64::from(b)) }
    "s_pack_ll_b32_b16" (a: u32, b: u32) -> u32 { a & 0xffff | b << 16 }
    "s_pack_lh_b32_b16" (a: u32, b: u32) -> u32 { a & 0xffff | b & 0xffff_0000 }
    "s_pack_hh_b32_b16" (a: u32, b: u32) -> u32 { a >> 16 | b & 0xffff_0000 }
    "s_pack_hl_b32_b16" (a: u32, b: u32) -> u32 { a >> 16 | b << 16 }
    "s_add_u64" (a: u64, b: u64) -> u64 { a.wrapping_add(b) }
    "s_sub_u64" (a: u64, b: u64) -> u64 { a.wrapping_sub(b) }
    "s_mul_u64" (a: u64, b: u64) -> u64 { a.wrapping_mul(b) }
};

/// The second source is implied: `EXEC` for the instructions that write it, and otherwise the destination.
pub(crate) static SOP1: &[Opcode] = table! { scc;
    "s_mov_b32" (a: u32, _: ()) -> u32 { a }
    "s_mov_b64" (a: u64, _: ()) -> u64 { a }
    "s_cmov_b32" (a: u32, old: u32) -> u32 { if *scc { a } else { old } }
    "s_cmov_b64" (a: u64, old: u64) -> u64 { if *scc { a } else { old } }
    "s_not_b32" (a: u32, _: ()) -> u32 { tested(scc, !a) }
    "s_not_b64" (a: u64, _: ()) -> u64 { tested(scc, !a) }
    "s_wqm_b32" (a: u32, _: ()) -> u32 { tested(scc, replicate(quads(a.into()), 4) as u32) }
    "s_wqm_b64" (a: u64, _: ()) -> u64 { tested(scc, replicate(quads(a), 4)) }
    "s_brev_b32" (a: u32, _: ()) -> u32 { a.reverse_bits() }
    "s_brev_b64" (a: u64, _: ()) -> u64 { a.reverse_bits() }
    "s_bcnt0_i32_b32" (a: u32, _: ()) -> u32 { tested(scc, a.count_zeros()) }
    "s_bcnt0_i32_b64" (a: u64, _: ()) -> u32 { tested(scc, a.count_zeros()) }
    "s_bcnt1_i32_b32" (a: u32, _: ()) -> u32 { tested(scc, a.count_ones()) }
    "s_bcnt1_i32_b64" (a: u64, _: ()) -> u32 { tested(scc, a.count_ones()) }
    "s_ff0_i32_b32" (a: u32, _: ()) -> u32 { trailing_zeros((!a).into()) }
    "s_ff0_i32_b64" (a: u64, _: ()) -> u32 { trailing_zeros(!a) }
    "s_ff1_i32_b32" (a: u32, _: ()) -> u32 { trailing_zeros(a.into()) }
    "s_ff1_i32_b64" (a: u64, _: ()) -> u32 { trailing_zeros(a) }
    "s_flbit_i32_b32" (a: u32, _: ()) -> u32 { leading_zeros(u64::from(a) << 32) }
    "s_flbit_i32_b64" (a: u64, _: ()) -> u32 { leading_zeros(a) }
    "s_flbit_i32" (a: i32, _: ()) -> u32 { leading_sign_bits(a) }
    "s_flbit_i32_i64" (a: i64, _: ()) -> u32 { leading_zeros((a ^ a >> 63) as u64) }
    "s_sext_i32_i8" (a: u32, _: ()) -> i32 { (a as i8).into() }
    "s_sext_i32_i16" (a: u32, _: ()) -> i32 { (a as i16).into() }
    "s_bitset0_b32" (a: u32, old: u32) -> u32 { old & !1u32.wrapping_shl(a) }
    "s_bitset0_b64" (a: u32, old: u64) -> u64 { old & !1u64.wrapping_shl(a) }
    "s_bitset1_b32" (a: u32, old: u32) -> u32 { old | 1u32.wrapping_shl(a) }
    "s_bitset1_b64" (a: u32, old: u64) -> u64 { old | 1u64.wrapping_shl(a) }
    "s_and_saveexec_b64" (a: u64, exec: u64) -> u64 { tested(scc, a & exec) }
    "s_or_saveexec_b64" (a: u64, exec: u64) -> u64 { tested(scc, a | exec) }
    "s_xor_saveexec_b64" (a: u64, exec: u64) -> u64 { tested(scc, a ^ exec) }
    "s_andn2_saveexec_b64" (a: u64, exec: u64) -> u64 { tested(scc, a & !exec) }
    "s_orn2_saveexec_b64" (a: u64, exec: u64) -> u64 { tested(scc, a | !exec) }
    "s_nand_saveexec_b64" (a: u64, exec: u64) -> u64 { tested(scc, !(a & exec)) }
    "s_nor_saveexec_b64" (a: u64, exec: u64) -> u64 { tested(scc, !(a | exec)) }
    "s_xnor_saveexec_b64" (a: u64, exec: u64) -> u64 { tested(scc, !(a ^ exec)) }
    "s_quadmask_b32" (a: u32, _: ()) -> u32 { tested(scc, quads(a.into()) as u32) }
    "s_quadmask_b64" (a: u64, _: ()) -> u64 { tested(scc, quads(a)) }
    "s_abs_i32" (a: i32, _: ()) -> i32 { tested(scc, a.wrapping_abs()) }
    "s_andn1_saveexec_b64" (a: u64, exec: u64) -> u64 { tested(scc, !a & exec) }
    "s_orn1_saveexec_b64" (a: u64, exec: u64) -> u64 { tested(scc, !a | exec) }
    "s_andn1_wrexec_b64" (a: u64, exec: u64) -> u64 { tested(scc, !a & exec) }
    "s_andn2_wrexec_b64" (a: u64, exec: u64) -> u64 { tested(scc, a & !exec) }
    "s_and_saveexec_b32" (a: u32, exec: u32) -> u32 { tested(scc, a & exec) }
    "s_or_saveexec_b32" (a: u32, exec: u32) -> u32 { tested(scc, a | exec) }
    "s_xor_saveexec_b32" (a: u32, exec: u32) -> u32 { tested(scc, a ^ exec) }
    "s_andn2_saveexec_b32" (a: u32, exec: u32) -> u32 { tested(scc, a & !exec) }
    "s_orn2_saveexec_b32" (a: u32, exec: u32) -> u32 { tested(scc, a | !exec) }
    "s_nand_saveexec_b32" (a: u32, exec: u32) -> u32 { tested(scc, !(a & exec)) }
    "s_nor_saveexec_b32" (a: u32, exec: u32) -> u32 { tested(scc, !(a | exec)) }
    "s_xnor_saveexec_b32" (a: u32, exec: u32) -> u32 { tested(scc, !(a ^ exec)) }
    "s_andn1_saveexec_b32" (a: u32, exec: u32) -> u32 { tested(scc, !a & exec) }
    "s_orn1_saveexec_b32" (a: u32, exec: u32) -> u32 { tested(scc, !a | exec) }
    "s_andn1_wrexec_b32" (a: u32, exec: u32) -> u32 { tested(scc, !a & exec) }
    "s_andn2_wrexec_b32" (a: u32, exec: u32) -> u32 { tested(scc, a & !exec) }
    "s_bitreplicate_b64_b32" (a: u32, _: ()) -> u64 { replicate(a.into(), 2) }
};

pub(crate) static SOPC: &[Opcode] = table! { scc;
    "s_cmp_eq_i32" (a: i32, b: i32) -> () { *scc = a == b }
    "s_cmp_lg_i32" (a: i32, b: i32) -> () { *scc = a != b }
    "s_cmp_gt_i32" (a: i32, b: i32) -> () { *scc = a > b }
    "s_cmp_ge_i32" (a: i32, b: i32) -> () { *scc = a >= b }
    "s_cmp_lt_i32" (a: i32, b: i32) -> () { *scc = a < b }
    "s_cmp_le_i32" (a: i32, b: i32) -> () { *scc = a <= b }
    "s_cmp_eq_u32" (a: u32, b: u32) -> () { *scc = a == b }
    "s_cmp_lg_u32" (a: u32, b: u32) -> () { *scc = a != b }
    "s_cmp_gt_u32" (a: u32, b: u32) -> () { *scc = a > b }
    "s_cmp_ge_u32" (a: u32, b: u32) -> () { *scc = a >= b }
    "s_cmp_lt_u32" (a: u32, b: u32) -> () { *scc = a < b }
    "s_cmp_le_u32" (a: u32, b: u32) -> () { *scc = a <= b }
    "s_bitcmp0_b32" (a: u32, b: u32) -> () { *scc = a.wrapping_shr(b) & 1 == 0 }
    "s_bitcmp1_b32" (a: u32, b: u32) -> () { *scc = a.wrapping_shr(b) & 1 == 1 }
    "s_bitcmp0_b64" (a: u64, b: u32) -> () { *scc = a.wrapping_shr(b) & 1 == 0 }
    "s_bitcmp1_b64" (a: u64, b: u32) -> () { *scc = a.wrapping_shr(b) & 1 == 1 }
    "s_cmp_eq_u64" (a: u64, b: u64) -> () { *scc = a == b }
    "s_cmp_lg_u64" (a: u64, b: u64) -> () { *scc = a != b }
};

pub(crate) static SOPK: &[Opcode] = table! { scc;
    "s_movk_i32" (_: (), k: i32) -> i32 { k }
    "s_cmovk_i32" (old: i32, k: i32) -> i32 { if *scc { k } else { old } }
    "s_addk_i32" (old: i32, k: i32) -> i32 { flagged(scc, old.overflowing_add(k)) }
    "s_mulk_i32" (old: i32, k: i32) -> i32 { old.wrapping_mul(k) }
};
