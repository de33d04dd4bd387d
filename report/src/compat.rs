//! The parts of version 0.1's interface that are now fronts for something more general.

use std::io::Write;

use omniprobe_analyzers::registry::Registration;
use omniprobe_transport::Coverage;

use crate::format::OpenError;
use crate::session::{Ending, Options, Selected, Session};

/// The analyzers of version 0.1. [`omniprobe_analyzers::registry`] has them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    /// Excess cache lines and bank conflicts.
    MemoryAnalysis,
    /// Accesses by page, buffer and time.
    Heatmap,
    /// A row for each access.
    AddressLogger,
    /// The time in each basic block.
    BasicBlockAnalysis,
    /// A row for each entry into a basic block.
    BasicBlockLogger,
}

impl Builtin {
    /// Every variant.
    pub const ALL: [Self; 5] =
        [Self::MemoryAnalysis, Self::Heatmap, Self::AddressLogger, Self::BasicBlockAnalysis, Self::BasicBlockLogger];

    /// The name by which users choose it.
    pub fn name(self) -> &'static str {
        match self {
            Self::MemoryAnalysis => "MemoryAnalysis",
            Self::Heatmap => "Heatmap",
            Self::AddressLogger => "AddressLogger",
            Self::BasicBlockAnalysis => "BasicBlockAnalysis",
            Self::BasicBlockLogger => "BasicBlockLogger",
        }
    }

    /// The analyzer of this name, or the one that AMD's handler library of this path holds.
    pub fn find(name: &str) -> Option<Self> {
        let row = Registration::find(name)?;
        Self::ALL.into_iter().find(|builtin| builtin.name() == row.name)
    }

    pub(crate) fn registration(self) -> &'static Registration {
        Registration::find(self.name()).expect("released analyzers stay in the registry")
    }
}

impl From<Builtin> for Selected {
    fn from(builtin: Builtin) -> Self {
        builtin.registration().into()
    }
}

impl Session {
    /// [`Session::open_as`], in the format that the options give.
    pub fn open(options: &Options, analyzers: Vec<Selected>) -> Result<Self, OpenError> {
        Self::open_as(options.format().into(), options, analyzers).map_err(OpenError::from_setup)
    }

    /// [`Session::conclude`], which then prints the messages on stderr.
    pub fn finish(self, coverage: &Coverage) -> Ending {
        let conclusion = self.conclude(coverage);
        for message in conclusion.messages {
            let line = format!("omniprobe: {message}\n");
            // The test harness captures only the macro, which would panic if stderr were closed.
            if cfg!(test) { eprint!("{line}") } else { drop(std::io::stderr().write_all(line.as_bytes())) }
        }
        conclusion.ending
    }
}

impl Ending {
    /// The `omniprobe` command's exit status, when the program itself succeeded.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Complete => 0,
            Self::GateFailed => 3,
            Self::Failed => 125,
        }
    }
}
