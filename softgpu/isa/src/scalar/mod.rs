//! Scalar instructions: the SOP encodings, and how their arithmetic runs.

mod control;
mod table;

pub(crate) use control::{Control, decode_sopp};

use crate::instruction::{Decoded, Operation, mnemonic};
use crate::operand::{Encoding, Scalar, Type};
use crate::wave::{EXEC, Wave};
use table::{Function, Opcode};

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

impl Opcode {
    fn find(table: &'static [Self], code: u32) -> Option<&'static Self> {
        table.iter().find(|opcode| opcode.code == code)
    }

    fn source(&self, index: usize, code: u32, encoding: &Encoding) -> Option<Scalar> {
        Scalar::decode(code, self.sources[index], encoding)
    }

    fn with(&self, sources: [Scalar; 2], register: u8) -> Operation {
        let destination = match self.result {
            Type::None => Destination::None,
            _ if self.name.ends_with("saveexec_b64") => Destination::SaveExec(register),
            _ if self.name.ends_with("wrexec_b64") => Destination::WriteExec(register),
            kind if kind.is_wide() => Destination::Pair(register),
            _ => Destination::Register(register),
        };
        Operation::Scalar(ScalarAlu { function: self.function, sources, destination })
    }

    fn with_two_sources(&self, encoding: &Encoding) -> Decoded {
        let sources =
            [self.source(0, encoding.field(0, 8), encoding)?, self.source(1, encoding.field(8, 8), encoding)?];
        Some((self.name, self.with(sources, destination(encoding))))
    }
}

fn destination(encoding: &Encoding) -> u8 {
    encoding.field(16, 7) as u8
}

pub(crate) fn decode_sop2(encoding: &Encoding) -> Decoded {
    Opcode::find(table::SOP2, encoding.field(23, 7))?.with_two_sources(encoding)
}

pub(crate) fn decode_sopc(encoding: &Encoding) -> Decoded {
    match Opcode::find(table::SOPC, encoding.field(16, 7)) {
        Some(opcode) => opcode.with_two_sources(encoding),
        None => control::decode_sopc(encoding),
    }
}

pub(crate) fn decode_sop1(encoding: &Encoding) -> Decoded {
    let Some(opcode) = Opcode::find(table::SOP1, encoding.field(8, 8)) else {
        return control::decode_sop1(encoding);
    };
    let register = destination(encoding);
    let implied = Scalar::Register(if opcode.name.ends_with("exec_b64") { EXEC } else { register });
    Some((opcode.name, opcode.with([opcode.source(0, encoding.field(0, 8), encoding)?, implied], register)))
}

pub(crate) fn decode_sopk(encoding: &Encoding) -> Decoded {
    let (code, register) = (encoding.field(23, 5), destination(encoding));
    let (name, opcode) = match code {
        2..=13 => {
            let opcode = Opcode::find(table::SOPC, code - 2)?;
            (mnemonic(&["s_cmpk", opcode.name.strip_prefix("s_cmp")?]), opcode)
        }
        0 | 1 | 14 | 15 => Opcode::find(table::SOPK, code).map(|opcode| (opcode.name, opcode))?,
        _ => return control::decode_sopk(encoding),
    };
    let constant = if name.ends_with("u32") { encoding.field(0, 16) } else { encoding.signed_field(0, 16) as u32 };
    Some((name, opcode.with([Scalar::Register(register), Scalar::Constant(constant.into())], register)))
}
