//! Finds, in what the program loaded, the PTX that its machine code was made from.

use std::borrow::Cow;

use omniprobe_codeobj::cubin;
use omniprobe_codeobj::fatbin::{self, Entry, Kind};
use omniprobe_instrument::ptx::{Program, Unit};

use super::driver::Outcome;

/// The architectures of a loaded function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Built {
    /// That of its PTX: `__CUDA_ARCH__`, less a zero.
    pub source: u32,
    pub machine: u32,
}

/// `sources` are sets of fatbins, cubins or PTX files; the first that has PTX is taken.
pub fn program(sources: &[Vec<Cow<'static, [u8]>>], built: Built) -> Outcome<Program> {
    for binaries in sources {
        let mut units = Vec::new();
        for binary in binaries {
            for text in ptx(binary, built).map_err(|error| error.to_string())? {
                units.push(Unit::parse(&text).map_err(|error| error.to_string())?);
            }
        }
        if !units.is_empty() {
            return Ok(Program::new(units).assembled_for(built.machine));
        }
    }
    let source = built.source;
    Err(format!(
        "it has no PTX for compute_{source}, from which its machine code was made; \
         build it with -lineinfo, or add -gencode arch=compute_{source},code=compute_{source}"
    ))
}

fn ptx(binary: &[u8], built: Built) -> Result<Vec<Cow<'_, [u8]>>, fatbin::Error> {
    let embedded = |cubin: &[u8]| cubin::embedded_ptx(cubin).into_iter().map(Cow::from).collect();
    if binary.starts_with(b"\x7fELF") {
        return Ok(embedded(binary));
    }
    let entries = match fatbin::entries(binary) {
        Err(fatbin::Error::NotFatbin) if binary.starts_with(b"!<arch>") => return Ok(Vec::new()),
        Err(fatbin::Error::NotFatbin) => return Ok(vec![binary.into()]),
        entries => entries?,
    };
    // PTX for any other architecture may have taken other `#if` branches than the code that the program runs.
    let best = |kind, architecture| {
        let fits = |entry: &&Entry| entry.kind == kind && entry.architecture == architecture;
        entries.iter().filter(fits).max_by_key(|entry| entry.is_specific())
    };
    let machine = best(Kind::Cubin, built.machine);
    let as_specific = |entry: &&Entry| {
        let specific = machine.map_or(entry.is_specific() && built.source == built.machine, Entry::is_specific);
        entry.kind == Kind::Ptx && entry.architecture == built.source && entry.is_specific() == specific
    };
    match (entries.iter().filter(as_specific).max_by_key(|entry| entry.is_specific()), machine) {
        (Some(source), _) => Ok(vec![source.contents()?]),
        (None, Some(machine)) => Ok(embedded(&machine.contents()?)),
        (None, None) => Ok(Vec::new()),
    }
}
