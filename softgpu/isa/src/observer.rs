//! Watching a wave as it runs.

use crate::instruction::Operation;
use crate::{Footprint, Instruction, LANES, Wave};

/// Is shown the instructions that it asks for, just before a wave runs them.
pub trait Observer {
    /// Not zero. Observers with one id must ask for the same instructions.
    fn id(&self) -> u64;

    /// A tag for each time that the instruction at `pc` is to be shown.
    fn tags(&self, pc: u64) -> std::ops::Range<u32>;

    fn observe(&mut self, tag: u32, instruction: &Instruction, wave: &Wave);
}

impl Instruction {
    /// Shows what `wave` would touch. Scratch and lanes beyond a buffer's range are left out. Every active lane
    /// counts as reading what a scalar load does.
    pub fn footprints(&self, wave: &Wave, visit: &mut dyn FnMut(Footprint)) {
        match &self.operation {
            Operation::ScalarMemory(access) => access.footprint(wave, visit),
            Operation::VectorMemory(access) => access.footprints(wave, visit),
            _ => {}
        }
    }

    /// The lanes with which `wave` would touch its scratch memory, and the offset of each in its own.
    pub fn scratch_footprint(&self, wave: &Wave) -> Option<(u64, [u64; LANES])> {
        let Operation::VectorMemory(access) = &self.operation else { return None };
        let addresses = access.addressing.resolve(wave, access.transfer.bytes()).ok()?;
        (addresses.scratch != 0).then(|| (addresses.scratch, addresses.lanes.map(|address| (address as u32).into())))
    }
}
