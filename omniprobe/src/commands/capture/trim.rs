//! Cuts a card's capture down to the pages that its kernel touches.
//!
//! A card saves whole allocations. The touched pages are learnt from a replay with probes, after the program has ended,
//! so that no probe ever runs on the program's own memory. The smaller capture is kept only if it replays right.

use std::collections::BTreeSet;
use std::fs;
use std::num::NonZero;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use omniprobe_capture::{AllocationKind, Capture, Extent, PAGE_BYTES, Writer};
use serde::Deserialize;

use crate::commands::replay::flags::ReplayFlags;
use crate::commands::replay::stage::Stage;
use crate::commands::replay::trial::Verdict;

/// A capture with less memory than this on the disk is left whole, which lets other versions read more.
const LEAST_BYTES: u64 = 1 << 20;
const PATIENCE_SECONDS: NonZero<u32> = NonZero::new(60).unwrap();

/// A row of Heatmap's table.
#[derive(Deserialize)]
struct Row {
    start_address: Option<u64>,
    coverage: String,
}

/// Leaves `capture` as it is if little would be gained. If there is an error it is whole too, and that says why.
pub fn to_touched_pages(capture: &mut Capture, emulate: Option<String>) -> anyhow::Result<()> {
    let size = |name: &str| fs::metadata(capture.path.join(name)).map_or(0, |file| file.len());
    let is_whole = capture.description.extent == Extent::Reachable && capture.description.unfinished.is_none();
    if !is_whole || size("before") < LEAST_BYTES.max(2 * size("after")) {
        return Ok(());
    }
    let mut flags = ReplayFlags::default();
    (flags.emulate, flags.timeout, flags.keep_outputs) = (emulate, Some(PATIENCE_SECONDS), true);
    let mut kept = touched_pages(&capture.path, &flags)?;
    let allocations = &capture.description.allocations;
    if 2 * (kept.len() * PAGE_BYTES) as u64 > allocations.iter().map(|it| it.bytes).sum() {
        return Ok(());
    }
    // No probe sees a read of constant memory.
    let variables = allocations.iter().filter(|it| it.kind == AllocationKind::Module);
    kept.extend(variables.flat_map(|it| it.pages().step_by(PAGE_BYTES)).chain(capture.written_pages()?));

    let (folder, mut description) = (tempfile::tempdir_in(&capture.path)?, capture.description.clone());
    description.extent = Extent::Touched;
    let writer = Writer::new(folder.path(), capture.id);
    let mut before = writer.before()?;
    capture
        .before_where(|page| kept.contains(&page))?
        .iter()
        .try_for_each(|(address, page)| before.add(address, [page]))?;
    before.finish()?;
    writer.describe(&description, &capture.code)?;
    fs::copy(capture.path.join("after"), folder.path().join("after"))?;

    let trial = Stage::open(folder.path(), &flags).and_then(|mut stage| {
        stage.job.passes = 1;
        stage.try_original()
    })?;
    ensure!(
        trial.result == Verdict::Same,
        "with only those that the probes saw, a replay does not give the same results"
    );
    // In this order, a capture never claims pages that it lacks.
    for name in ["launch", "before"] {
        fs::rename(folder.path().join(name), capture.path.join(name))?;
    }
    capture.description = description;
    Ok(())
}

fn touched_pages(path: &Path, flags: &ReplayFlags) -> anyhow::Result<BTreeSet<u64>> {
    let mut stage = Stage::open(path, flags)?;
    stage.job.time_limit = Some(PATIENCE_SECONDS.get());
    let table = stage.scratch("pages.csv");
    let words = ["--analyzers=Heatmap", &format!("--page-size={PAGE_BYTES}"), "--no-shadow", "--log-location"];
    let words = Vec::from_iter(words.map(Into::into).into_iter().chain([table.clone().into()]));
    let ended = stage.analyse(&[stage.original()], &words, true)?;
    let rows = csv::Reader::from_path(table).ok().into_iter().flat_map(csv::Reader::into_deserialize);
    let rows = rows.collect::<Result<Vec<Row>, _>>().context("Heatmap's table cannot be read")?;
    if let Some(row) = rows.iter().find(|row| row.coverage != "complete") {
        bail!("{}", row.coverage);
    }
    ensure!(ended.status.success() && !rows.is_empty(), "a replay with probes has shown none");
    Ok(rows.into_iter().filter_map(|row| row.start_address).collect())
}
