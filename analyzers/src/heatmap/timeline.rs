//! The heat of all of one process's dispatches, one after another.

use std::sync::Arc;

use omniprobe_events::{Dispatch, Kernel, Process};

use super::table::HeatTable;

/// Dispatches whose kernels are remembered, to label the time axis.
const NAMED_DISPATCHES: usize = 32;

/// The accesses of one process's dispatches, laid end to end in time.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// The process.
    pub process: Arc<Process>,
    /// The number of its dispatches that accessed global memory.
    pub dispatches: u64,
    /// The ids and kernels of the first dispatches.
    pub first_dispatches: Vec<(u64, Arc<Kernel>)>,
    /// Only its buffers and rasters are filled. Each dispatch takes [`Timeline::DISPATCH_TIME`], however long it ran.
    pub heat: HeatTable,
}

impl Timeline {
    /// The time that each dispatch takes in the rasters.
    pub const DISPATCH_TIME: u64 = 1 << 16;

    /// The timeline of `process`, which is added to the list if it is new.
    pub(crate) fn of<'a>(timelines: &'a mut Vec<Self>, process: &Arc<Process>) -> &'a mut Self {
        let index = timelines.iter().position(|timeline| timeline.process == *process).unwrap_or(timelines.len());
        if index == timelines.len() {
            timelines.push(Self { process: process.clone(), ..Self::default() });
        }
        &mut timelines[index]
    }

    /// Adds the next dispatch, unless its rasters are empty.
    pub fn push(&mut self, dispatch: &Dispatch, table: &HeatTable) {
        let Some((first, last)) = table.times() else { return };
        let start = self.dispatches * Self::DISPATCH_TIME;
        let span = u128::from(last - first) + 1;
        self.heat.absorb_buffers(
            table,
            |buffer| match (&buffer.allocation.label, format!("allocation {}", buffer.allocation.number)) {
                (Some(label), _) => label.clone(),
                (None, plain) if plain == buffer.name => plain,
                (None, plain) => format!("{plain}, first used as {}", buffer.name),
            },
            |time| start + (u128::from(time - first) * u128::from(Self::DISPATCH_TIME) / span) as u64,
        );
        self.dispatches += 1;
        if self.first_dispatches.len() < NAMED_DISPATCHES {
            self.first_dispatches.push((dispatch.id, dispatch.kernel.clone()));
        }
    }
}
