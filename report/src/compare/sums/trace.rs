//! Runs MemoryAnalysis on a trace.

use std::io::{BufReader, Read};
use std::sync::{Arc, Mutex};

use omniprobe_analyzers::summary::Omission;
use omniprobe_analyzers::{Analyzer, MemoryAnalysis};
use omniprobe_transport::trace::Trace;
use omniprobe_transport::{Batch, Dispatch, Location, Needs, Outcome, Probes, Provenance, Sink, Timing};

use super::problem::Problem;
use super::{KernelKey, SiteKey, SiteSums, Sums};
use crate::format::probing_name;
use crate::lock::{into_inner, lock};

pub(super) fn read(source: impl Read) -> Result<Sums, Problem> {
    let trace = Trace::open(BufReader::new(source)).map_err(|error| Problem::Broken(error.to_string()))?;
    let summing = Summing { analyzer: MemoryAnalysis { examples: true }, sums: Mutex::default() };
    let (coverage, damage) =
        trace.replay_checked(&summing, std::thread::available_parallelism().map_or(1, usize::from));
    let mut sums = Sums { damage, ..into_inner(summing.sums) };
    sums.add_coverage(coverage);
    Ok(sums)
}

struct Summing {
    analyzer: MemoryAnalysis,
    sums: Mutex<Sums>,
}

impl Sink for Summing {
    type Reader = <MemoryAnalysis as Analyzer>::State;

    fn needs(&self) -> Needs {
        self.analyzer.needs()
    }

    fn launched(&self, dispatch: &Dispatch, provenance: &Provenance) {
        if let Some(word) = probing_name(provenance.probing) {
            let mut sums = lock(&self.sums);
            let summed = sums.kernels.entry(KernelKey::of(&dispatch.kernel)).or_default();
            summed.probings.insert(word.into());
            summed.add_gaps(&Omission::to_cell(provenance.doubt.clone().map(Omission::Doubted).as_slice()));
        }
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
        let summed = sums.kernels.entry(KernelKey::of(kernel)).or_default();
        summed.dispatches += 1;
        summed.code_hashes.extend((kernel.code_hash != 0).then_some(kernel.code_hash));

        let is_probed = dispatch.probes & Probes::ACCESSES != Probes::NONE;
        let unprobed = (!is_probed).then(|| Omission::NoProbes(self.analyzer.name().into()));
        let gaps = unprobed.into_iter().chain(Omission::of(dispatch, Some(outcome)));
        summed.add_gaps(&Omission::to_cell(&gaps.collect::<Vec<_>>()));
        for row in &table.rows {
            let (location, operation) = (row.site.location.clone(), row.operation());
            let source = kernel.sources.line(&location.file, location.line).unwrap_or_default();
            let calls = row.site.inlined_at.iter().map(|call| Location { function: String::new(), ..call.clone() });
            let (kind, bytes) = (operation.kind, operation.bytes);
            summed.add(
                SiteKey { location, inlined_at: calls.collect(), space: row.space, kind, bytes },
                SiteSums { figures: row.figures, lanes: row.active_lanes(), source: source.trim().into() },
            );
        }
    }

    fn timed(&self, _: &Dispatch, _: Timing) {}
}
