//! Makes instrumented clones of CUDA kernels from their PTX.
//!
//! A [`Program`] holds the PTX of one loaded module. [`Program::clone_kernel`] gives a module of its own for one
//! kernel: the kernel and the functions that it calls, with probes before their accesses and around their blocks, and
//! the device code in `device/nvidia/`. [`abi`] says how to feed the clone and read its results.
//!
//! A kernel that has no PTX gets the same probes through a [`patch`] of its machine code.

pub mod abi;
mod access;
mod addresses;
mod copies;
mod emit;
mod increments;
mod inline;
mod listing;
mod merge;
pub mod patch;
mod places;
mod plan;
mod program;
mod sharing;
mod statement;
mod sums;
mod token;
pub mod toolkit;
mod unit;
mod values;
pub mod work;

pub use listing::Listing;
pub use program::Program;
pub use unit::Unit;

use omniprobe_transport::{Probes, SiteTable, Stretch};

use crate::scope::Scope;

/// No larger PTX is read.
pub const MAX_PTX_BYTES: usize = 1 << 30;

/// What a clone is to do.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub probes: Probes,
    /// Count accesses on the device, and send only examples.
    pub count: bool,
    pub scope: &'a Scope,
    /// The most registers that a thread may use, unless the kernel has a limit of its own.
    pub max_registers: u32,
}

/// A module whose one kernel has the original's name and one more parameter, [`abi::Orders`].
#[derive(Debug)]
pub struct KernelClone {
    pub ptx: String,
    /// The limit to compile it with, which also binds the functions that the kernel calls.
    pub max_registers: u32,
    pub sites: SiteTable,
    pub counters: abi::Counters,
    /// The original module's variables, whose addresses must follow the [`abi::Link`] in [`abi::LINK_SYMBOL`].
    pub variables: Vec<String>,
}

impl Program {
    /// Makes the clone of the kernel whose symbol is `name`.
    pub fn clone_kernel(&self, name: &str, options: &Options) -> Result<KernelClone, Error> {
        let reach = self.reach(name)?;
        let plan = plan::plan(self, &reach, options);
        let (ptx, variables) = emit::module(self, &reach, &plan, options);
        let own_limit = reach.functions[0].head.windows(2).find(|pair| pair[0].text == ".maxnreg");
        let max_registers =
            own_limit.and_then(|pair| pair[1].integer()).map_or(options.max_registers, |limit| limit as u32);
        Ok(KernelClone { ptx, max_registers, sites: plan.sites, counters: plan.counters, variables })
    }

    /// The instructions of each block site that such a clone has, with their types and shapes.
    pub fn stretches(&self, name: &str, options: &Options) -> Result<Vec<Stretch>, Error> {
        Ok(plan::plan(self, &self.reach(name)?, options).stretches)
    }
}

/// Why a kernel has no clone, as a clause about the kernel.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("its PTX is larger than {MAX_PTX_BYTES} bytes")]
    TooLarge,
    #[error("its PTX could not be read: {0}")]
    Syntax(&'static str),
    #[error("its module's PTX does not hold it")]
    NoSuchKernel,
    #[error("it calls through a pointer or a virtual function, which would lead back into the original's code")]
    IndirectCall,
    #[error("it takes the address of the function or kernel {0}, which only its own module can give")]
    FunctionAddress(String),
    #[error("it uses {0}, which its PTX declares but does not define as plain memory")]
    ForeignSymbol(String),
}

#[cfg(test)]
mod tests;
#[cfg(test)]
mod warp;
