//! Moves data between registers and host pointers.
//!
//! Other threads and processes watch this memory. Every access is volatile and as wide as the lane's (up to 8 bytes),
//! so on x86 it is done once, whole, and seen in program order.

use super::address::LdsSlots;
use super::atomic::Atomic;
use super::quads;
use super::transpose::Transposition;
use super::volatile::{read, write};
use crate::Cause;
use crate::lanes::{LANES, Row, lanes_of};
use crate::local::Lds;
use crate::wave::Wave;

#[derive(Clone, Copy)]
pub(crate) enum Transfer {
    Load { destination: u16, bytes: u8, signed: bool, half: Option<RegisterHalf> },
    TransposingLoad { destination: u16, bytes: u8, transposition: Transposition },
    Store { source: u16, bytes: u8, high_half: bool },
    Atomic { atomic: Atomic, data: [u16; 2], destination: Option<u16> },
    LoadToLds { bytes: u8, signed: bool, slots: LdsSlots },
}

/// The half of a register that a load goes to.
#[derive(Clone, Copy)]
pub(crate) struct RegisterHalf {
    pub high: bool,
    /// A GPU that keeps an error-correcting code for each dword of a register writes it whole.
    pub clears_other: bool,
}

/// The number of lanes, if the mask has all those of a wave of 32 or of 64.
#[inline(always)]
fn whole_wave(lanes: u64) -> Option<usize> {
    match lanes {
        u64::MAX => Some(LANES),
        0xffff_ffff => Some(LANES / 2),
        _ => None,
    }
}

/// Plain loops, because `for_each` is left out of line here and then reloads what the closure captures for each lane.
#[inline(always)]
fn each_lane(lanes: u64, mut visit: impl FnMut(usize)) {
    if let Some(count) = whole_wave(lanes) {
        for first in (0..LANES).step_by(8).take(count / 8) {
            for lane in first..first + 8 {
                visit(lane);
            }
        }
    } else {
        for lane in lanes_of(lanes) {
            visit(lane);
        }
    }
}

impl Transfer {
    #[inline(always)]
    pub fn bytes(self) -> u32 {
        match self {
            Self::Load { bytes, .. }
            | Self::TransposingLoad { bytes, .. }
            | Self::Store { bytes, .. }
            | Self::LoadToLds { bytes, .. } => bytes.into(),
            Self::Atomic { atomic, .. } => atomic.bytes(),
        }
    }

    /// The same transfer in steps of a dword, where it can be split.
    pub fn dwords(self) -> Vec<Self> {
        let steps = 0..self.bytes() as u16 / 4;
        match self {
            Self::Load { destination, bytes: 5.., signed, half } => {
                steps.map(|step| Self::Load { destination: destination + step, bytes: 4, signed, half }).collect()
            }
            Self::Store { source, bytes: 5.., high_half } => {
                steps.map(|step| Self::Store { source: source + step, bytes: 4, high_half }).collect()
            }
            Self::LoadToLds { bytes: 5.., signed, slots } => {
                let slots = |step| LdsSlots { offset: slots.offset.wrapping_add(4 * u32::from(step)), ..slots };
                steps.map(|step| Self::LoadToLds { bytes: 4, signed, slots: slots(step) }).collect()
            }
            _ => vec![self],
        }
    }

    /// Does the transfer for `lanes`. Other active lanes read zero and write nothing.
    ///
    /// # Safety
    /// For each of `lanes`, `pointer` must give [`Self::bytes`] bytes that can be read and written, outside the wave's
    /// registers.
    #[inline(always)]
    pub unsafe fn run(
        self,
        wave: &mut Wave,
        lds: &mut Lds,
        lanes: u64,
        pointer: impl Fn(usize) -> *mut u8,
    ) -> Result<(), Cause> {
        let exec = wave.exec();
        match self {
            Self::Load { destination, bytes: bytes @ 4.., .. } => {
                let rows = &mut wave.vgprs[destination.into()..][..usize::from(bytes / 4)];
                if lanes != exec {
                    rows.iter_mut().for_each(|row| row.assign(&Row::ZERO, exec));
                }
                // SAFETY: the caller's promise.
                unsafe { load_dwords(rows, lanes, pointer) };
            }
            Self::Load { destination, bytes, signed, half } => {
                // SAFETY: the caller's promise.
                let mut loaded = unsafe { load_extended(bytes, signed, lanes, pointer) };
                if let Some(RegisterHalf { high, clears_other }) = half {
                    let (shift, old) = (16 * u32::from(high), wave.row(destination));
                    let kept = if clears_other { 0 } else { 0xffff_0000 >> shift };
                    (0..LANES).for_each(|lane| loaded[lane] = (loaded[lane] & 0xffff) << shift | old[lane] & kept);
                }
                wave.row_mut(destination).assign(&loaded, exec);
            }
            Self::TransposingLoad { destination, bytes, transposition } => {
                if wave.lanes() == LANES && !matches!(transposition, Transposition::Lds { .. }) {
                    return Err(Cause::Unsupported("a transposing global load in a wave of 64"));
                }
                let loaded = &mut [Row::ZERO; 4][..usize::from(bytes / 4)];
                // SAFETY: the caller's promise.
                unsafe { load_dwords(loaded, lanes, pointer) };
                transposition.apply(loaded);
                (destination..).zip(loaded).for_each(|(register, row)| wave.row_mut(register).assign(row, exec));
            }
            Self::Store { source, bytes, high_half } => {
                let rows = &wave.vgprs[source.into()..][..usize::from(bytes).div_ceil(4)];
                // SAFETY: the caller's promise.
                unsafe { store(rows, bytes, 16 * u32::from(high_half), lanes, pointer) };
            }
            Self::Atomic { atomic, data, destination } => {
                for lane in lanes_of(exec) {
                    let [a, b] = data.map(|register| wave.lane_pair(register, lane));
                    // SAFETY: the caller's promise.
                    let old = if lanes >> lane & 1 == 0 { 0 } else { unsafe { atomic.apply(pointer(lane), a, b) }? };
                    for (register, dword) in
                        destination.into_iter().flat_map(|first| first..).zip(0..atomic.bytes() / 4)
                    {
                        wave.row_mut(register)[lane] = (old >> (32 * dword)) as u32;
                    }
                }
            }
            Self::LoadToLds { bytes, signed, slots } => {
                let (offsets, base, stored) = (slots.offsets(wave), lds.base(), bytes.max(4));
                let inside = exec & lds.lanes_inside(&offsets, stored.into());
                let loaded = &mut [Row::ZERO; 4][..usize::from(stored / 4)];
                // SAFETY: the caller's promise for the load, and the store is within the LDS.
                unsafe {
                    match bytes {
                        4.. => load_dwords(loaded, lanes, pointer),
                        _ => loaded[0] = load_extended(bytes, signed, lanes, pointer),
                    }
                    store(loaded, stored, 0, inside, |lane| base.wrapping_add(offsets[lane] as usize));
                }
            }
        }
        Ok(())
    }
}

/// # Safety
/// As for [`Transfer::run`].
#[inline(always)]
unsafe fn load_dwords(rows: &mut [Row], lanes: u64, pointer: impl Fn(usize) -> *mut u8) {
    if let Some(count) = whole_wave(lanes) {
        if let Some(rows) = rows.as_mut_array::<4>() {
            // SAFETY: the caller's promise.
            return unsafe { quads::load(rows, count, pointer) };
        } else if let Some(rows) = rows.as_mut_array::<2>() {
            // SAFETY: the caller's promise.
            return unsafe { quads::load(rows, count, pointer) };
        }
    }
    for (index, pair) in rows.chunks_mut(2).enumerate() {
        let at = |lane| pointer(lane).wrapping_add(8 * index);
        match pair {
            [low, high] => each_lane(lanes, |lane| {
                // SAFETY: the caller's promise.
                let value: u64 = unsafe { read(at(lane)) };
                (low[lane], high[lane]) = (value as u32, (value >> 32) as u32);
            }),
            // SAFETY: the caller's promise.
            _ => each_lane(lanes, |lane| pair[0][lane] = unsafe { read(at(lane)) }),
        }
    }
}

/// # Safety
/// As for [`Transfer::run`].
#[inline(always)]
pub(super) unsafe fn load_extended(bytes: u8, signed: bool, lanes: u64, pointer: impl Fn(usize) -> *mut u8) -> Row {
    let mut row = Row::ZERO;
    // SAFETY: the caller's promise.
    unsafe {
        match bytes {
            1 => each_lane(lanes, |lane| row[lane] = read::<u8>(pointer(lane)).into()),
            _ => each_lane(lanes, |lane| row[lane] = read::<u16>(pointer(lane)).into()),
        }
    }
    if signed {
        let unused = 32 - 8 * u32::from(bytes);
        row.iter_mut().for_each(|value| *value = ((*value << unused) as i32 >> unused) as u32);
    }
    row
}

/// # Safety
/// As for [`Transfer::run`].
#[inline(always)]
unsafe fn store(rows: &[Row], bytes: u8, shift: u32, lanes: u64, pointer: impl Fn(usize) -> *mut u8) {
    if let Some((rows, count)) = rows.as_array().zip(whole_wave(lanes)) {
        // SAFETY: the caller's promise.
        return unsafe { quads::store(rows, count, pointer) };
    }
    for (index, pair) in rows.chunks(2).enumerate() {
        let at = |lane| pointer(lane).wrapping_add(8 * index);
        // SAFETY: the caller's promise.
        unsafe {
            match (pair, bytes) {
                ([low, high], _) => {
                    each_lane(lanes, |lane| write(at(lane), u64::from(low[lane]) | u64::from(high[lane]) << 32))
                }
                (_, 1) => each_lane(lanes, |lane| write(at(lane), (pair[0][lane] >> shift) as u8)),
                (_, 2) => each_lane(lanes, |lane| write(at(lane), (pair[0][lane] >> shift) as u16)),
                _ => each_lane(lanes, |lane| write(at(lane), pair[0][lane])),
            }
        }
    }
}
