//! What every format says about a dispatch, beside its figures.

use omniprobe_analyzers::summary::{Gap, variant_name};
use omniprobe_transport::{Dispatch, Kernel};

#[derive(Clone)]
pub(crate) struct Label<'a> {
    pub dispatch: &'a Dispatch,
    pub kernel: &'a Kernel,
    pub gaps: Vec<Gap>,
    /// AMD's layouts have no place for a process, so they name only those after the first.
    pub later_process: bool,
}

impl Label<'_> {
    /// `complete`, or what the dispatch lacks.
    pub fn coverage(&self) -> String {
        match self.gaps.is_empty() {
            true => "complete".into(),
            false => self.gaps.iter().map(Gap::to_string).collect::<Vec<_>>().join("; "),
        }
    }

    pub fn variant(&self) -> String {
        variant_name(self.kernel, self.dispatch.grid, self.dispatch.workgroup_size)
    }
}
