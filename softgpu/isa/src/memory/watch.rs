//! Tells a [`Watcher`] which bytes of global memory an instruction is about to touch.

use super::VectorMemory;
use super::scalar::{Action, ScalarMemory};
use super::transfer::Transfer;
use crate::AddressSpace;
use crate::lanes::lanes_of;
use crate::wave::Wave;

/// What an access does to its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    Read,
    Write,
    /// Both, as an atomic does.
    Update,
    /// An update that gives the wave the old value, so that what the wave does next can depend on who came first.
    Exchange,
}

/// Is shown every access to global memory just before it happens, on the thread that runs the wave.
pub trait Watcher: Send + Sync {
    /// The range is mapped and not empty. Neighbouring lanes come as one range.
    fn access(&self, start: u64, bytes: u64, effect: Effect);
}

fn show(watcher: &dyn Watcher, memory: &AddressSpace, (start, bytes): (u64, u64), effect: Effect) {
    // An instruction that reaches beyond the mapped pages faults, and touches nothing.
    if bytes > 0 && memory.contains(start, bytes) {
        watcher.access(start, bytes, effect);
    }
}

impl VectorMemory {
    #[inline(never)]
    pub fn show(&self, wave: &Wave, memory: &AddressSpace, watcher: &dyn Watcher) {
        let width = self.transfer.bytes();
        let Ok(addresses) = self.addressing.resolve(wave, width) else { return };
        let effect = match self.transfer {
            Transfer::Load { .. } | Transfer::TransposingLoad { .. } | Transfer::LoadToLds { .. } => Effect::Read,
            Transfer::Store { .. } => Effect::Write,
            Transfer::Atomic { destination: None, .. } => Effect::Update,
            Transfer::Atomic { .. } => Effect::Exchange,
        };
        let mut run = (0u64, 0);
        for lane in lanes_of(addresses.global) {
            let bytes = u64::from(addresses.room.as_ref().map_or(width, |room| width.min(room[lane] & !3)));
            match addresses.lanes[lane].checked_sub(run.0).filter(|&offset| offset <= run.1) {
                Some(offset) => run.1 = run.1.max(offset + bytes),
                None => show(watcher, memory, std::mem::replace(&mut run, (addresses.lanes[lane], bytes)), effect),
            }
        }
        show(watcher, memory, run, effect);
    }
}

impl ScalarMemory {
    #[inline(never)]
    pub fn show(&self, wave: &Wave, memory: &AddressSpace, watcher: &dyn Watcher) {
        let (address, dwords) = self.resolve(wave);
        let effect = match self.action {
            Action::Load | Action::NarrowLoad { .. } => Effect::Read,
            Action::Store => Effect::Write,
            Action::Atomic { returns: false, .. } => Effect::Update,
            Action::Atomic { .. } => Effect::Exchange,
        };
        show(watcher, memory, (address, self.unit() * u64::from(dwords)), effect);
    }
}
