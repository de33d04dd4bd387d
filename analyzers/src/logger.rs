//! The loggers, which hand over a row for each record and keep nothing.

use omniprobe_events::record::Wave;
use omniprobe_events::{Batch, Dispatch, Kernel, Needs, Probes, Record, Site};

use crate::ColumnKind::{self, List, Text, Unsigned};
use crate::model::active_addresses;
use crate::{Analyzer, Column, Rows, Value, kind_name, space_name};

const WAVE_COLUMNS: [(&str, ColumnKind); 13] = [
    ("timestamp", Unsigned),
    ("exec", Unsigned),
    ("file", Text),
    ("line", Unsigned),
    ("column", Unsigned),
    ("block_idx_x", Unsigned),
    ("block_idx_y", Unsigned),
    ("block_idx_z", Unsigned),
    ("wave_num", Unsigned),
    ("xcc_id", Unsigned),
    ("se_id", Unsigned),
    ("cu_id", Unsigned),
    ("active_lane_count", Unsigned),
];

/// The values of [`WAVE_COLUMNS`], and then the given ones.
macro_rules! row {
    ($site:expr, $wave:expr, $($more:expr),*) => {{
        let (site, wave): (&Site, &Wave) = ($site, $wave);
        [
            wave.time.into(),
            wave.mask.into(),
            site.location.file.as_str().into(),
            site.location.line.into(),
            site.location.column.into(),
            wave.workgroup[0].into(),
            wave.workgroup[1].into(),
            wave.workgroup[2].into(),
            wave.index.into(),
            wave.xcc.into(),
            wave.shader_engine.into(),
            wave.compute_unit.into(),
            wave.mask.count_ones().into(),
            $($more.into()),*
        ]
    }};
}

/// Logs every access, with the address of each active lane.
#[derive(Clone, Copy, Debug)]
pub struct AddressLogger;

impl Analyzer for AddressLogger {
    type State = ();
    type Table = ();

    fn name(&self) -> &str {
        "AddressLogger"
    }

    fn columns(&self) -> Vec<Column> {
        let own = [("space", Text), ("kind", Text), ("bytes", Unsigned), ("addresses", List)];
        Column::list(&[&WAVE_COLUMNS[..], &own].concat())
    }

    fn needs(&self) -> Needs {
        Needs { probes: Probes::ACCESSES, every_access: true, file_order: true }
    }

    fn begin(&self, _: &Dispatch) {}

    fn read(&self, (): &mut (), batch: Batch, rows: &mut Rows) {
        let mut space = [0; 64];
        for record in batch.records() {
            let Record::Access(access) = record else { continue };
            let site = &batch.sites.sites[access.site as usize];
            let Some(operation) = site.access() else { continue };
            let addresses = Value::List(active_addresses(&access, &mut space));
            rows(&row!(
                site,
                &access.wave,
                space_name(access.space),
                kind_name(operation.kind),
                operation.bytes,
                addresses
            ));
        }
    }

    fn end(&self, _: &Dispatch, _: &Kernel, _: Vec<()>) {}
}

/// Logs every entry of a wave into a basic block.
#[derive(Clone, Copy, Debug)]
pub struct BasicBlockLogger;

impl Analyzer for BasicBlockLogger {
    type State = ();
    type Table = ();

    fn name(&self) -> &str {
        "BasicBlockLogger"
    }

    fn columns(&self) -> Vec<Column> {
        Column::list(&[&WAVE_COLUMNS[..], &[("function", Text), ("block", Unsigned), ("duration", Unsigned)]].concat())
    }

    fn needs(&self) -> Needs {
        Needs { probes: Probes::BLOCKS, every_access: false, file_order: true }
    }

    fn begin(&self, _: &Dispatch) {}

    fn read(&self, (): &mut (), batch: Batch, rows: &mut Rows) {
        for record in batch.records() {
            let (site, wave, ticks) = match record {
                Record::Block(span) => (span.site, span.wave, Some(span.ticks)),
                Record::BlockEntry { site, wave } => (site, wave, None),
                _ => continue,
            };
            let site = &batch.sites.sites[site as usize];
            let Some(block) = site.block() else { continue };
            rows(&row!(site, &wave, site.location.function.as_str(), block.index, ticks));
        }
    }

    fn end(&self, _: &Dispatch, _: &Kernel, _: Vec<()>) {}
}
