//! Scalar instructions, and how their arithmetic runs.

mod control;
pub(crate) mod table;

pub(crate) use control::{Control, RegisterField};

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
    /// The result goes to `EXEC`, and the old `EXEC` to this pair.
    SaveExec(u8),
    /// The result goes to `EXEC` and to this pair.
    WriteExec(u8),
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
            Destination::SaveExec(register) => {
                wave.set_pair(register, b);
                wave.set_pair(EXEC, result);
            }
            Destination::WriteExec(register) => {
                wave.set_pair(register, result);
                wave.set_pair(EXEC, result);
            }
        }
    }
}
