//! How each kind of memory instruction finds its lanes' addresses.

use crate::Cause;
use crate::lanes::{LANES, Row};
use crate::local::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::operand::Scalar;
use crate::wave::{M0, Wave};
use RangeCheck::*;

#[derive(Clone, Copy)]
pub(crate) enum Addressing {
    /// With no register, lanes take consecutive dwords from `M0`.
    Lds {
        register: Option<u16>,
        offset: u32,
    },
    Flat {
        register: u16,
        offset: i32,
    },
    /// With a scalar base, the register holds 32 bits. Otherwise it is a pair.
    Global {
        base: Option<u8>,
        register: u16,
        offset: i32,
    },
    /// Lanes take consecutive dwords from a scalar base.
    GlobalByLane {
        base: u8,
        offset: i32,
    },
    Scratch {
        base: Option<u8>,
        register: Option<u16>,
        offset: i32,
    },
    Buffer(BufferAddressing),
}

#[derive(Clone, Copy)]
pub(crate) struct BufferAddressing {
    pub descriptor: u8,
    pub index: Option<u16>,
    pub register: Option<u16>,
    pub scalar_offset: Scalar,
    pub offset: u32,
    /// On Radeon the descriptor says how its range is checked. On gfx9 that follows from how it is used.
    pub descriptor_names_check: bool,
}

/// When an access lies in a buffer, in the order of Radeon's numbers for these.
#[derive(Clone, Copy)]
enum RangeCheck {
    WithinRecord,
    Index,
    NotEmpty,
    Bytes,
    Always,
}

/// An address for each lane, and which lanes go to which space. An active lane in none is out of a buffer's range.
pub(crate) struct Addresses {
    /// For LDS and scratch, only the low 32 bits count.
    pub lanes: [u64; LANES],
    pub global: u64,
    pub lds: u64,
    pub scratch: u64,
    /// The bytes left in the buffer for each lane, if some lane's access straddles its end.
    pub room: Option<Row>,
}

impl Addresses {
    #[inline(always)]
    fn new(address: impl Fn(usize) -> u64) -> Self {
        let mut lanes = [0; LANES];
        for (lane, slot) in lanes.iter_mut().enumerate() {
            *slot = address(lane);
        }
        Self { lanes, global: 0, lds: 0, scratch: 0, room: None }
    }

    /// Leaves out the lanes that have no `room` in their buffer for an access of `bytes`.
    #[inline(always)]
    fn limit(&mut self, bytes: u32, room: impl Fn(usize) -> u32) {
        self.global &= lanes_where(|lane| room(lane) >= bytes.min(4));
        if self.global & lanes_where(|lane| room(lane) < bytes) != 0 {
            self.room = Some(Row(std::array::from_fn(room)));
        }
    }
}

#[inline(always)]
fn row_or_zero(wave: &Wave, register: Option<u16>) -> &Row {
    register.map_or(&Row::ZERO, |register| wave.row(register))
}

#[inline(always)]
fn lanes_where(test: impl Fn(usize) -> bool) -> u64 {
    let mut row = Row::ZERO;
    for lane in 0..LANES {
        row[lane] = if test(lane) { u32::MAX } else { 0 };
    }
    row.as_mask()
}

/// A place in LDS for each lane, one after another from `M0` on.
#[derive(Clone, Copy)]
pub(crate) struct LdsSlots {
    pub offset: u32,
    pub stride: u8,
    /// The bits of `M0` that count.
    pub base_bits: u8,
}

impl LdsSlots {
    #[inline(always)]
    pub fn offsets(self, wave: &Wave) -> Row {
        let first = (wave.sgpr(M0) & ((1 << self.base_bits) - 1)).wrapping_add(self.offset);
        Row(std::array::from_fn(|lane| first.wrapping_add(u32::from(self.stride) * lane as u32)))
    }
}

impl Addressing {
    /// The lanes' addresses, if this always goes to LDS.
    #[inline(always)]
    pub fn lds_offsets(&self, wave: &Wave) -> Option<Row> {
        let Self::Lds { register, offset } = *self else { return None };
        let Some(register) = register else { return Some(LdsSlots { offset, stride: 4, base_bits: 16 }.offsets(wave)) };
        let mut offsets = *wave.row(register);
        offsets.iter_mut().for_each(|address| *address = address.wrapping_add(offset));
        Some(offsets)
    }

    #[inline(always)]
    pub fn resolve(&self, wave: &Wave, bytes: u32) -> Result<Addresses, Cause> {
        let exec = wave.exec();
        let mut addresses;
        match *self {
            Self::Lds { .. } => {
                let offsets = self.lds_offsets(wave).unwrap_or(Row::ZERO);
                addresses = Addresses::new(|lane| offsets[lane].into());
                addresses.lds = exec;
            }
            Self::Flat { register, offset } | Self::Global { base: None, register, offset } => {
                let (low, high) = (wave.row(register), wave.row(register + 1));
                let address = |lane: usize| u64::from(low[lane]) | u64::from(high[lane]) << 32;
                addresses = Addresses::new(|lane| address(lane).wrapping_add_signed(offset.into()));
                if matches!(self, Self::Flat { .. }) {
                    addresses.lds = exec & lanes_where(|lane| high[lane] == (LDS_APERTURE >> 32) as u32);
                    addresses.scratch = exec & lanes_where(|lane| high[lane] == (SCRATCH_APERTURE >> 32) as u32);
                }
                addresses.global = exec & !(addresses.lds | addresses.scratch);
            }
            Self::Global { base: Some(base), register, offset } => {
                let (base, offsets) = (wave.pair(base).wrapping_add_signed(offset.into()), wave.row(register));
                addresses = Addresses::new(|lane| base.wrapping_add(offsets[lane].into()));
                addresses.global = exec;
            }
            Self::GlobalByLane { base, offset } => {
                let base = wave.pair(base).wrapping_add_signed(offset.into());
                addresses = Addresses::new(|lane| base.wrapping_add(4 * lane as u64));
                addresses.global = exec;
            }
            Self::Scratch { base, register, offset } => {
                let base = base.map_or(0, |base| wave.sgpr(base)).wrapping_add_signed(offset);
                let offsets = row_or_zero(wave, register);
                addresses = Addresses::new(|lane| base.wrapping_add(offsets[lane]).into());
                addresses.scratch = exec;
            }
            Self::Buffer(buffer) => return buffer.resolve(wave, bytes),
        }
        Ok(addresses)
    }
}

/// The four scalar registers that describe a buffer.
pub(crate) struct Descriptor {
    pub base: u64,
    pub stride: u32,
    /// In bytes for a raw buffer, and in strides for a structured one.
    pub records: u32,
    /// Two bits, of which gfx9 has only the higher.
    swizzle: u8,
    adds_lane: bool,
    named_check: RangeCheck,
}

impl Descriptor {
    #[inline(always)]
    pub fn read(wave: &Wave, register: u8) -> Self {
        let (first, second) = (wave.pair(register), wave.pair(register + 2));
        Self {
            base: first & ((1 << 48) - 1),
            stride: (first >> 48) as u32 & 0x3fff,
            records: second as u32,
            swizzle: (first >> 62) as u8,
            adds_lane: second >> 55 & 1 != 0,
            named_check: [WithinRecord, Index, NotEmpty, Bytes][(second >> 60 & 3) as usize],
        }
    }
}

impl BufferAddressing {
    #[inline(always)]
    fn resolve(&self, wave: &Wave, bytes: u32) -> Result<Addresses, Cause> {
        let Descriptor { base, stride, records, swizzle, adds_lane, named_check } =
            Descriptor::read(wave, self.descriptor);
        let scalar_offset = self.scalar_offset.read(wave) as u32;
        let base = base + u64::from(scalar_offset);
        let (indices, offsets) = (row_or_zero(wave, self.index), row_or_zero(wave, self.register));
        let offset = |lane: usize| offsets[lane].wrapping_add(self.offset);
        if swizzle > u8::from(!self.descriptor_names_check) {
            if !adds_lane || self.descriptor_names_check {
                return Err(Cause::Unsupported("a swizzled buffer other than scratch"));
            }
            // The base counts the bytes of the whole wave.
            let mut addresses = Addresses::new(|lane| offset(lane).wrapping_add((base / LANES as u64) as u32).into());
            addresses.scratch = wave.exec();
            return Ok(addresses);
        }
        let index = |lane: usize| indices[lane].wrapping_add(if adds_lane { lane as u32 } else { 0 });
        let mut addresses =
            Addresses::new(|lane| base + u64::from(index(lane)) * u64::from(stride) + u64::from(offset(lane)));
        let check = match self.index {
            _ if self.descriptor_names_check => named_check,
            // Such a buffer is private memory.
            _ if adds_lane => Always,
            Some(_) if stride != 0 => Index,
            _ => Bytes,
        };
        addresses.global = wave.exec();
        match check {
            // AMD's manuals for gfx9 leave the scalar offset out of the check, but the hardware counts it, and rocBLAS's
            // kernels rely on that to read zeros past the end of a matrix.
            Bytes => addresses.limit(bytes, |lane| records.saturating_sub(scalar_offset).saturating_sub(offset(lane))),
            WithinRecord => addresses
                .limit(bytes, |lane| if index(lane) < records { stride.saturating_sub(offset(lane)) } else { 0 }),
            Index => addresses.global &= lanes_where(|lane| index(lane) < records),
            NotEmpty if records == 0 => addresses.global = 0,
            NotEmpty | Always => {}
        }
        Ok(addresses)
    }
}
