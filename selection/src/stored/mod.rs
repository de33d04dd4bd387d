//! Filters what a file holds, as the preload and the probes would have filtered the run.
//!
//! [`Filtered`] stands between a source and its sink. A file need not hold its dispatches in the order of their
//! launches, so a filter that counts launches first needs a [`Census`] of the whole file.

mod census;
mod filtered;
mod records;

use std::sync::Arc;

use omniprobe_instrument::scope::Scope;
use omniprobe_transport::control::{Choices, Settings};
use omniprobe_transport::{Dispatch, Process, WorkgroupFilter};

pub use self::census::{Census, Chosen};
pub use self::filtered::{Filtered, FilteredReader};
use crate::{DispatchFilter, KernelFilter, PatternError};

/// All the filters of one command.
pub struct Filters {
    kernels: KernelFilter,
    dispatches: DispatchFilter,
    workgroups: WorkgroupFilter,
    scope: Scope,
    has_names: bool,
    has_libraries: bool,
}

impl Filters {
    /// `scope` is that of `settings`, parsed.
    pub fn new(settings: &Settings, choices: &Choices, scope: Scope) -> Result<Self, PatternError> {
        Ok(Self {
            kernels: KernelFilter::new(settings)?,
            dispatches: DispatchFilter::new(settings, choices, fastrand::u64(..)),
            workgroups: settings.filter,
            scope,
            has_names: settings.kernels.is_some(),
            has_libraries: !settings.excluded_libraries.is_empty(),
        })
    }

    /// Whether nothing is filtered.
    pub fn keep_everything(&self) -> bool {
        !(self.has_names || self.has_libraries || self.need_census() || self.look_at_records())
    }

    /// Whether [`Filtered`] must be given what a [`Census`] has chosen.
    pub fn need_census(&self) -> bool {
        !self.dispatches.is_everything()
    }

    fn look_at_records(&self) -> bool {
        self.workgroups != WorkgroupFilter::ALL || !self.scope.is_everything()
    }
}

/// What names a dispatch in every reading of a file.
type DispatchKey = (Arc<Process>, u64);

fn key(dispatch: &Dispatch) -> DispatchKey {
    (dispatch.process.clone(), dispatch.id)
}

#[cfg(test)]
mod tests;
