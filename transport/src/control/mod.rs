//! What the preload and the daemon say to each other over a Unix socket.
//!
//! The preload sends [`Message::Hello`] and gets [`Settings`] and [`Choices`] back. From then on only the preload
//! speaks, in [`Frame`]s.

mod build;
mod choices;
mod socket;
mod version;

pub use build::Build;
pub use choices::Choices;
pub use socket::{Address, Decoder, encode, same_user, send};
pub use version::PROTOCOL;

use omniprobe_events::{Allocation, Dispatch, Kernel, Needs, Process, Provenance, Timing, WorkgroupFilter};
use serde::{Deserialize, Serialize};

use crate::ring::Geometry;

/// The variable through which a program finds its daemon. A value that starts with `@` is in the abstract namespace.
pub const SOCKET_VARIABLE: &str = "OMNIPROBE_SOCKET";

/// What the daemon wants of a program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// Without this, kernels run unchanged and are timed.
    pub instrument: bool,
    /// What the analyzers need from the probes.
    pub needs: Needs,
    /// An ECMAScript pattern for kernel names.
    pub kernels: Option<String>,
    /// Which dispatches of those kernels are instrumented.
    pub dispatches: DispatchChoice,
    /// The workgroups whose probes are on.
    pub filter: WorkgroupFilter,
    /// ECMAScript patterns for paths: kernels from these files run unchanged.
    pub excluded_libraries: Vec<String>,
    /// The number of rings for each device, or `None` for the vendor's default.
    pub ring_count: Option<u32>,
    /// The size of each ring, or `None` for the vendor's default.
    pub ring_bytes: Option<u32>,
    /// A private folder for compiled clones.
    pub cache: Option<String>,
    /// Entries of the instrumentation scope, for kernels that are instrumented at run time.
    pub scope: Option<String>,
    /// How long the daemon may give no sign of life before the program goes on without it.
    pub patience_ms: u64,
    /// Whether the preload says what it does.
    pub verbose: bool,
}

/// Which dispatches of each kernel are instrumented.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum DispatchChoice {
    /// Every dispatch.
    #[default]
    All,
    /// The dispatches in a range. They are counted from 1 for each kernel.
    Range {
        /// The first dispatch in the range.
        start: u64,
        /// The first dispatch past the range.
        end: u64,
    },
    /// Each dispatch with a probability of 1 in 100.
    Random,
}

/// Why a dispatch ran unchanged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Unchanged {
    /// The kernel is the runtime's own, such as the one that copies memory.
    Runtime,
    /// The options did not ask for it.
    Deselected,
    /// It could not be instrumented. The text says why, and what the user can do about that.
    Skipped(String),
}

/// Where a dispatch's records go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Route {
    /// The id of a [`Message::Rings`] or [`Message::SubBuffers`].
    pub channel: u32,
    /// The tag in the headers of the dispatch's records.
    pub tag: u16,
}

/// What the user is told if [`Choices::sample_timings`] has made a difference.
pub const SAMPLED_TIMINGS: &str = "repeated launches are timed in a sample, and the others count as its mean";

/// What the preload sends after its greeting: a [`Message`], or one of the things that those have no room for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Frame<M = Message> {
    /// A message, or a reference to one.
    Message(M),
    /// Comes before the `Begin` or `Original` of a dispatch.
    Provenance {
        /// The dispatch's id.
        dispatch: u64,
        /// Who launched it, and how it is probed.
        provenance: Box<Provenance>,
    },
    /// Comes before the `Kernel` that has a kernel's sites.
    Build {
        /// The kernel's id.
        kernel: u64,
        /// Its build.
        build: Build,
    },
    /// Asks for a process that serves a [shadow run](crate::shadow) on the socket that comes with this.
    Shadow,
    /// The dispatch that has just begun on this route may be repeated, and is to be kept as a *template*.
    Keep(Route),
    /// In place of a `Begin` and its provenance, which are a template's but for these.
    Again {
        /// The id of the dispatch that was kept.
        template: u64,
        /// The new dispatch's id.
        dispatch: u64,
        /// Where its records will go.
        route: Route,
    },
    /// The template that has this id will not be repeated any more.
    Forget(u64),
    /// Comes with the memory of the process's [`Ledger`](crate::Ledger).
    Ledger,
    /// Opens one of the ledger's accounts.
    Account {
        /// Its number.
        number: usize,
        /// The id of the kernel whose launches it counts.
        kernel: u64,
        /// One of that kernel's dispatches, which has their shape.
        dispatch: Dispatch,
        /// Why they run unchanged.
        why: Unchanged,
    },
    /// Comes before the `Rings` that have this id, if all their dispatches count on the device and send only examples.
    OnlyExamples(u32),
}

/// What the preload tells the daemon.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Message {
    /// The first message. The daemon answers with [`Settings`].
    Hello {
        /// The preload's [`PROTOCOL`].
        protocol: u32,
        /// The process that the preload is in.
        process: Process,
    },
    /// The rings of one device have been made. Their memfd comes with this message.
    Rings {
        /// The number by which a [`Route`] names them.
        id: u32,
        /// Their number and size.
        geometry: Geometry,
    },
    /// The same for the sub-buffers of one queue, which clones from AMD's plugins write to.
    SubBuffers {
        /// The number by which a [`Route`] names them.
        id: u32,
        /// Their number and size.
        geometry: Geometry,
    },
    /// Describes a kernel before its first dispatch, and again if it gains sites.
    Kernel {
        /// The number by which later messages name it.
        id: u64,
        /// The description.
        kernel: Box<Kernel>,
    },
    /// The program has unloaded a kernel.
    Unloaded {
        /// The kernel's id.
        kernel: u64,
    },
    /// The program has allocated memory.
    Allocated(Allocation),
    /// The program has freed memory.
    Freed {
        /// The allocation's first address.
        start: u64,
    },
    /// A clone is about to be launched.
    Begin {
        /// Where its records will go.
        route: Route,
        /// The kernel's id.
        kernel: u64,
        /// The launch.
        dispatch: Dispatch,
    },
    /// A clone has ended.
    End {
        /// The route that its `Begin` gave.
        route: Route,
        /// Each ring's head, read after the end; empty if they could not be read.
        heads: Vec<u64>,
        /// More records, such as totals that were counted on the device.
        records: Vec<u64>,
        /// Why the records are not all there, if the preload knows of a reason.
        incomplete: Option<String>,
    },
    /// A dispatch ran unchanged.
    Original {
        /// The kernel's id.
        kernel: u64,
        /// The launch.
        dispatch: Dispatch,
        /// Why it was not instrumented.
        why: Unchanged,
        /// When it ran, if it was timed.
        timing: Option<Timing>,
    },
    /// The clone announced by `Begin` was not launched after all.
    Cancel {
        /// The route that its `Begin` gave.
        route: Route,
    },
    /// One line for the user.
    Notice(String),
}

#[cfg(test)]
mod tests;
