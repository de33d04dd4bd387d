//! What the preload and the daemon say to each other over a Unix socket.
//!
//! The preload sends [`Message::Hello`] and gets [`Settings`] back. From then on only the preload speaks.

mod socket;

pub use socket::{Address, Decoder, encode, same_user, send};

use serde::{Deserialize, Serialize};

use crate::ring::Geometry;
use crate::{Allocation, Dispatch, Kernel, Needs, Process, Timing, WorkgroupFilter};

/// The variable through which a program finds its daemon. A value that starts with `@` is in the abstract namespace.
pub const SOCKET_VARIABLE: &str = "OMNIPROBE_SOCKET";

/// Changes whenever the messages do.
pub const PROTOCOL: u32 = 1;

/// What the daemon wants of a program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// Without this, kernels run unchanged and are timed.
    pub instrument: bool,
    pub needs: Needs,
    /// An ECMAScript pattern for kernel names.
    pub kernels: Option<String>,
    pub dispatches: DispatchChoice,
    pub filter: WorkgroupFilter,
    /// ECMAScript patterns for paths: kernels from these files run unchanged.
    pub excluded_libraries: Vec<String>,
    /// The vendor's default where `None`.
    pub ring_count: Option<u32>,
    pub ring_bytes: Option<u32>,
    /// A private folder for compiled clones.
    pub cache: Option<String>,
    /// Entries of the instrumentation scope, for kernels that are instrumented at run time.
    pub scope: Option<String>,
    /// How long the daemon may give no sign of life before the program goes on without it.
    pub patience_ms: u64,
    pub verbose: bool,
}

/// Which dispatches of each kernel are instrumented.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum DispatchChoice {
    #[default]
    All,
    /// Counted from 1 for each kernel; `end` is excluded.
    Range { start: u64, end: u64 },
    /// Each with a probability of 1 in 100.
    Random,
}

/// Why a dispatch ran unchanged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Unchanged {
    /// A kernel of the runtime's own, such as its copy.
    Runtime,
    /// The options did not ask for it.
    Deselected,
    /// It was wanted. This is the cause and the cure.
    Skipped(String),
}

/// Where a dispatch's records go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Route {
    /// The id of a [`Message::Rings`] or [`Message::SubBuffers`].
    pub channel: u32,
    pub tag: u16,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Message {
    Hello {
        protocol: u32,
        process: Process,
    },
    /// Comes with the memfd.
    Rings {
        id: u32,
        geometry: Geometry,
    },
    /// The same, for one queue's clones from AMD's plugins.
    SubBuffers {
        id: u32,
        geometry: Geometry,
    },
    /// Comes before the kernel's first dispatch, and again if it gains sites.
    Kernel {
        id: u64,
        kernel: Box<Kernel>,
    },
    Unloaded {
        kernel: u64,
    },
    Allocated(Allocation),
    Freed {
        start: u64,
    },
    /// Comes before the clone is launched.
    Begin {
        route: Route,
        kernel: u64,
        dispatch: Dispatch,
    },
    /// Comes after the clone has ended.
    End {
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
        kernel: u64,
        dispatch: Dispatch,
        why: Unchanged,
        timing: Option<Timing>,
    },
    /// The clone announced by `Begin` was not launched after all.
    Cancel {
        route: Route,
    },
    /// One line for the user.
    Notice(String),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_survive_any_split_and_damaged_ones_are_refused() {
        let route = Route { channel: 1, tag: 2 };
        let messages = [
            Message::Kernel { id: 1, kernel: Box::default() },
            Message::Begin { route, kernel: 1, dispatch: Dispatch::default() },
            Message::End { route, heads: vec![8; 40], records: vec![u64::MAX; 5], incomplete: None },
        ];
        let (mut frames, mut rng) = (Vec::new(), fastrand::Rng::with_seed(1));
        messages.iter().for_each(|message| encode(&mut frames, message).unwrap());
        let decode = |frames: &[u8], piece: usize| {
            let (mut decoder, mut decoded) = (Decoder::default(), Vec::<Message>::new());
            for bytes in frames.chunks(piece) {
                decoder.push(bytes);
                while let Some(message) = decoder.message()? {
                    decoded.push(message);
                }
            }
            std::io::Result::Ok(decoded)
        };
        (1..50).for_each(|piece| assert_eq!(decode(&frames, piece).unwrap(), messages));

        let refused = (0..5000).filter(|_| {
            let mut damaged = frames.clone();
            damaged[rng.usize(..frames.len())] = rng.u8(..);
            decode(&damaged, 64).is_err()
        });
        assert!(refused.count() > 500);
    }
}
