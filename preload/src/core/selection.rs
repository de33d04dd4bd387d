//! Which kernels and dispatches the user asked for.

use omniprobe_selection::{DispatchFilter, KernelFilter, PatternError};
use omniprobe_transport::Kernel;
use omniprobe_transport::control::{Choices, Settings, Unchanged};

/// The daemon's settings, ready to be applied.
pub struct Selection {
    instrument: bool,
    kernels: KernelFilter,
    pub dispatches: DispatchFilter,
}

impl Selection {
    pub fn new(settings: &Settings, choices: &Choices, seed: u64) -> Result<Self, PatternError> {
        Ok(Self {
            instrument: settings.instrument,
            kernels: KernelFilter::new(settings)?,
            dispatches: DispatchFilter::new(settings, choices, seed),
        })
    }

    /// Whether any dispatch of `kernel`, which came from the file `library`, is to be instrumented.
    pub fn wants(&self, kernel: &Kernel, library: Option<&str>) -> Result<(), Unchanged> {
        match self.kernels.wants(kernel, library) {
            Ok(()) | Err(Unchanged::Skipped(_)) if !self.instrument => Err(Unchanged::Deselected),
            wanted => wanted,
        }
    }

    /// Whether the library filter names the file at `path`.
    pub fn excludes(&self, path: &str) -> bool {
        self.kernels.excludes(path)
    }
}
