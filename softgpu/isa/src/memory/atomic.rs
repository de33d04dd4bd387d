//! Atomic operations, done with the host's own, since other threads and processes share the memory.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use half::bf16;

use crate::Cause;
use crate::math::Float;
use crate::narrow::{floats_to_halves, halves_to_floats};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Function {
    Swap,
    /// Writes the first operand if the old value is the second.
    CompareSwap,
    CompareSwapFloat,
    Add,
    Subtract,
    SubtractFrom,
    SaturatingSubtract,
    /// Leaves a value alone that is less than the operand.
    SubtractIfEnough,
    SignedMin,
    UnsignedMin,
    SignedMax,
    UnsignedMax,
    And,
    Or,
    Xor,
    MaskOr,
    Increment,
    Decrement,
    Wrap,
    AddFloat,
    MinFloat,
    MaxFloat,
    AddHalves,
    AddBfloats,
}

#[derive(Clone, Copy)]
pub(crate) struct Atomic {
    pub function: Function,
    pub wide: bool,
}

macro_rules! updated {
    ($name:ident, $unsigned:ty, $float:ty) => {
        fn $name(function: Function, old: $unsigned, a: $unsigned, b: $unsigned) -> $unsigned {
            let float = <$float>::from_bits;
            match function {
                Function::Swap => a,
                Function::CompareSwap if old == b => a,
                Function::CompareSwapFloat if float(old) == float(b) => a,
                Function::CompareSwap | Function::CompareSwapFloat => old,
                Function::Add => old.wrapping_add(a),
                Function::Subtract => old.wrapping_sub(a),
                Function::SubtractFrom => a.wrapping_sub(old),
                Function::SaturatingSubtract => old.saturating_sub(a),
                Function::SubtractIfEnough => old.checked_sub(a).unwrap_or(old),
                Function::SignedMin => old.cast_signed().min(a.cast_signed()).cast_unsigned(),
                Function::UnsignedMin => old.min(a),
                Function::SignedMax => old.cast_signed().max(a.cast_signed()).cast_unsigned(),
                Function::UnsignedMax => old.max(a),
                Function::And => old & a,
                Function::Or => old | a,
                Function::Xor => old ^ a,
                Function::MaskOr => old & !a | b,
                Function::Increment if old >= a => 0,
                Function::Increment => old + 1,
                Function::Decrement if old == 0 || old > a => a,
                Function::Decrement => old - 1,
                Function::Wrap => old.checked_sub(a).unwrap_or(old.wrapping_add(b)),
                Function::AddFloat => (float(old) + float(a)).to_bits(),
                Function::MinFloat => float(old).lesser(float(a)).to_bits(),
                Function::MaxFloat => float(old).greater(float(a)).to_bits(),
                Function::AddHalves => add_halves(old as u32, a as u32) as $unsigned,
                Function::AddBfloats => add_bfloats(old as u32, a as u32) as $unsigned,
            }
        }
    };
}
updated!(updated_dword, u32, f32);
updated!(updated_qword, u64, f64);

fn add_halves(a: u32, b: u32) -> u32 {
    let (a, b) = (halves_to_floats(a), halves_to_floats(b));
    floats_to_halves([a[0] + b[0], a[1] + b[1]])
}

fn add_bfloats(a: u32, b: u32) -> u32 {
    let sum = |shift: u32| bf16::from_bits((a >> shift) as u16) + bf16::from_bits((b >> shift) as u16);
    u32::from(sum(0).to_bits()) | u32::from(sum(16).to_bits()) << 16
}

impl Atomic {
    /// Reads a name such as `global_atomic_smin_x2` or `ds_min_rtn_i64`.
    pub fn named(name: &str, bytes: u32) -> Option<Self> {
        let operation = name.split_once("_atomic_").map_or(name.strip_prefix("ds_"), |(_, rest)| Some(rest))?;
        let verb = operation.split('_').next()?;
        let kind = operation.rsplit_once('_').and_then(|(_, suffix)| suffix.chars().next());
        let function = match (verb, kind) {
            ("swap" | "wrxchg" | "wrxchg2" | "wrxchg2st64", _) => Function::Swap,
            ("cmpst" | "cmpswap", Some('f')) => Function::CompareSwapFloat,
            ("cmpst" | "cmpswap", _) => Function::CompareSwap,
            ("add", Some('f')) => Function::AddFloat,
            ("add", _) => Function::Add,
            ("pk", Some('f')) => Function::AddHalves,
            ("pk", Some('b')) => Function::AddBfloats,
            ("sub", _) => Function::Subtract,
            ("csub", _) => Function::SaturatingSubtract,
            ("cond", _) => Function::SubtractIfEnough,
            ("rsub", _) => Function::SubtractFrom,
            ("smin", _) | ("min", Some('i')) => Function::SignedMin,
            ("umin", _) | ("min", Some('u')) => Function::UnsignedMin,
            ("min", Some('f')) => Function::MinFloat,
            ("smax", _) | ("max", Some('i')) => Function::SignedMax,
            ("umax", _) | ("max", Some('u')) => Function::UnsignedMax,
            ("max", Some('f')) => Function::MaxFloat,
            ("and", _) => Function::And,
            ("or", _) => Function::Or,
            ("xor", _) => Function::Xor,
            ("mskor", _) => Function::MaskOr,
            ("inc", _) => Function::Increment,
            ("dec", _) => Function::Decrement,
            ("wrap", _) => Function::Wrap,
            _ => return None,
        };
        Some(Self { function, wide: bytes == 8 })
    }

    pub fn bytes(self) -> u32 {
        if self.wide { 8 } else { 4 }
    }

    /// Gives the old value.
    ///
    /// # Safety
    /// `pointer` must be readable and writable for [`Self::bytes`].
    pub unsafe fn apply(self, pointer: *mut u8, a: u64, b: u64) -> Result<u64, Cause> {
        if !pointer.addr().is_multiple_of(self.bytes() as usize) {
            return Err(Cause::MisalignedAtomic(pointer as u64));
        }
        Ok(if self.wide {
            // SAFETY: the caller's promise, and the pointer is aligned.
            let cell = unsafe { AtomicU64::from_ptr(pointer.cast()) };
            cell.update(SeqCst, SeqCst, |old| updated_qword(self.function, old, a, b))
        } else {
            // SAFETY: as above.
            let cell = unsafe { AtomicU32::from_ptr(pointer.cast()) };
            cell.update(SeqCst, SeqCst, |old| updated_dword(self.function, old, a as u32, b as u32)).into()
        })
    }
}
