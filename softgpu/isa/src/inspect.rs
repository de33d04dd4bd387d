//! What an instruction does, for those who look at code or watch it run.

use crate::instruction::Operation;
use crate::scalar::Control;
use crate::{Instruction, LANES, Pause, Wave};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Lds,
    /// Either of those or scratch, by each lane's address.
    Flat,
    Scratch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    Atomic,
}

/// How an instruction touches memory. On gfx90a a buffer may turn out to be scratch, and is `Global` here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub space: Space,
    pub kind: AccessKind,
    /// For each lane.
    pub bytes: u32,
    /// It happens twice, at two offsets, as in `ds_read2`.
    pub paired: bool,
    /// It also writes a dword of LDS for each lane.
    pub fills_lds: bool,
}

/// The lanes of one access that go to global memory or to LDS.
pub struct Footprint<'a> {
    pub is_lds: bool,
    pub lanes: u64,
    pub addresses: &'a [u64; LANES],
}

/// Where a wave goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// Perhaps this many bytes on from the next instruction.
    Branch(i32),
    /// Somewhere else, and then back.
    Call,
    /// To an address in a register.
    Jump,
    End,
}

/// Is shown the instructions that it asks for, just before a wave runs them.
pub trait Observer {
    /// Not zero. Observers with one id must ask for the same instructions.
    fn id(&self) -> u64;

    /// A tag for each time that the instruction at `pc` is to be shown.
    fn tags(&self, pc: u64) -> std::ops::Range<u32>;

    fn observe(&mut self, tag: u32, instruction: &Instruction, wave: &Wave);
}

impl Instruction {
    pub fn access(&self) -> Option<Access> {
        match &self.operation {
            Operation::ScalarMemory(access) => Some(access.describe()),
            Operation::VectorMemory(access) => Some(access.describe()),
            _ => None,
        }
    }

    /// Shows what `wave` would touch. Scratch and lanes beyond a buffer's range are left out. Every active lane
    /// counts as reading what a scalar load does.
    pub fn footprints(&self, wave: &Wave, visit: &mut dyn FnMut(Footprint)) {
        match &self.operation {
            Operation::ScalarMemory(access) => access.footprint(wave, visit),
            Operation::VectorMemory(access) => access.footprints(wave, visit),
            _ => {}
        }
    }

    pub fn flow(&self) -> Flow {
        match self.operation {
            Operation::Control(Control::Branch { offset, .. }) => Flow::Branch(offset),
            Operation::Control(Control::Call { .. } | Control::Jump { link: Some(_), .. }) => Flow::Call,
            Operation::Control(Control::Jump { .. }) => Flow::Jump,
            Operation::Control(Control::Pause(Pause::End) | Control::Trap) => Flow::End,
            _ => Flow::Next,
        }
    }

    /// Whether it acts on the active lanes, and not on the wave as a whole.
    pub fn is_per_lane(&self) -> bool {
        matches!(self.operation, Operation::Vector(_) | Operation::Packed(_) | Operation::VectorMemory(_))
    }
}
