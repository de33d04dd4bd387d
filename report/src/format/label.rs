//! What every format says about a dispatch, beside its figures.

use omniprobe_analyzers::summary::{Gap, variant_name};
use omniprobe_analyzers::words::{process_name, short_name};
use omniprobe_transport::text::printable;
use omniprobe_transport::{Dispatch, Kernel};

#[derive(Clone)]
pub(crate) struct Label<'a> {
    pub dispatch: &'a Dispatch,
    pub kernel: &'a Kernel,
    pub gaps: Vec<Gap>,
    /// Whether the process is not the run's first. AMD's layouts have no place for a process, so they name only those.
    pub later_process: bool,
}

impl Label<'_> {
    /// `complete`, or what the dispatch lacks.
    pub fn coverage(&self) -> String {
        Gap::to_cell(&self.gaps)
    }

    pub fn variant(&self) -> String {
        variant_name(self.kernel, self.dispatch.grid, self.dispatch.workgroup_size)
    }

    /// The kernel, the dispatch, and whatever else tells it from others.
    pub fn title(&self) -> String {
        let mut parts = vec![short_name(&self.kernel.display_name()), format!("dispatch {}", self.dispatch.id)];
        parts.extend(self.notes());
        parts.join(", ")
    }

    /// The variant, the process and the gaps, where they say something.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::from_iter(self.kernel.variant.clone());
        notes.extend(self.later_process.then(|| process_name(&self.dispatch.process)));
        notes.extend(self.gaps.iter().map(Gap::to_string));
        notes.iter().map(|note| printable(note).into()).collect()
    }
}
