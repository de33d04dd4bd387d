//! How often each kernel ran in each shape, and how long it took without probes.

use std::hash::BuildHasher;

use omniprobe_analyzers::Measured;
use omniprobe_analyzers::summary::identity;
use omniprobe_transport::{Clock, Dispatch, Provenance, Timing, Tuning};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// The latest times of a shape that are kept for its median.
const KEPT: usize = 64;

#[derive(Default)]
pub(crate) struct ShapeTimes(FxHashMap<u64, Shape>);

#[derive(Default)]
struct Shape {
    analysed: usize,
    timed: usize,
    untimed: u64,
    nanoseconds: Vec<u64>,
    /// The time of a rehearsal, or of a dispatch that had a shadow run. The card had been idle, so any other time is better.
    when_idle: Option<u64>,
}

fn key(dispatch: &Dispatch) -> u64 {
    let Dispatch { process, kernel, grid, workgroup_size, lds_bytes, .. } = dispatch;
    FxBuildHasher.hash_one((process, identity(kernel), kernel.gpu.index, grid, workgroup_size, lds_bytes))
}

impl ShapeTimes {
    pub fn add_analysed(&mut self, dispatch: &Dispatch, provenance: &Provenance) {
        let shape = self.0.entry(key(dispatch)).or_default();
        shape.analysed += 1;
        shape.when_idle = provenance.nanoseconds.filter(|_| dispatch.kernel.gpu.clock != Clock::Instructions);
    }

    pub fn add_timed(&mut self, dispatch: &Dispatch, provenance: &Provenance, timing: Timing) {
        if provenance.tuning == Tuning::Trial {
            return;
        }
        let shape = self.0.entry(key(dispatch)).or_default();
        // The software GPU's clock counts instructions, which says nothing of a card's time.
        if dispatch.kernel.gpu.clock != Clock::Instructions {
            shape.nanoseconds.resize((shape.timed + 1).min(KEPT), 0);
            shape.nanoseconds[shape.timed % KEPT] = timing.end.saturating_sub(timing.start);
        }
        shape.timed += 1;
    }

    pub fn add_untimed(&mut self, dispatch: &Dispatch, launches: u64) {
        let shape = self.0.entry(key(dispatch)).or_default();
        shape.untimed = shape.untimed.saturating_add(launches);
    }

    pub fn of(&self, dispatch: &Dispatch) -> Measured {
        let Some(shape) = self.0.get(&key(dispatch)) else { return Measured::new(None, 1.0) };
        let mut times = shape.nanoseconds.clone();
        times.sort_unstable();
        // Of two in the middle the shorter counts, since a disturbance only ever adds time.
        let median = times.get(times.len().saturating_sub(1) / 2).copied().or(shape.when_idle).map(|time| time as f64);
        Measured::new(median, 1.0 + (shape.timed as f64 + shape.untimed as f64) / shape.analysed.max(1) as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shadow_run_s_own_time_counts_until_there_is_another() {
        let (mut times, dispatch, mut provenance) = (ShapeTimes::default(), Dispatch::default(), Provenance::default());
        provenance.nanoseconds = Some(900);
        times.add_analysed(&dispatch, &provenance);
        assert_eq!(times.of(&dispatch), Measured::new(Some(900.0), 1.0));
        times.add_timed(&dispatch, &Provenance::default(), Timing { launched: 0, start: 100, end: 600 });
        assert_eq!(times.of(&dispatch), Measured::new(Some(500.0), 2.0));
    }
}
