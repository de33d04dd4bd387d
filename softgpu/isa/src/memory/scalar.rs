//! Scalar loads, stores and atomics: one access for the whole wave.

use super::address::Descriptor;
use super::atomic::Atomic;
use super::transfer::load_extended;
use super::volatile::{read, write};
use crate::wave::Wave;
use crate::{AddressSpace, Cause, Footprint, LANES};

pub(crate) struct ScalarMemory {
    /// A pair that holds an address, or four registers that describe a buffer.
    pub base: u8,
    pub is_buffer: bool,
    pub offset: i32,
    pub offset_register: Option<u8>,
    pub data: u8,
    pub dwords: u8,
    pub action: Action,
}

#[derive(Clone, Copy)]
pub(crate) enum Action {
    Load,
    /// Loads less than a dword, from any address.
    NarrowLoad {
        bytes: u8,
        signed: bool,
    },
    Store,
    Atomic {
        atomic: Atomic,
        returns: bool,
    },
}

impl ScalarMemory {
    pub fn footprint(&self, wave: &Wave, visit: &mut dyn FnMut(Footprint)) {
        if let (address, 1..) = self.resolve(wave) {
            visit(Footprint { is_lds: false, lanes: wave.exec(), addresses: &[address; LANES] });
        }
    }

    /// The bytes of each of its registers that are in memory.
    #[inline(always)]
    pub(super) fn unit(&self) -> u64 {
        if let Action::NarrowLoad { bytes, .. } = self.action { bytes.into() } else { 4 }
    }

    /// The address, and for how many of its registers it is in range.
    #[inline(always)]
    pub(super) fn resolve(&self, wave: &Wave) -> (u64, u8) {
        let offset = i64::from(self.offset) + self.offset_register.map_or(0, |register| wave.sgpr(register).into());
        let (base, dwords) = if self.is_buffer {
            let Descriptor { base, stride, records, .. } = Descriptor::read(wave, self.base);
            let room = (i64::from(records) * i64::from(stride.max(1)) - offset) / self.unit() as i64;
            (base, room.clamp(0, self.dwords.into()) as u8)
        } else {
            (wave.pair(self.base), self.dwords)
        };
        (base.wrapping_add_signed(offset) & !(self.unit() - 1), dwords)
    }

    #[inline(always)]
    pub fn run(&self, wave: &mut Wave, memory: &AddressSpace) -> Result<(), Cause> {
        let (address, dwords) = self.resolve(wave);
        if dwords != 0 && !memory.contains(address, self.unit() * u64::from(dwords)) {
            return Err(Cause::Unmapped(address));
        }
        let start = memory.host_address(address);
        let pointer = |dword: u8| (start + 4 * u64::from(dword)) as *mut u8;
        match self.action {
            Action::Load => {
                for dword in 0..self.dwords {
                    // SAFETY: the dwords in range are mapped.
                    wave.set_sgpr(self.data + dword, if dword < dwords { unsafe { read(pointer(dword)) } } else { 0 });
                }
            }
            Action::NarrowLoad { bytes, signed } => {
                // SAFETY: as above.
                let loaded = unsafe { load_extended(bytes, signed, dwords.into(), |_| pointer(0)) };
                wave.set_sgpr(self.data, loaded[0]);
            }
            Action::Store => {
                // SAFETY: as above.
                (0..dwords).for_each(|dword| unsafe { write(pointer(dword), wave.sgpr(self.data + dword)) })
            }
            Action::Atomic { atomic, returns } => {
                let (a, b) = (wave.pair(self.data), wave.pair(self.data + self.dwords));
                // SAFETY: as above.
                let old = if dwords == self.dwords { unsafe { atomic.apply(pointer(0), a, b) }? } else { 0 };
                for dword in (0..self.dwords).filter(|_| returns) {
                    wave.set_sgpr(self.data + dword, (old >> (32 * dword)) as u32);
                }
            }
        }
        Ok(())
    }
}
