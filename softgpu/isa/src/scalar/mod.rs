//! Scalar instructions, and how their arithmetic runs.

mod control;
mod register;
pub(crate) mod table;

pub(crate) use control::Control;
pub(crate) use register::RegisterField;

use crate::operand::Scalar;
use crate::wave::{EXEC, Wave};
use table::Function;

/// `destination = function(sources)`, which may also read and write `SCC`.
pub(crate) struct ScalarAlu {
    pub function: Function,
    pub sources: [Scalar; 2],
    pub destination: Destination,
}

#[derive(Clone, Copy)]
pub(crate) enum Destination {
    None,
    Register(u8),
    Pair(u8),
    /// The result goes to `EXEC`, or to its low half. The register gets the old `EXEC` or else the result too.
    Exec {
        register: u8,
        saves_old: bool,
        wide: bool,
    },
}

impl ScalarAlu {
    #[inline(always)]
    pub fn run(&self, wave: &mut Wave) {
        let (a, b) = (self.sources[0].read(wave), self.sources[1].read(wave));
        let result = (self.function)(a, b, &mut wave.scc);
        match self.destination {
            Destination::None => {}
            Destination::Register(register) => wave.set_sgpr(register, result as u32),
            Destination::Pair(register) => wave.set_pair(register, result),
            Destination::Exec { register, saves_old, wide } => {
                for (register, value) in [(register, if saves_old { b } else { result }), (EXEC, result)] {
                    if wide { wave.set_pair(register, value) } else { wave.set_sgpr(register, value as u32) }
                }
            }
        }
    }
}
