//! Scalar instructions: the SOP encodings, and how their arithmetic runs.

mod control;
mod table;

pub(crate) use control::Control;
use omniprobe_decoder::Format;

use crate::instruction::Operation;
use crate::operand::{Encoding, Scalar, Type};
use crate::wave::{EXEC, Wave};
use table::Function;

/// `destination = function(sources)`, which may also read and write `SCC`.
pub(crate) struct ScalarAlu {
    function: Function,
    sources: [Scalar; 2],
    destination: Destination,
}

#[derive(Clone, Copy)]
enum Destination {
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

fn destination(encoding: &Encoding) -> u8 {
    encoding.field(16, 7) as u8
}

pub(crate) fn decode(format: Format, encoding: &Encoding) -> Option<Operation> {
    // A comparison with a constant works as that of two sources does.
    let name = encoding.name.replace("s_cmpk_", "s_cmp_");
    let tables = [table::SOP2, table::SOP1, table::SOPC, table::SOPK];
    let Some(opcode) = tables.into_iter().flatten().find(|opcode| opcode.name == name) else {
        return control::decode(encoding);
    };
    let register = destination(encoding);
    let source = |index: usize| Scalar::decode(encoding.field(8 * index as u32, 8), opcode.sources[index], encoding);
    let sources = match format {
        Format::Sop1 => [source(0)?, Scalar::Register(if name.ends_with("exec_b64") { EXEC } else { register })],
        Format::Sopk => {
            let constant =
                if name.ends_with("u32") { encoding.field(0, 16) } else { encoding.signed_field(0, 16) as u32 };
            [Scalar::Register(register), Scalar::Constant(constant.into())]
        }
        _ => [source(0)?, source(1)?],
    };
    let destination = match opcode.result {
        Type::None => Destination::None,
        _ if name.ends_with("saveexec_b64") => Destination::SaveExec(register),
        _ if name.ends_with("wrexec_b64") => Destination::WriteExec(register),
        kind if kind.is_wide() => Destination::Pair(register),
        _ => Destination::Register(register),
    };
    Some(Operation::Scalar(ScalarAlu { function: opcode.function, sources, destination }))
}
