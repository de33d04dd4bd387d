//! Uses everything that `omniprobe-analyzers` made public in release 0.1. This file is frozen.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fmt::Display;
use std::hash::Hash;
use std::io;
use std::ops::AddAssign;
use std::ops::Deref;
use std::panic::RefUnwindSafe;
use std::panic::UnwindSafe;
use std::path::Path;
use std::sync::Arc;

use omniprobe_analyzers as analyzers;
use omniprobe_transport as transport;

use crate::AllAutoTraits;

mod blocks_sketch {
    use super::*;
    fn add(this: &mut analyzers::blocks::Sketch, value: u64) { analyzers::blocks::Sketch::add(this, value) }
    fn absorb(this: &mut analyzers::blocks::Sketch, other: &analyzers::blocks::Sketch) { analyzers::blocks::Sketch::absorb(this, other) }
    fn count(this: &analyzers::blocks::Sketch) -> u64 { analyzers::blocks::Sketch::count(this) }
    fn total(this: &analyzers::blocks::Sketch) -> u64 { analyzers::blocks::Sketch::total(this) }
    fn min(this: &analyzers::blocks::Sketch) -> Option<u64> { analyzers::blocks::Sketch::min(this) }
    fn max(this: &analyzers::blocks::Sketch) -> Option<u64> { analyzers::blocks::Sketch::max(this) }
    fn percentile(this: &analyzers::blocks::Sketch, percent: u64) -> Option<u64> { analyzers::blocks::Sketch::percentile(this, percent) }
    fn five_figures(this: &analyzers::blocks::Sketch) -> [Option<u64>; 5] { analyzers::blocks::Sketch::five_figures(this) }
    fn traits() { implements!(analyzers::blocks::Sketch: Clone + Debug + Default + PartialEq + Eq + AllAutoTraits); }
}

mod blocks_block_state {
    use super::*;
    fn traits() { implements!(analyzers::blocks::BlockState: Default + AllAutoTraits); }
}

mod blocks_block_row {
    use super::*;
    fn literal(site: analyzers::SiteRef, executions: analyzers::blocks::Executions) -> analyzers::blocks::BlockRow { analyzers::blocks::BlockRow { site, executions } }
    fn block<'s>(this: &'s analyzers::blocks::BlockRow) -> &'s transport::BlockSite { analyzers::blocks::BlockRow::block(this) }
    fn duration(this: &analyzers::blocks::BlockRow) -> u64 { analyzers::blocks::BlockRow::duration(this) }
    fn instructions<'s>(this: &'s analyzers::blocks::BlockRow) -> Vec<(&'s str, u64)> { analyzers::blocks::BlockRow::instructions(this) }
    fn traits() { implements!(analyzers::blocks::BlockRow: Clone + Debug + AllAutoTraits); }
}

mod blocks_block_table {
    use super::*;
    fn literal(rows: Vec<analyzers::blocks::BlockRow>, wave_size: u32, units: BTreeMap<analyzers::blocks::UnitId, analyzers::blocks::Unit>, omits_workgroups: bool, includes_probe_time: bool) -> analyzers::blocks::BlockTable { analyzers::blocks::BlockTable { rows, wave_size, units, omits_workgroups, includes_probe_time } }
    fn duration(this: &analyzers::blocks::BlockTable) -> u64 { analyzers::blocks::BlockTable::duration(this) }
    fn branchiness<'a>(this: &analyzers::blocks::BlockTable, rows: impl IntoIterator<Item = &'a analyzers::blocks::BlockRow>) -> f64 { analyzers::blocks::BlockTable::branchiness(this, rows) }
    fn shares<'s>(this: &'s analyzers::blocks::BlockTable) -> impl Iterator<Item = (&'s analyzers::blocks::BlockRow, f64)> { analyzers::blocks::BlockTable::shares(this) }
    fn absorb(this: &mut analyzers::blocks::BlockTable, other: &analyzers::blocks::BlockTable) { analyzers::blocks::BlockTable::absorb(this, other) }
    fn traits() { implements!(analyzers::blocks::BlockTable: Clone + Debug + Default + analyzers::Table + AllAutoTraits); }
}

mod blocks_executions {
    use super::*;
    fn literal(count: u64, lanes: u64, durations: analyzers::blocks::Sketch) -> analyzers::blocks::Executions { analyzers::blocks::Executions { count, lanes, durations } }
    fn traits() { implements!(analyzers::blocks::Executions: Clone + Debug + Default + AllAutoTraits); }
}

mod blocks_unit {
    use super::*;
    fn literal(waves: u64, ticks: u64, workgroups: Vec<[u32; 3]>, listed_waves: u64) -> analyzers::blocks::Unit { analyzers::blocks::Unit { waves, ticks, workgroups, listed_waves } }
    fn traits() { implements!(analyzers::blocks::Unit: Clone + Debug + Default + PartialEq + Eq + AllAutoTraits); }
}

mod blocks_unit_id {
    use super::*;
    fn literal(xcc: u8, shader_engine: u8, compute_unit: u16) -> analyzers::blocks::UnitId { analyzers::blocks::UnitId { xcc, shader_engine, compute_unit } }
    fn traits() { implements!(analyzers::blocks::UnitId: Clone + Copy + Debug + PartialEq + Eq + PartialOrd + Ord + Hash + AllAutoTraits); }
}

mod blocks_basic_block_analysis {
    use super::*;
    fn literal() -> analyzers::blocks::BasicBlockAnalysis { analyzers::blocks::BasicBlockAnalysis }
    fn traits() { implements!(analyzers::blocks::BasicBlockAnalysis: Clone + Copy + Debug + analyzers::Analyzer<State = analyzers::blocks::BlockState, Table = analyzers::blocks::BlockTable> + AllAutoTraits); }
}

fn buffers_find(allocations: &[transport::Allocation], address: u64) -> Option<usize> { analyzers::buffers::find(allocations, address) }
fn buffers_name(dispatch: &transport::Dispatch, allocation: &transport::Allocation) -> String { analyzers::buffers::name(dispatch, allocation) }

mod findings_lane_pattern {
    use super::*;
    use analyzers::findings::LanePattern as It;
    fn exhaustive(it: analyzers::findings::LanePattern) { match it { It::Scattered | It::Misaligned { .. } | It::Sparse | It::Runs { .. } | It::Strided { .. } | It::OneAddress => {} } }
    fn variant_misaligned(past: u64, space: transport::record::Space) -> analyzers::findings::LanePattern { It::Misaligned { past, space } }
    fn variant_runs(lanes: usize, stride: u64, pitch: u64, adjacent: bool) -> analyzers::findings::LanePattern { It::Runs { lanes, stride, pitch, adjacent } }
    fn variant_strided(stride: u64) -> analyzers::findings::LanePattern { It::Strided { stride } }
    fn of(model: &analyzers::model::Model, example: &analyzers::memory::Example) -> analyzers::findings::LanePattern { analyzers::findings::LanePattern::of(model, example) }
    fn traits() { implements!(analyzers::findings::LanePattern: Clone + Copy + Debug + PartialEq + Eq + PartialOrd + Ord + Display + AllAutoTraits); }
}

mod findings_layout {
    use super::*;
    use analyzers::findings::Layout as It;
    fn exhaustive(it: analyzers::findings::Layout) { match it { It::Padded { .. } | It::Swizzled { .. } => {} } }
    fn variant_padded(row: u64, padding: u64) -> analyzers::findings::Layout { It::Padded { row, padding } }
    fn variant_swizzled(row: u64, chunk: u64, rows_per_step: u64, modulus: u64) -> analyzers::findings::Layout { It::Swizzled { row, chunk, rows_per_step, modulus } }
    fn moved(this: analyzers::findings::Layout, offset: u64, bytes: u64) -> Option<u64> { analyzers::findings::Layout::moved(this, offset, bytes) }
    fn traits() { implements!(analyzers::findings::Layout: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod findings_proposal {
    use super::*;
    fn literal(layout: analyzers::findings::Layout, after: u64, extra_bytes: u64) -> analyzers::findings::Proposal { analyzers::findings::Proposal { layout, after, extra_bytes } }
    fn traits() { implements!(analyzers::findings::Proposal: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod findings_remedy {
    use super::*;
    fn literal(array: Option<String>, element_bytes: u64, row_bytes: Option<u64>, padding: Option<analyzers::findings::Proposal>, swizzle: Option<analyzers::findings::Proposal>, before: u64, checked: u64, executions: u64) -> analyzers::findings::Remedy { analyzers::findings::Remedy { array, element_bytes, row_bytes, padding, swizzle, before, checked, executions } }
    fn traits() { implements!(analyzers::findings::Remedy: Clone + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod findings_finding {
    use super::*;
    fn literal<'a>(kernel: &'a analyzers::summary::KernelSummary, row: &'a analyzers::memory::MemoryRow) -> analyzers::findings::Finding<'a> { analyzers::findings::Finding { kernel, row } }
    fn model<'a>(this: &analyzers::findings::Finding<'a>) -> &'static analyzers::model::Model { analyzers::findings::Finding::model(this) }
    fn pattern<'a>(this: &analyzers::findings::Finding<'a>) -> Option<(analyzers::findings::LanePattern, &'a analyzers::memory::Example)> { analyzers::findings::Finding::pattern(this) }
    fn remedy<'a>(this: &analyzers::findings::Finding<'a>) -> Option<analyzers::findings::Remedy> { analyzers::findings::Finding::remedy(this) }
    fn traits<'a>() { implements!(analyzers::findings::Finding<'a>: Clone + Copy + Debug + AllAutoTraits); }
}

fn findings_ranked(summary: &analyzers::summary::Summary, space: transport::record::Space) -> Vec<analyzers::findings::Finding<'_>> { analyzers::findings::ranked(summary, space) }

mod heatmap_cell {
    use super::*;
    fn literal(address: u64, time: u64, accesses: [u32; 2]) -> analyzers::heatmap::Cell { analyzers::heatmap::Cell { address, time, accesses } }
    fn traits() { implements!(analyzers::heatmap::Cell: Clone + Copy + Debug + AllAutoTraits); }
}

mod heatmap_raster {
    use super::*;
    fn for_buffer(bytes: u64) -> analyzers::heatmap::Raster { analyzers::heatmap::Raster::for_buffer(bytes) }
    fn cell_bytes(this: &analyzers::heatmap::Raster) -> u64 { analyzers::heatmap::Raster::cell_bytes(this) }
    fn cell_time(this: &analyzers::heatmap::Raster) -> u64 { analyzers::heatmap::Raster::cell_time(this) }
    fn times(this: &analyzers::heatmap::Raster) -> Option<(u64, u64)> { analyzers::heatmap::Raster::times(this) }
    fn cells<'s>(this: &'s analyzers::heatmap::Raster) -> impl Iterator<Item = analyzers::heatmap::Cell> { analyzers::heatmap::Raster::cells(this) }
    fn absorb(this: &mut analyzers::heatmap::Raster, other: &analyzers::heatmap::Raster, retime: impl Fn(u64) -> u64) { analyzers::heatmap::Raster::absorb(this, other, retime) }
    fn traits() { implements!(analyzers::heatmap::Raster: Clone + Debug + Default + AllAutoTraits); }
}

mod heatmap_heat_state {
    use super::*;
    fn traits() { implements!(analyzers::heatmap::HeatState: AllAutoTraits); }
}

mod heatmap_accesses {
    use super::*;
    fn total(this: &analyzers::heatmap::Accesses) -> u64 { analyzers::heatmap::Accesses::total(this) }
    fn reads(this: &analyzers::heatmap::Accesses) -> u64 { analyzers::heatmap::Accesses::reads(this) }
    fn writes(this: &analyzers::heatmap::Accesses) -> u64 { analyzers::heatmap::Accesses::writes(this) }
    fn traits() { implements!(analyzers::heatmap::Accesses: Clone + Copy + Debug + Default + PartialEq + Eq + AddAssign + AllAutoTraits); }
}

mod heatmap_buffer_heat {
    use super::*;
    fn literal(allocation: transport::Allocation, name: String, accesses: analyzers::heatmap::Accesses, touched: analyzers::heatmap::Touched, raster: analyzers::heatmap::Raster) -> analyzers::heatmap::BufferHeat { analyzers::heatmap::BufferHeat { allocation, name, accesses, touched, raster } }
    fn traits() { implements!(analyzers::heatmap::BufferHeat: Clone + Debug + AllAutoTraits); }
}

mod heatmap_heat_table {
    use super::*;
    fn literal(page_bytes: u64, pages: BTreeMap<u64, analyzers::heatmap::Accesses>, buffers: Vec<analyzers::heatmap::BufferHeat>, omits_buffers: bool, strays: Vec<analyzers::heatmap::Stray>, elsewhere: analyzers::heatmap::Raster, intervals: Option<analyzers::heatmap::Intervals>) -> analyzers::heatmap::HeatTable { analyzers::heatmap::HeatTable { page_bytes, pages, buffers, omits_buffers, strays, elsewhere, intervals } }
    fn times(this: &analyzers::heatmap::HeatTable) -> Option<(u64, u64)> { analyzers::heatmap::HeatTable::times(this) }
    fn absorb(this: &mut analyzers::heatmap::HeatTable, other: &analyzers::heatmap::HeatTable) { analyzers::heatmap::HeatTable::absorb(this, other) }
    fn last_address(this: &analyzers::heatmap::HeatTable, page: u64) -> u64 { analyzers::heatmap::HeatTable::last_address(this, page) }
    fn traits() { implements!(analyzers::heatmap::HeatTable: Clone + Debug + Default + analyzers::Table + AllAutoTraits); }
}

mod heatmap_intervals {
    use super::*;
    fn literal(count: u64, total: u64, first_start: u64, last_stop: u64) -> analyzers::heatmap::Intervals { analyzers::heatmap::Intervals { count, total, first_start, last_stop } }
    fn traits() { implements!(analyzers::heatmap::Intervals: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod heatmap_stray {
    use super::*;
    fn literal(site: analyzers::SiteRef, accesses: u64, lowest_address: u64, after: Option<(String, u64, u64)>) -> analyzers::heatmap::Stray { analyzers::heatmap::Stray { site, accesses, lowest_address, after } }
    fn traits() { implements!(analyzers::heatmap::Stray: Clone + Debug + AllAutoTraits); }
}

mod heatmap_timeline {
    use super::*;
    fn literal(process: Arc<transport::Process>, dispatches: u64, first_dispatches: Vec<(u64, Arc<transport::Kernel>)>, heat: analyzers::heatmap::HeatTable) -> analyzers::heatmap::Timeline { analyzers::heatmap::Timeline { process, dispatches, first_dispatches, heat } }
    const _: u64 = analyzers::heatmap::Timeline::DISPATCH_TIME;
    fn push(this: &mut analyzers::heatmap::Timeline, dispatch: &transport::Dispatch, table: &analyzers::heatmap::HeatTable) { analyzers::heatmap::Timeline::push(this, dispatch, table) }
    fn traits() { implements!(analyzers::heatmap::Timeline: Clone + Debug + Default + AllAutoTraits); }
}

mod heatmap_touched {
    use super::*;
    fn block_bytes(this: &analyzers::heatmap::Touched) -> u64 { analyzers::heatmap::Touched::block_bytes(this) }
    fn untouched_bytes(this: &analyzers::heatmap::Touched) -> u64 { analyzers::heatmap::Touched::untouched_bytes(this) }
    fn traits() { implements!(analyzers::heatmap::Touched: Clone + Debug + AllAutoTraits); }
}

mod heatmap_heatmap {
    use super::*;
    fn literal(page_bytes: u64, pictures: bool) -> analyzers::heatmap::Heatmap { analyzers::heatmap::Heatmap { page_bytes, pictures } }
    fn traits() { implements!(analyzers::heatmap::Heatmap: Clone + Copy + Debug + analyzers::Analyzer<State = analyzers::heatmap::HeatState, Table = analyzers::heatmap::HeatTable> + AllAutoTraits); }
}

mod memory_example {
    use super::*;
    fn field_site(it: &mut analyzers::memory::Example, value: analyzers::SiteRef) { it.site = value }
    fn access<'s>(this: &'s analyzers::memory::Example) -> transport::record::Access<'s> { analyzers::memory::Example::access(this) }
    fn cost(this: &analyzers::memory::Example) -> analyzers::model::Figures { analyzers::memory::Example::cost(this) }
    fn executions(this: &analyzers::memory::Example) -> u64 { analyzers::memory::Example::executions(this) }
    fn operation<'s>(this: &'s analyzers::memory::Example) -> &'s transport::AccessSite { analyzers::memory::Example::operation(this) }
    fn traits() { implements!(analyzers::memory::Example: Clone + Debug + AllAutoTraits); }
}

mod memory_memory_row {
    use super::*;
    fn literal(site: analyzers::SiteRef, space: transport::record::Space, figures: analyzers::model::Figures, examples: Vec<analyzers::memory::Example>, buffers: Vec<String>) -> analyzers::memory::MemoryRow { analyzers::memory::MemoryRow { site, space, figures, examples, buffers } }
    fn operation<'s>(this: &'s analyzers::memory::MemoryRow) -> &'s transport::AccessSite { analyzers::memory::MemoryRow::operation(this) }
    fn traits() { implements!(analyzers::memory::MemoryRow: Clone + Debug + AllAutoTraits); }
}

mod memory_memory_table {
    use super::*;
    fn literal(rows: Vec<analyzers::memory::MemoryRow>, scratch_executions: u64) -> analyzers::memory::MemoryTable { analyzers::memory::MemoryTable { rows, scratch_executions } }
    fn absorb(this: &mut analyzers::memory::MemoryTable, other: &analyzers::memory::MemoryTable) { analyzers::memory::MemoryTable::absorb(this, other) }
    fn total(this: &analyzers::memory::MemoryTable) -> analyzers::model::Figures { analyzers::memory::MemoryTable::total(this) }
    fn traits() { implements!(analyzers::memory::MemoryTable: Clone + Debug + Default + analyzers::Table + AllAutoTraits); }
}

mod memory_memory_analysis {
    use super::*;
    fn literal(examples: bool) -> analyzers::memory::MemoryAnalysis { analyzers::memory::MemoryAnalysis { examples } }
    fn traits() { implements!(analyzers::memory::MemoryAnalysis: Clone + Copy + Debug + Default + analyzers::Analyzer<State = analyzers::memory::MemoryState, Table = analyzers::memory::MemoryTable> + AllAutoTraits); }
}

mod memory_memory_state {
    use super::*;
    fn traits() { implements!(analyzers::memory::MemoryState: AllAutoTraits); }
}

mod model_model {
    use super::*;
    fn field_name(it: &mut analyzers::model::Model, value: &'static str) { it.name = value }
    fn find(architecture: &str) -> Option<&'static analyzers::model::Model> { analyzers::model::Model::find(architecture) }
    fn of(architecture: &str) -> &'static analyzers::model::Model { analyzers::model::Model::of(architecture) }
    fn line_bytes(this: &analyzers::model::Model, kind: transport::AccessKind) -> u32 { analyzers::model::Model::line_bytes(this, kind) }
    fn lane_groups(this: &analyzers::model::Model, kind: transport::AccessKind, bytes: u32) -> (&'static [u64], u32) { analyzers::model::Model::lane_groups(this, kind, bytes) }
    fn cost(this: &analyzers::model::Model, operation: analyzers::model::Operation, access: &transport::record::Access<'_>) -> analyzers::model::Figures { analyzers::model::Model::cost(this, operation, access) }
    fn traits() { implements!(analyzers::model::Model: Clone + Copy + Debug + AllAutoTraits); }
}

mod model_figures {
    use super::*;
    fn literal(executions: u64, lines_needed: u64, lines_used: u64, bank_conflicts: u64) -> analyzers::model::Figures { analyzers::model::Figures { executions, lines_needed, lines_used, bank_conflicts } }
    fn excess_lines(this: &analyzers::model::Figures) -> u64 { analyzers::model::Figures::excess_lines(this) }
    fn waste(this: &analyzers::model::Figures) -> u64 { analyzers::model::Figures::waste(this) }
    fn traits() { implements!(analyzers::model::Figures: Clone + Copy + Debug + Default + PartialEq + Eq + AddAssign + From<transport::record::Totals> + AllAutoTraits); }
}

mod model_operation {
    use super::*;
    fn literal(kind: transport::AccessKind, bytes: u32, piece_bytes: u32) -> analyzers::model::Operation { analyzers::model::Operation { kind, bytes, piece_bytes } }
    fn new(kind: transport::AccessKind, bytes: u32) -> analyzers::model::Operation { analyzers::model::Operation::new(kind, bytes) }
    fn of(site: &transport::AccessSite) -> analyzers::model::Operation { analyzers::model::Operation::of(site) }
    fn traits() { implements!(analyzers::model::Operation: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod plugin_load_error {
    use super::*;
    use analyzers::plugin::LoadError as It;
    fn exhaustive(it: analyzers::plugin::LoadError) { match it { It::Unreadable(..) | It::AmdHandler | It::Loader(..) | It::NoEntry | It::Version(..) | It::Invalid(..) => {} } }
    fn variant_unreadable(field0: io::Error) -> analyzers::plugin::LoadError { It::Unreadable(field0) }
    fn variant_loader(field0: String) -> analyzers::plugin::LoadError { It::Loader(field0) }
    fn variant_version(field0: u32) -> analyzers::plugin::LoadError { It::Version(field0) }
    fn variant_invalid(field0: &'static str) -> analyzers::plugin::LoadError { It::Invalid(field0) }
    fn traits() { implements!(analyzers::plugin::LoadError: Send + Sync + Unpin + Debug + std::error::Error + Display + From<io::Error>); }
}

mod plugin_plugin {
    use super::*;
    fn load(path: &Path) -> Result<analyzers::plugin::Plugin, analyzers::plugin::LoadError> { unsafe { analyzers::plugin::Plugin::load(path) } }
    fn traits() { implements!(analyzers::plugin::Plugin: analyzers::Analyzer<State = analyzers::plugin::PluginState, Table = Vec<Vec<analyzers::Value<'static>>>> + AllAutoTraits); }
}

mod plugin_plugin_state {
    use super::*;
    fn traits() { implements!(analyzers::plugin::PluginState: Unpin + UnwindSafe + RefUnwindSafe + Send); }
}

mod summary_problem {
    use super::*;
    fn literal(process: Arc<transport::Process>, scalars: Vec<transport::Argument>, variants: Vec<analyzers::summary::Variant>) -> analyzers::summary::Problem { analyzers::summary::Problem { process, scalars, variants } }
    fn shape(this: &analyzers::summary::Problem) -> String { analyzers::summary::Problem::shape(this) }
    fn ranked<'s>(this: &'s analyzers::summary::Problem) -> Vec<&'s analyzers::summary::Variant> { analyzers::summary::Problem::ranked(this) }
    fn traits() { implements!(analyzers::summary::Problem: Debug + AllAutoTraits); }
}

mod summary_variant {
    use super::*;
    fn literal(kernel: Arc<transport::Kernel>, grid: [u32; 3], workgroup_size: [u32; 3], timed: u64, fastest: Option<u64>, total_time: u64, analysed: u64, figures: analyzers::model::Figures, partial: bool) -> analyzers::summary::Variant { analyzers::summary::Variant { kernel, grid, workgroup_size, timed, fastest, total_time, analysed, figures, partial } }
    fn name(this: &analyzers::summary::Variant) -> String { analyzers::summary::Variant::name(this) }
    fn per_dispatch(this: &analyzers::summary::Variant, sum: u64) -> Option<u64> { analyzers::summary::Variant::per_dispatch(this, sum) }
    fn traits() { implements!(analyzers::summary::Variant: Debug + Default + AllAutoTraits); }
}

mod summary_variants {
    use super::*;
    fn literal(problems: BTreeMap<String, Vec<analyzers::summary::Problem>>, omitted: u64) -> analyzers::summary::Variants { analyzers::summary::Variants { problems, omitted } }
    fn add_timing(this: &mut analyzers::summary::Variants, dispatch: &transport::Dispatch, timing: transport::Timing) { analyzers::summary::Variants::add_timing(this, dispatch, timing) }
    fn add_figures(this: &mut analyzers::summary::Variants, dispatch: &transport::Dispatch, figures: analyzers::model::Figures, partial: bool) { analyzers::summary::Variants::add_figures(this, dispatch, figures, partial) }
    fn traits() { implements!(analyzers::summary::Variants: Debug + Default + AllAutoTraits); }
}

mod summary_summary {
    use super::*;
    fn field_kernels(it: &mut analyzers::summary::Summary, value: Vec<analyzers::summary::KernelSummary>) { it.kernels = value }
    fn field_variants(it: &mut analyzers::summary::Summary, value: analyzers::summary::Variants) { it.variants = value }
    fn field_timelines(it: &mut analyzers::summary::Summary, value: Vec<analyzers::heatmap::Timeline>) { it.timelines = value }
    fn field_has_losses(it: &mut analyzers::summary::Summary, value: bool) { it.has_losses = value }
    fn count(this: &mut analyzers::summary::Summary, dispatch: &transport::Dispatch, kernel: &Arc<transport::Kernel>, gaps: &[analyzers::summary::Gap]) -> usize { analyzers::summary::Summary::count(this, dispatch, kernel, gaps) }
    fn timeline<'s>(this: &'s mut analyzers::summary::Summary, process: &Arc<transport::Process>) -> &'s mut analyzers::heatmap::Timeline { analyzers::summary::Summary::timeline(this, process) }
    fn dispatches(this: &analyzers::summary::Summary) -> u64 { analyzers::summary::Summary::dispatches(this) }
    fn has_several_processes(this: &analyzers::summary::Summary) -> bool { analyzers::summary::Summary::has_several_processes(this) }
    fn traits() { implements!(analyzers::summary::Summary: Debug + Default + AllAutoTraits); }
}

mod summary_kernel_summary {
    use super::*;
    fn literal(kernel: Arc<transport::Kernel>, process: Arc<transport::Process>, first_dispatch: u64, grid: [u32; 3], workgroup_size: [u32; 3], lds_bytes: u32, dispatches: u64, counted: bool, gaps: BTreeMap<analyzers::summary::Gap, u64>, memory: Option<analyzers::memory::MemoryTable>, heat: Option<analyzers::heatmap::HeatTable>, blocks: Option<analyzers::blocks::BlockTable>) -> analyzers::summary::KernelSummary { analyzers::summary::KernelSummary { kernel, process, first_dispatch, grid, workgroup_size, lds_bytes, dispatches, counted, gaps, memory, heat, blocks } }
    fn add_gap(this: &mut analyzers::summary::KernelSummary, gap: analyzers::summary::Gap) { analyzers::summary::KernelSummary::add_gap(this, gap) }
    fn variant(this: &analyzers::summary::KernelSummary) -> String { analyzers::summary::KernelSummary::variant(this) }
    fn traits() { implements!(analyzers::summary::KernelSummary: Clone + Debug + Default + AllAutoTraits); }
}

mod summary_gap {
    use super::*;
    use analyzers::summary::Gap as It;
    fn exhaustive(it: analyzers::summary::Gap) { match it { It::Incomplete(..) | It::Unprobed(..) | It::Filtered(..) | It::Sampled(..) => {} } }
    fn variant_incomplete(field0: String) -> analyzers::summary::Gap { It::Incomplete(field0) }
    fn variant_unprobed(field0: String) -> analyzers::summary::Gap { It::Unprobed(field0) }
    fn variant_filtered(field0: String) -> analyzers::summary::Gap { It::Filtered(field0) }
    fn variant_sampled(field0: u32) -> analyzers::summary::Gap { It::Sampled(field0) }
    fn of(dispatch: &transport::Dispatch, outcome: Option<&transport::Outcome>) -> Vec<analyzers::summary::Gap> { analyzers::summary::Gap::of(dispatch, outcome) }
    fn is_loss(this: &analyzers::summary::Gap) -> bool { analyzers::summary::Gap::is_loss(this) }
    fn is_chosen(this: &analyzers::summary::Gap) -> bool { analyzers::summary::Gap::is_chosen(this) }
    fn traits() { implements!(analyzers::summary::Gap: Clone + Debug + PartialEq + Eq + PartialOrd + Ord + Display + AllAutoTraits); }
}

fn summary_variant_name(kernel: &transport::Kernel, grid: [u32; 3], workgroup_size: [u32; 3]) -> String { analyzers::summary::variant_name(kernel, grid, workgroup_size) }

pub mod analyzer {
    use super::*;
    pub struct Required;
    impl analyzers::Analyzer for Required {
        type State = ();
        type Table = crate::analyzers::table::Required;
        fn name(&self) -> &str { unreachable!() }
        fn columns(&self) -> Vec<analyzers::Column> { unreachable!() }
        fn needs(&self) -> transport::Needs { unreachable!() }
        fn begin(&self, _: &transport::Dispatch) -> Self::State { unreachable!() }
        fn read(&self, _: &mut Self::State, _: transport::record::Batch<'_>, _: &mut analyzers::Rows<'_>) { unreachable!() }
        fn end(&self, _: &transport::Dispatch, _: &transport::Kernel, _: Vec<Self::State>) -> Self::Table { unreachable!() }
    }
    fn name<'s, This: analyzers::Analyzer>(this: &'s This) -> &'s str { analyzers::Analyzer::name(this) }
    fn columns<This: analyzers::Analyzer>(this: &This) -> Vec<analyzers::Column> { analyzers::Analyzer::columns(this) }
    fn needs<This: analyzers::Analyzer>(this: &This) -> transport::Needs { analyzers::Analyzer::needs(this) }
    fn begin<This: analyzers::Analyzer>(this: &This, dispatch: &transport::Dispatch) -> This::State { analyzers::Analyzer::begin(this, dispatch) }
    fn read<This: analyzers::Analyzer>(this: &This, state: &mut This::State, batch: transport::record::Batch<'_>, rows: &mut analyzers::Rows<'_>) { analyzers::Analyzer::read(this, state, batch, rows) }
    fn end<This: analyzers::Analyzer>(this: &This, dispatch: &transport::Dispatch, kernel: &transport::Kernel, states: Vec<This::State>) -> This::Table { analyzers::Analyzer::end(this, dispatch, kernel, states) }
    fn supertraits<This: analyzers::Analyzer>() { implements!(This: Send + Sync + 'static); }
    fn as_object(_: &dyn analyzers::Analyzer<State = (), Table = ()>) {}
}

mod column {
    use super::*;
    fn literal(name: String, kind: analyzers::ColumnKind) -> analyzers::Column { analyzers::Column { name, kind } }
    fn new(name: impl Into<String>, kind: analyzers::ColumnKind) -> analyzers::Column { analyzers::Column::new(name, kind) }
    fn list(columns: &[(&str, analyzers::ColumnKind)]) -> Vec<analyzers::Column> { analyzers::Column::list(columns) }
    fn traits() { implements!(analyzers::Column: Clone + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod column_kind {
    use super::*;
    use analyzers::ColumnKind as It;
    fn exhaustive(it: analyzers::ColumnKind) { match it { It::Text | It::Unsigned | It::Signed | It::Float | It::List => {} } }
    const _: () = assert!(It::Text as u32 == 0 && It::Unsigned as u32 == 1 && It::Signed as u32 == 2 && It::Float as u32 == 3 && It::List as u32 == 4);
    fn traits() { implements!(analyzers::ColumnKind: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod rows {
    use super::*;
    fn same<'a>(it: Box<analyzers::Rows<'a>>) -> Box<dyn FnMut(&[analyzers::Value<'_>]) + 'a> { it }
}

pub mod table {
    use super::*;
    pub struct Required;
    impl analyzers::Table for Required {
        fn rows(&self, _: &mut analyzers::Rows<'_>) { unreachable!() }
    }
    fn rows<This: analyzers::Table>(this: &This, rows: &mut analyzers::Rows<'_>) { analyzers::Table::rows(this, rows) }
    fn supertraits<This: analyzers::Table>() { implements!(This: 'static); }
    fn as_object(_: &dyn analyzers::Table) {}
    fn traits() { implements!((): analyzers::Table); }
    fn traits_1() { implements!(Vec<Vec<analyzers::Value<'static>>>: analyzers::Table); }
}

mod value {
    use super::*;
    use analyzers::Value as It;
    fn exhaustive<'a>(it: analyzers::Value<'a>) { match it { It::Null | It::Text(..) | It::Unsigned(..) | It::Signed(..) | It::Float(..) | It::List(..) => {} } }
    fn variant_text<'a>(field0: Cow<'a, str>) -> analyzers::Value<'a> { It::Text(field0) }
    fn variant_unsigned<'a>(field0: u64) -> analyzers::Value<'a> { It::Unsigned(field0) }
    fn variant_signed<'a>(field0: i64) -> analyzers::Value<'a> { It::Signed(field0) }
    fn variant_float<'a>(field0: f64) -> analyzers::Value<'a> { It::Float(field0) }
    fn variant_list<'a>(field0: &'a [u64]) -> analyzers::Value<'a> { It::List(field0) }
    fn needs_0<'a, Checked: Clone + Debug + PartialEq + From<&'a str> + AllAutoTraits>() {}
    fn traits_0<'a>(_: &analyzers::Value<'a>) { needs_0::<analyzers::Value<'a>>() }
    fn traits_1<'i>() { implements!(analyzers::Value<'i>: From<String> + From<f64> + From<u8> + From<u16> + From<u32> + From<u64>); }
    fn needs_2<'a, T: Into<analyzers::Value<'a>>, Checked: From<Option<T>>>() {}
    fn traits_2<'a, T: Into<analyzers::Value<'a>>>(_: &analyzers::Value<'a>) { needs_2::<T, analyzers::Value<'a>>() }
}

mod address_logger {
    use super::*;
    fn literal() -> analyzers::AddressLogger { analyzers::AddressLogger }
    fn traits() { implements!(analyzers::AddressLogger: Clone + Copy + Debug + analyzers::Analyzer<State = (), Table = ()> + AllAutoTraits); }
}

mod basic_block_logger {
    use super::*;
    fn literal() -> analyzers::BasicBlockLogger { analyzers::BasicBlockLogger }
    fn traits() { implements!(analyzers::BasicBlockLogger: Clone + Copy + Debug + analyzers::Analyzer<State = (), Table = ()> + AllAutoTraits); }
}

mod site_ref {
    use super::*;
    fn new(table: &Arc<transport::SiteTable>, id: u32) -> Option<analyzers::SiteRef> { analyzers::SiteRef::new(table, id) }
    fn traits() { implements!(analyzers::SiteRef: Clone + Debug + Deref<Target = transport::Site> + AllAutoTraits); }
}

fn kind_name(kind: transport::AccessKind) -> &'static str { analyzers::kind_name(kind) }
fn space_name(space: transport::record::Space) -> &'static str { analyzers::space_name(space) }
fn same_basic_block_analysis(it: analyzers::BasicBlockAnalysis) -> analyzers::blocks::BasicBlockAnalysis { it }
fn same_heatmap(it: analyzers::Heatmap) -> analyzers::heatmap::Heatmap { it }
fn same_memory_analysis(it: analyzers::MemoryAnalysis) -> analyzers::memory::MemoryAnalysis { it }
