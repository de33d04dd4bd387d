//! Kernels that run unchanged, between events: one that was launched alone, or those of a graph.

use std::sync::{Arc, LazyLock};

use omniprobe_transport::{Account, Timing};
use smallvec::SmallVec;

use super::arguments::Arguments;
use super::context::{Context, nanoseconds};
use super::driver::get;
use super::kernel::Kernel;
use super::queue::Queue;
use super::repeats::Repeats;
use super::session::Session;
use super::sys::{self, Handle};
use crate::core::launch::{Original, Reports};
use crate::core::origin::tuning;

/// No kernel takes less.
const SHORTEST_NANOSECONDS: u64 = 1000;

/// Whether the call that launches a kernel also waits for its end.
static LAUNCHES_BLOCK: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("CUDA_LAUNCH_BLOCKING").is_some_and(|value| value != "0"));

/// Whether the GPU is past the event `start` just after a launch behind it, and so has waited for that call.
///
/// The call takes longer than many a kernel. Leaving it out makes sums right, but now and then takes too much from one
/// launch. So this says no where launches are shown one by one, or an autotuner's candidates are compared.
pub fn has_waited(session: &Session, queue: &Queue, start: Handle) -> bool {
    let only_sums = session.client.choices().sample_timings && !tuning::is_in_trial();
    let has_happened = |_entered| session.driver.query_event(start).is_ok();
    only_sums && !*LAUNCHES_BLOCK && session.driver.enter(queue.context.handle).is_ok_and(has_happened)
}

/// Which events a kernel runs between.
#[derive(Clone, Copy)]
pub enum Span {
    /// Those around the launch.
    Whole,
    /// Those that have these indices in [`Timed::events`].
    Between([usize; 2]),
    /// None, since it is left out of the sample.
    Estimated,
    Unknown,
}

/// An event for each of the marks between a graph's kernels.
pub struct Events {
    pub context: Arc<Context>,
    pub handles: Vec<Handle>,
}

impl Drop for Events {
    fn drop(&mut self) {
        self.handles.iter().for_each(|&event| self.context.give_back(event));
    }
}

/// One launch that runs unchanged. Its arguments are described only when it is reported.
pub struct Unprobed {
    pub original: Original,
    pub kernel: Arc<Kernel>,
    pub arguments: Arguments,
    pub repeats: Arc<Repeats>,
    pub span: Span,
}

pub struct Timed {
    pub launches: SmallVec<[Unprobed; 1]>,
    pub launched: u64,
    pub start: Option<Handle>,
    /// For how many nanoseconds after `start` the GPU waited for the launch.
    pub idle: u64,
    pub end: Option<Handle>,
    pub events: Option<Arc<Events>>,
    /// Where a routine's launch is counted until it is reported.
    pub counted_in: Option<Account<'static>>,
}

impl Timed {
    /// Gives itself back if it has not ended, unless it `has_failed`.
    pub fn report(self, session: &Session, context: &Context, has_failed: bool, reports: &mut Reports) -> Option<Self> {
        let driver = &session.driver;
        let state = self.end.filter(|_| !has_failed).map(|end| driver.query_event(end).map(|()| end));
        if matches!(state, Some(Err(busy)) if busy.status == sys::NOT_READY) {
            return Some(self);
        }
        let (mut whole, mut offsets) = (None, Vec::new());
        if let Some(Ok(end)) = state {
            if let Some(start) = self.start {
                let offset = |&event| get(|took| driver.elapsed(took, start, event)).ok().map(nanoseconds);
                offsets = self.events.iter().flat_map(|events| &events.handles).map(offset).collect();
                whole = context.timing(driver, self.launched, start, end);
            }
            context.give_back(end);
        }
        for Unprobed { original, kernel, arguments, repeats, span } in self.launches {
            let timing = whole.and_then(|whole| match span {
                Span::Whole => {
                    let latest_start = whole.end.saturating_sub(SHORTEST_NANOSECONDS).max(whole.start);
                    Some(Timing { start: (whole.start + self.idle).min(latest_start), ..whole })
                }
                Span::Between(events) => {
                    let [start, end] = events.map(|it| Some(whole.start.saturating_add_signed((*offsets.get(it)?)?)));
                    Some(Timing { start: start?, end: end?.max(start?), ..whole })
                }
                Span::Estimated | Span::Unknown => None,
            });
            let timing = match span {
                Span::Estimated => repeats.estimate(session, self.launched),
                _ => timing.inspect(|&timing| repeats.add(session, &original, timing)),
            };
            reports.original(original.with_arguments(kernel.named(&arguments)), timing);
        }
        self.counted_in.inspect(|account| account.take_back());
        None
    }
}
