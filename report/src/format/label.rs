//! What every format says about a dispatch, beside its figures.

use omniprobe_analyzers::summary::{Omission, variant_name};
use omniprobe_analyzers::words::{process_name, short_name};
use omniprobe_transport::text::printable;
use omniprobe_transport::{Dispatch, Kernel, Probing, Provenance};

#[derive(Clone)]
pub(crate) struct Label<'a> {
    pub dispatch: &'a Dispatch,
    pub kernel: &'a Kernel,
    pub provenance: &'a Provenance,
    pub omissions: Vec<Omission>,
    /// Whether the process is not the run's first. AMD's layouts have no place for a process, so they name only those.
    pub later_process: bool,
}

impl Label<'_> {
    /// Calls `mark` with a label for what the run lacks outside any dispatch. Its dispatch is 0, which no launch has.
    pub fn of_run(kernel: &str, omission: Omission, mark: impl FnOnce(&Label)) {
        let kernel = &Kernel { name: kernel.into(), ..Kernel::default() };
        let (dispatch, provenance) = (&Dispatch::default(), &Provenance::default());
        mark(&Label { dispatch, kernel, provenance, omissions: vec![omission], later_process: false });
    }

    pub fn is_of_run(&self) -> bool {
        self.dispatch.id == 0
    }

    /// `complete`, or what the dispatch lacks.
    pub fn coverage(&self) -> String {
        Omission::to_cell(&self.omissions)
    }

    pub fn variant(&self) -> String {
        variant_name(self.kernel, self.dispatch.grid, self.dispatch.workgroup_size)
    }

    pub fn code_hash(&self) -> Option<String> {
        (self.kernel.code_hash != 0).then(|| hash_cell(self.kernel.code_hash))
    }

    pub fn probing(&self) -> Option<&'static str> {
        probing_name(self.provenance.probing)
    }

    /// The kernel, the dispatch, and whatever else tells it from others.
    pub fn title(&self) -> String {
        let name = if self.kernel.name.is_empty() { "the run".into() } else { short_name(&self.kernel.display_name()) };
        let mut parts = vec![name];
        parts.extend((!self.is_of_run()).then(|| format!("dispatch {}", self.dispatch.id)));
        parts.extend(self.notes());
        parts.join(", ")
    }

    /// The variant, the process and the omissions, where they say something.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::from_iter(self.kernel.variant.clone());
        notes.extend(self.later_process.then(|| process_name(&self.dispatch.process)));
        notes.extend(self.omissions.iter().map(Omission::to_string));
        notes.iter().map(|note| printable(note).into()).collect()
    }
}

/// With `0x`, so that a spreadsheet does not take it for a number and round it.
pub(crate) fn hash_cell(code_hash: u64) -> String {
    format!("{code_hash:#018x}")
}

/// The ways of probing a kernel that has no clone on a card, as a library's have not.
pub(crate) const CLOSED: [Probing; 2] = [Probing::Patch, Probing::Shadow];

/// The word in the `probing` column.
pub(crate) fn probing_name(probing: Probing) -> Option<&'static str> {
    match probing {
        Probing::Clone => Some("clone"),
        Probing::Patch => Some("patch"),
        Probing::Interpreter => Some("interpreter"),
        Probing::Shadow => Some("shadow"),
        _ => None,
    }
}
