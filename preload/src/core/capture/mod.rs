//! What `omniprobe capture` asks of the process: which dispatch it wants, and how that is saved.
//!
//! A vendor's module offers each launch to the [`Request`]. For the one that is chosen, it holds the queue on both
//! sides of the kernel, and gives a [`Snapshot`] a way to read the GPU's memory.

mod snapshot;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use omniprobe_capture::{Description, Order};
use omniprobe_transport::control::{Choices, Settings};
use omniprobe_transport::{Kernel, Tuning};

pub use self::snapshot::{ReadMemory, Snapshot, read_host_page};
use super::client::Client;
use super::origin::tuning::Trials;
use super::process;
use super::selection::Selection;

pub struct Request {
    pub order: Order,
    selection: Selection,
    /// Some process has begun to capture, or this one cannot.
    is_over: AtomicBool,
}

/// What is kept for each loaded kernel.
pub struct Candidate {
    pub kernel: Kernel,
    /// How many of its launches have counted. `None` if `-k` does not name it.
    launches: Option<AtomicU64>,
}

/// `None` unless the program runs under `omniprobe capture`.
pub fn request() -> Option<&'static Request> {
    static REQUEST: OnceLock<Option<Request>> = OnceLock::new();
    let read = || {
        let (order, mut choices) = (Order::from_environment()?, Choices::default());
        choices.ranges = order.ranges.clone();
        let settings = Settings { instrument: true, kernels: Some(order.kernels.clone()), ..Settings::default() };
        Some(Request { selection: Selection::new(&settings, &choices, 0).ok()?, order, is_over: false.into() })
    };
    REQUEST.get_or_init(read).as_ref()
}

impl Request {
    pub fn is_over(&self) -> bool {
        self.is_over.load(Relaxed)
    }

    /// For a kernel's first launch.
    pub fn candidate(&self, kernel: Kernel) -> Candidate {
        let is_named = self.selection.wants(&kernel, None).is_ok();
        if !kernel.symbol.starts_with("__amd_rocclr_") || is_named {
            self.order.staging.note_launch(&kernel.name, 0);
        }
        Candidate { kernel, launches: is_named.then(AtomicU64::default) }
    }

    /// Counts the launch that this thread is making, and says whether to capture it. An autotuner's trials do not count.
    pub fn chooses(&self, client: &Client, candidate: &Candidate) -> bool {
        let is_trial = || Trials::default().next_launch(false).tuning == Tuning::Trial;
        let counts = |_: &_| !is_trial() && self.selection.is_in_chosen_step();
        let Some(launches) = candidate.launches.as_ref().filter(counts) else { return false };
        let number = launches.fetch_add(1, Relaxed) + 1;
        if number != self.order.dispatch {
            self.order.staging.note_launch(&candidate.kernel.name, number);
            return false;
        }
        self.is_over.store(true, Relaxed);
        self.order.staging.claim().inspect_err(|error| self.give_up(client, &cannot_write(error))).unwrap_or(false)
    }

    /// Tells the user why there will be no capture.
    pub fn give_up(&self, client: &Client, why: &str) {
        self.order.staging.mark_explained();
        client.notice(format!("nothing was captured: {why}"));
    }
}

/// What a description says of any vendor's dispatch of `kernel`.
pub fn describe(order: &Order, kernel: &Kernel) -> Description {
    let mut description = Description::default();
    description.program =
        process::executable().map_or_else(|| process::describe().program, |it| process::real_path(&it));
    description.architecture = kernel.gpu.architecture.clone();
    (description.symbol, description.name) = (kernel.symbol.clone(), kernel.name.clone());
    (description.dispatch, description.extent) = (order.dispatch, order.extent);
    description
}

/// A number that tells a capture from any other.
pub fn new_id() -> u64 {
    process::now().rotate_left(22) ^ u64::from(std::process::id())
}

fn cannot_write(error: &std::io::Error) -> String {
    format!("the capture cannot be written ({error}); make room, or give -o a folder on another disk")
}
