//! A loaded kernel, as the daemon knows it.

use std::sync::{Arc, Mutex, OnceLock};

use omniprobe_selection::{History, Shape};
use omniprobe_transport::control::{Build, Message, Unchanged};
use omniprobe_transport::{Kernel, Probes, Resources};

use super::client::Client;
use super::guard::lock;
use super::origin::tuning::{Role, Trials};

/// Every launch holds its kernel until it has been reported, so the daemon hears of the unloading last.
pub struct KnownKernel {
    pub(super) client: &'static Client,
    /// Its id in control messages.
    pub(super) id: u64,
    pub description: Kernel,
    wanted: Result<(), Unchanged>,
    /// Its library, if the daemon asks for that.
    pub(super) library: Option<String>,
    pub(super) resources: OnceLock<Option<Arc<Resources>>>,
    history: History,
    trials: Trials,
    announced: Mutex<Announced>,
}

/// How much the daemon has been told.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Announced {
    Nothing,
    Name,
    Sites,
}

impl KnownKernel {
    /// Gives an id to a kernel that came from the file `library`, and applies the user's options to it.
    pub fn new(client: &'static Client, description: Kernel, library: Option<&str>) -> Arc<Self> {
        Arc::new(Self {
            client,
            id: client.next_kernel_id(),
            wanted: client.selection().wants(&description, library),
            description,
            library: library.filter(|_| client.choices().name_libraries).map(Into::into),
            resources: OnceLock::new(),
            history: History::default(),
            trials: Trials::default(),
            announced: Mutex::new(Announced::Nothing),
        })
    }

    /// Whether any of its dispatches may be instrumented.
    pub fn is_wanted(&self) -> bool {
        self.wanted.is_ok()
    }

    /// The part that the launch at hand plays in an autotuner's search.
    pub(super) fn next_role(&self) -> Role {
        self.trials.next_launch(self.description.variant.is_some())
    }

    /// Counts a launch, and says whether it is to be instrumented.
    pub(super) fn choose(&self, shape: Shape, role: Role) -> Result<(), Unchanged> {
        self.wanted.clone()?;
        let selection = self.client.selection();
        let counts = !role.is_timed && selection.is_in_chosen_step();
        let is_chosen = counts && selection.dispatches.chooses_shape(&self.history, shape);
        if is_chosen { Ok(()) } else { Err(Unchanged::Deselected) }
    }

    pub(super) fn is_passed_over_for_good(&self, shape: Shape) -> bool {
        match &self.wanted {
            Ok(()) => self.client.selection().is_done_with(&self.history, shape),
            Err(why) => *why == Unchanged::Deselected,
        }
    }

    /// Describes the kernel to the daemon, unless that has been done.
    pub(super) fn announce(&self) {
        let mut announced = lock(&self.announced);
        if *announced == Announced::Nothing {
            *announced = Announced::Name;
            self.client.send(&self.message(self.description.clone()));
        }
    }

    /// Describes the kernel again, unless that has been done. `add_sites` adds what is known only from its clone, and
    /// gives the build that those sites are from.
    pub fn announce_sites(&self, add_sites: impl FnOnce(&mut Kernel) -> Build) {
        let mut announced = lock(&self.announced);
        if *announced != Announced::Sites {
            *announced = Announced::Sites;
            let mut description = self.description.clone();
            let build = add_sites(&mut description);
            self.client.queue_kernel(self.id, build, &self.message(description));
        }
    }

    /// Has its probed launches say what `describe` gives, if the daemon asks for that. It is called at most once.
    pub fn describe_resources(&self, describe: impl FnOnce() -> Option<Resources>) {
        if self.client.settings().needs.probes.contains(Probes::SCRATCH) {
            self.resources.get_or_init(|| describe().map(Arc::new));
        }
    }

    fn message(&self, kernel: Kernel) -> Message {
        Message::Kernel { id: self.id, kernel: Box::new(kernel) }
    }
}

impl Drop for KnownKernel {
    fn drop(&mut self) {
        if *lock(&self.announced) != Announced::Nothing {
            self.client.send(&Message::Unloaded { kernel: self.id });
        }
    }
}
