//! What all of a GPU's dispatches share.

use std::sync::Arc;

use omniprobe_arch::Architecture;
use omniprobe_isa::{AddressSpace, Interpreter};

use crate::clock::Clock;
use crate::error::Error;
use crate::observation::ObservedKernels;
use crate::watch::{DispatchWatcher, Watchers};

/// One software GPU.
pub struct Gpu {
    pub(crate) architecture: &'static Architecture,
    pub(crate) memory: Arc<AddressSpace>,
    pub(crate) clock: Clock,
    observed_kernels: ObservedKernels,
    pub(crate) watchers: Watchers,
}

impl Gpu {
    /// A GPU whose kernels can reach `memory` and nothing else. It fails if the interpreter does not know the architecture.
    pub fn new(architecture: &'static Architecture, memory: Arc<AddressSpace>) -> Result<Self, Error> {
        if !architecture.is_interpreted() {
            return Err(Error::NotEmulated(architecture.name));
        }
        let (clock, observed_kernels, watchers) = Default::default();
        Ok(Self { architecture, memory, clock, observed_kernels, watchers })
    }

    /// The kernels whose accesses and blocks are recorded.
    pub fn observed_kernels(&self) -> &ObservedKernels {
        &self.observed_kernels
    }

    /// Has `watcher` follow the next dispatch whose packet has this completion signal.
    pub fn watch_dispatch(&self, completion_signal: u64, watcher: Arc<dyn DispatchWatcher>) {
        self.watchers.add(completion_signal, watcher);
    }

    /// Each thread that runs waves needs one of its own.
    pub(crate) fn interpreter(&self) -> Interpreter<'_> {
        Interpreter::for_architecture(self.architecture, &self.memory)
    }
}
