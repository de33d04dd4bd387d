//! Memory instructions. Whatever the encoding, `address` finds each lane's address and space, this module checks them
//! and turns them into host pointers, and `transfer` moves the data.

pub(crate) mod address;
pub(crate) mod atomic;
mod quads;
pub(crate) mod scalar;
pub(crate) mod transfer;
pub(crate) mod transpose;
mod volatile;
pub(crate) mod watch;

pub(crate) use scalar::ScalarMemory;

use crate::lanes::{LANES, Row, lanes_of};
use crate::local::Lds;
use crate::wave::Wave;
use crate::{AddressSpace, Cause};
use address::{Addresses, Addressing};
use transfer::Transfer;

/// Up to this distance between its lanes, checking all the pages that an access spans is quicker than checking each lane.
const LONGEST_SPAN: u64 = 16 << 20;

/// The lanes of one access that go to global memory or to LDS.
pub struct Footprint<'a> {
    pub is_lds: bool,
    pub lanes: u64,
    pub addresses: &'a [u64; LANES],
}

/// A load, store or atomic with an address for each lane.
pub(crate) struct VectorMemory {
    pub addressing: Addressing,
    pub transfer: Transfer,
    /// The other access of `ds_read2` and its like, and its distance from the first.
    pub second: Option<(u32, Transfer)>,
}

impl VectorMemory {
    pub fn footprints(&self, wave: &Wave, visit: &mut dyn FnMut(Footprint)) {
        let Ok(Addresses { lanes: addresses, global, lds, .. }) = self.addressing.resolve(wave, self.transfer.bytes())
        else {
            return;
        };
        if global != 0 {
            visit(Footprint { is_lds: false, lanes: global, addresses: &addresses });
        }
        if let Transfer::LoadToLds { slots, .. } = self.transfer {
            visit(Footprint { is_lds: true, lanes: wave.exec(), addresses: &slots.offsets(wave).map(u64::from) });
        }
        for distance in std::iter::once(0).chain(self.second.map(|second| second.0)).filter(|_| lds != 0) {
            let addresses = &addresses.map(|address| (address as u32).wrapping_add(distance).into());
            visit(Footprint { is_lds: true, lanes: lds, addresses });
        }
    }

    #[inline(always)]
    pub fn run(&self, wave: &mut Wave, lds: &mut Lds, memory: &AddressSpace) -> Result<(), Cause> {
        if wave.exec() == 0 {
            return Ok(());
        }
        if let Some(mut offsets) = self.addressing.lds_offsets(wave) {
            for (distance, transfer) in std::iter::once((0, self.transfer)).chain(self.second) {
                offsets.iter_mut().for_each(|offset| *offset = offset.wrapping_add(distance));
                access_lds(transfer, &offsets, wave, lds)?;
            }
            return Ok(());
        }
        let bytes = self.transfer.bytes();
        let addresses = self.addressing.resolve(wave, bytes)?;
        match addresses.room {
            None => access(self.transfer, &addresses, wave, lds, memory),
            Some(room) => access_by_dwords(self.transfer, addresses, &room, wave, lds, memory),
        }
    }
}

#[inline(always)]
fn access_lds(transfer: Transfer, offsets: &Row, wave: &mut Wave, lds: &mut Lds) -> Result<(), Cause> {
    let (inside, base) = (wave.exec() & lds.lanes_inside(offsets, transfer.bytes()), lds.base());
    // SAFETY: those lanes' accesses lie within the LDS, which is borrowed.
    unsafe { transfer.run(wave, lds, inside, move |lane| base.wrapping_add(offsets[lane] as usize)) }
}

#[inline(always)]
fn access(
    transfer: Transfer,
    addresses: &Addresses,
    wave: &mut Wave,
    lds: &mut Lds,
    memory: &AddressSpace,
) -> Result<(), Cause> {
    let bytes = transfer.bytes();
    check_mapped(addresses, bytes.into(), memory)?;
    let mut pointers = addresses.lanes;
    if memory.hides_pages() {
        lanes_of(addresses.global).for_each(|lane| pointers[lane] = memory.host_address(pointers[lane]));
    }
    let mut reached = addresses.global | addresses.scratch;
    if addresses.lds | addresses.scratch != 0 {
        let offsets = Row(pointers.map(|address| address as u32));
        let (scratch, stride) = wave.scratch.reach(&offsets, addresses.scratch, bytes)?;
        for lane in lanes_of(addresses.scratch) {
            pointers[lane] = scratch as u64 + lane as u64 * stride + u64::from(offsets[lane]);
        }
        lanes_of(addresses.lds).for_each(|lane| pointers[lane] = lds.base() as u64 + u64::from(offsets[lane]));
        reached |= addresses.lds & lds.lanes_inside(&offsets, bytes);
    }
    // SAFETY: each lane that is reached points at mapped memory, or within the LDS or the wave's scratch.
    unsafe { transfer.run(wave, lds, reached, |lane| pointers[lane] as *mut u8) }
}

/// A buffer's range is checked one dword at a time, so an access that straddles its end is done in part.
#[cold]
fn access_by_dwords(
    transfer: Transfer,
    mut addresses: Addresses,
    room: &Row,
    wave: &mut Wave,
    lds: &mut Lds,
    memory: &AddressSpace,
) -> Result<(), Cause> {
    let mut end = 0;
    for part in transfer.dwords() {
        end += part.bytes();
        addresses.global &= Row(room.map(|room| if room >= end { u32::MAX } else { 0 })).as_mask();
        access(part, &addresses, wave, lds, memory)?;
        addresses.lanes.iter_mut().for_each(|address| *address = address.wrapping_add(4));
    }
    Ok(())
}

#[inline(always)]
fn check_mapped(addresses: &Addresses, bytes: u64, memory: &AddressSpace) -> Result<(), Cause> {
    let Some(first) = lanes_of(addresses.global).next().map(|lane| addresses.lanes[lane]) else { return Ok(()) };
    // Distances of 32 bits compare eight at a time. They start below the first lane, so that they have no sign.
    let (origin, active) = (first.saturating_sub(LONGEST_SPAN), Row::from_mask(addresses.global));
    let (mut lowest, mut highest, mut beyond) = (u32::MAX, 0, 0);
    for lane in 0..LANES {
        let distance = addresses.lanes[lane].wrapping_sub(origin);
        lowest = lowest.min(distance as u32 | !active[lane]);
        highest = highest.max(distance as u32 & active[lane]);
        beyond |= (distance >> 32) as u32 & active[lane];
    }
    let is_near = beyond == 0 && u64::from(highest - lowest) < LONGEST_SPAN;
    let end = origin.checked_add(u64::from(highest) + bytes - 1).filter(|_| is_near);
    if end.is_some_and(|last| memory.spans(origin + u64::from(lowest), last)) {
        return Ok(());
    }
    let mut active = lanes_of(addresses.global).map(|lane| addresses.lanes[lane]);
    active.find(|&address| !memory.contains(address, bytes)).map_or(Ok(()), |address| Err(Cause::Unmapped(address)))
}
