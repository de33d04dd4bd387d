//! Runs MemoryAnalysis on a trace.

use std::io::{BufReader, Read};
use std::sync::{Arc, Mutex};

use omniprobe_analyzers::summary::Gap;
use omniprobe_analyzers::words::{count, short_name};
use omniprobe_analyzers::{Analyzer, MemoryAnalysis};
use omniprobe_transport::trace::Trace;
use omniprobe_transport::{Batch, Dispatch, Location, Needs, Outcome, Probes, Sink, Timing};

use super::problem::Problem;
use super::{KernelKey, SiteKey, Sums};
use crate::format::coverage::{Kind, Remark};
use crate::lock::lock;

pub(super) fn read(source: impl Read) -> Result<Sums, Problem> {
    let trace = Trace::open(BufReader::new(source)).map_err(|error| Problem::Broken(error.to_string()))?;
    let summing = Summing::default();
    let coverage = trace.replay(&summing, std::thread::available_parallelism().map_or(1, usize::from));
    let mut sums = std::mem::take(&mut *lock(&summing.sums));
    sums.losses.extend(coverage.losses.iter().map(|loss| Gap::Incomplete(loss.clone()).to_string()));
    sums.notes.extend(coverage.skipped.iter().map(|skipped| {
        let (dispatches, kernel) = (count(skipped.dispatches, "dispatch"), short_name(&skipped.kernel));
        Remark { text: format!("not instrumented, {dispatches} of {kernel}: {}", skipped.reason), kind: Kind::Skipped }
    }));
    Ok(sums)
}

#[derive(Default)]
struct Summing {
    analyzer: MemoryAnalysis,
    sums: Mutex<Sums>,
}

impl Sink for Summing {
    type Reader = <MemoryAnalysis as Analyzer>::State;

    fn needs(&self) -> Needs {
        self.analyzer.needs()
    }

    fn reader(&self, dispatch: &Arc<Dispatch>) -> Self::Reader {
        self.analyzer.begin(dispatch)
    }

    fn read(&self, reader: &mut Self::Reader, batch: Batch) {
        self.analyzer.read(reader, batch, &mut |_| {});
    }

    fn end(&self, dispatch: &Arc<Dispatch>, readers: Vec<Self::Reader>, outcome: &Outcome) {
        let kernel = &outcome.kernel;
        let table = self.analyzer.end(dispatch, kernel, readers);
        let mut sums = lock(&self.sums);
        sums.add_process(&dispatch.process);
        let key = KernelKey::new(&kernel.name, kernel.variant.as_deref().unwrap_or_default());
        let summed = sums.kernels.entry(key).or_default();
        summed.dispatches += 1;

        let is_probed = dispatch.probes & Probes::ACCESSES != Probes::NONE;
        let unprobed = (!is_probed).then(|| Gap::Unprobed(self.analyzer.name().into()));
        let gaps = unprobed.into_iter().chain(Gap::of(dispatch, Some(outcome)));
        summed.add_gaps(&Gap::to_cell(&gaps.collect::<Vec<_>>()));
        for row in &table.rows {
            let (location, operation) = (row.site.location.clone(), row.operation());
            let source = kernel.sources.line(&location.file, location.line).unwrap_or_default();
            let calls = row.site.inlined_at.iter().map(|call| Location { function: String::new(), ..call.clone() });
            let (kind, bytes) = (operation.kind, operation.bytes);
            summed.add(
                SiteKey { location, inlined_at: calls.collect(), space: row.space, kind, bytes },
                row.figures,
                source,
            );
        }
    }

    fn timed(&self, _: &Dispatch, _: Timing) {}
}
