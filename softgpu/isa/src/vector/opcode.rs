//! A row of the vector opcode tables, and the macro that turns a function of one lane into SIMD code.

use super::{float_table, float8_table, integer_table, radeon_table};
use crate::lanes::Row;
use crate::narrow::{self, Bfloat, Half};
use crate::operand::Type;

/// The most sources that an opcode has.
pub(crate) const SOURCES: usize = 4;

/// The low and the high dwords of each source.
pub(crate) type Sources<'a> = [[&'a Row; 2]; SOURCES];

#[derive(Clone, Copy)]
pub(crate) struct Results {
    pub value: [Row; 2],
    pub mask: Row,
}

impl Results {
    pub const ZERO: Self = Self { value: [Row::ZERO; 2], mask: Row::ZERO };
}

pub(crate) struct Opcode {
    pub name: &'static str,
    pub sources: &'static [Type],
    pub result: Type,
    pub gives_mask: bool,
    /// Works out the first 32 or 64 lanes. It needs AVX2 and FMA.
    pub all_lanes: unsafe fn(&Sources, &mut Results, usize),
    pub one_lane: fn(&Sources, &mut Results, usize),
}

impl Opcode {
    pub fn named(name: &str) -> Option<&'static Self> {
        let tables = [integer_table::OPCODES, float_table::OPCODES, float8_table::FNUZ_OPCODES, radeon_table::OPCODES];
        tables.into_iter().flatten().find(|opcode| opcode.name == name)
    }

    /// The form of an integer opcode that the clamp bit selects.
    pub fn saturating(&self) -> Option<&'static Self> {
        integer_table::SATURATING.iter().find(|opcode| opcode.name == self.name)
    }
}

/// A type that one lane reads or writes.
pub(crate) trait Lane {
    const TYPE: Type;
    const GIVES_MASK: bool = false;
    fn get(rows: [&Row; 2], lane: usize) -> Self;
    fn put(self, results: &mut Results, lane: usize);
}

macro_rules! dword_lanes {
    ($($rust:ty = $kind:ident, $from:expr, $into:expr;)*) => {$(
        impl Lane for $rust {
            const TYPE: Type = Type::$kind;
            #[inline(always)]
            fn get(rows: [&Row; 2], lane: usize) -> Self {
                $from(rows[0][lane])
            }
            #[inline(always)]
            fn put(self, results: &mut Results, lane: usize) {
                results.value[0][lane] = $into(self);
            }
        }
    )*};
}
dword_lanes! {
    u32 = I32, u32::from, u32::from;
    i32 = I32, u32::cast_signed, i32::cast_unsigned;
    f32 = F32, f32::from_bits, f32::to_bits;
    u16 = I16, |bits| bits as u16, u32::from;
    i16 = I16, |bits| bits as i16, |value| u32::from(value as u16);
    Half = F16, |bits| Half(narrow::half_to_float(bits)), |Half(value)| narrow::float_to_half(value);
    [f32; 2] = F16Pair, narrow::halves_to_floats, narrow::floats_to_halves;
    Bfloat = Bf16, Bfloat::low, Bfloat::bits;
    [Bfloat; 2] = Bf16Pair, |bits| [bits, bits >> 16].map(Bfloat::low), |[low, high]: Self| low.bits() | high.bits() << 16;
}

macro_rules! qword_lanes {
    ($($rust:ty = $kind:ident, $from:expr, $into:expr;)*) => {$(
        impl Lane for $rust {
            const TYPE: Type = Type::$kind;
            #[inline(always)]
            fn get(rows: [&Row; 2], lane: usize) -> Self {
                $from(u64::from(rows[0][lane]) | u64::from(rows[1][lane]) << 32)
            }
            #[inline(always)]
            fn put(self, results: &mut Results, lane: usize) {
                let bits: u64 = $into(self);
                (results.value[0][lane], results.value[1][lane]) = (bits as u32, (bits >> 32) as u32);
            }
        }
    )*};
}
qword_lanes! {
    u64 = U64, u64::from, u64::from;
    i64 = I64, u64::cast_signed, i64::cast_unsigned;
    f64 = F64, f64::from_bits, f64::to_bits;
}

/// As a source, a lane's bit of a mask.
impl Lane for bool {
    const TYPE: Type = Type::Mask;
    #[inline(always)]
    fn get(rows: [&Row; 2], lane: usize) -> Self {
        rows[0][lane] != 0
    }
    #[inline(always)]
    fn put(self, results: &mut Results, lane: usize) {
        results.mask[lane] = if self { u32::MAX } else { 0 };
    }
}

impl Lane for () {
    const TYPE: Type = Type::None;
    fn get(_: [&Row; 2], _: usize) {}
    fn put(self, _: &mut Results, _: usize) {}
}

/// A result with a bit of a mask, such as a carry.
impl<T: Lane> Lane for (T, bool) {
    const TYPE: Type = T::TYPE;
    const GIVES_MASK: bool = true;
    fn get(rows: [&Row; 2], lane: usize) -> Self {
        (T::get(rows, lane), false)
    }
    #[inline(always)]
    fn put(self, results: &mut Results, lane: usize) {
        self.0.put(results, lane);
        self.1.put(results, lane);
    }
}

/// Rows are `name (sources) -> result { body }`. A name in brackets after the sources is the lane's number.
macro_rules! table {
    ($($name:literal ($($source:ident: $kind:ty),*) $([$lane:ident])? -> $result:ty $body:block)*) => {
        &[$({
            use $crate::vector::opcode::{Lane, Opcode, Results, Sources};
            #[inline(always)]
            fn one_lane(sources: &Sources, results: &mut Results, lane: usize) {
                let [$($source),*, ..] = *sources;
                $(let $source = <$kind as Lane>::get($source, lane);)*
                $(let $lane = lane as u32;)?
                <$result as Lane>::put($body, results, lane);
            }
            #[target_feature(enable = "avx2,fma")]
            fn all_lanes(sources: &Sources, results: &mut Results, lanes: usize) {
                // In this form the compiler sees that no lanes are left over.
                for lane in 0..(lanes & !31).min($crate::LANES) {
                    one_lane(sources, results, lane);
                }
            }
            let (result, gives_mask) = (<$result as Lane>::TYPE, <$result as Lane>::GIVES_MASK);
            let sources = &[$(<$kind as Lane>::TYPE),*];
            Opcode { name: $name, sources, result, gives_mask, all_lanes, one_lane }
        }),*]
    };
}
pub(crate) use table;
