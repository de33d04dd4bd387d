//! Uses everything that `omniprobe-instrument` made public in release 0.1. This file is frozen.

use std::borrow::Cow;
use std::fmt::Debug;
use std::fmt::Display;
use std::hash::Hash;
use std::path::Path;

use omniprobe_instrument as instrument;
use omniprobe_transport as transport;

use crate::AllAutoTraits;

fn amd_counters_bytes(site_count: u32, copies: u32) -> usize { instrument::amd::counters::bytes(site_count, copies) }
fn amd_counters_to_records(counters: &[u64], site_count: u32) -> transport::record::RecordBuffer { instrument::amd::counters::to_records(counters, site_count) }

mod amd_clones {
    use super::*;
    fn read(code_object: &[u8]) -> instrument::amd::Clones { instrument::amd::Clones::read(code_object) }
    fn is_empty(this: &instrument::amd::Clones) -> bool { instrument::amd::Clones::is_empty(this) }
    fn find(this: &instrument::amd::Clones, original: &str, wanted: transport::Probes) -> Result<instrument::amd::KernelClone, instrument::amd::NoClone> { instrument::amd::Clones::find(this, original, wanted) }
    fn traits() { implements!(instrument::amd::Clones: Debug + Default + AllAutoTraits); }
}

mod amd_kernel_clone {
    use super::*;
    fn literal(symbol: String, probes: transport::Probes, sites: transport::SiteTable) -> instrument::amd::KernelClone { instrument::amd::KernelClone { symbol, probes, sites } }
    fn traits() { implements!(instrument::amd::KernelClone: Clone + Debug + PartialEq + AllAutoTraits); }
}

mod amd_no_clone {
    use super::*;
    use instrument::amd::NoClone as It;
    fn exhaustive(it: instrument::amd::NoClone) { match it { It::NotInstrumented | It::OtherProbes | It::Refused(..) | It::Version(..) | It::Damaged => {} } }
    fn variant_refused(field0: String) -> instrument::amd::NoClone { It::Refused(field0) }
    fn variant_version(field0: u32) -> instrument::amd::NoClone { It::Version(field0) }
    fn traits() { implements!(instrument::amd::NoClone: Clone + Debug + PartialEq + Eq + std::error::Error + Display + AllAutoTraits); }
}

fn amd_is_clone(symbol: &str) -> bool { instrument::amd::is_clone(symbol) }
const _: [transport::Probes; 3] = instrument::amd::EVERY_CLONE;

mod amd_options {
    use super::*;
    fn literal<'o>(clones: &'o [transport::Probes], scope: &'o instrument::scope::Scope, target: Option<&'o str>, unmerged: Option<&'o str>) -> instrument::amd::Options<'o> { instrument::amd::Options { clones, scope, target, unmerged } }
    fn traits<'o>() { implements!(instrument::amd::Options<'o>: Clone + Copy + Debug + AllAutoTraits); }
}

mod amd_rewritten {
    use super::*;
    fn literal(ir: String, warning: Option<String>) -> instrument::amd::Rewritten { instrument::amd::Rewritten { ir, warning } }
    fn traits() { implements!(instrument::amd::Rewritten: Clone + Debug + PartialEq + Eq + AllAutoTraits); }
}

fn amd_merging_passes(level: u32) -> &'static str { instrument::amd::merging_passes(level) }
fn amd_rewrite(ir: &str, options: &instrument::amd::Options<'_>) -> Result<instrument::amd::Rewritten, instrument::amd::ParseError> { instrument::amd::rewrite(ir, options) }

mod amd_parse_error {
    use super::*;
    fn literal(line: usize, cause: &'static str) -> instrument::amd::ParseError { instrument::amd::ParseError { line, cause } }
    fn traits() { implements!(instrument::amd::ParseError: Clone + Debug + PartialEq + Eq + std::error::Error + Display + AllAutoTraits); }
}

const _: &str = instrument::scope::VARIABLE;
const _: &str = instrument::scope::FILE_VARIABLE;
const _: usize = instrument::scope::MAX_FILE_BYTES;

mod scope_scope {
    use super::*;
    fn parse(entries: &str) -> Result<instrument::scope::Scope, instrument::scope::ScopeError> { instrument::scope::Scope::parse(entries) }
    fn parse_file(bytes: &[u8], name: &str) -> Result<instrument::scope::Scope, instrument::scope::ScopeError> { instrument::scope::Scope::parse_file(bytes, name) }
    fn read_file(path: &Path) -> Result<instrument::scope::Scope, instrument::scope::ScopeError> { instrument::scope::Scope::read_file(path) }
    fn from_environment() -> Result<instrument::scope::Scope, instrument::scope::ScopeError> { instrument::scope::Scope::from_environment() }
    fn extend(this: &mut instrument::scope::Scope, other: instrument::scope::Scope) { instrument::scope::Scope::extend(this, other) }
    fn is_everything(this: &instrument::scope::Scope) -> bool { instrument::scope::Scope::is_everything(this) }
    fn contains(this: &instrument::scope::Scope, file: &str, line: u32) -> bool { instrument::scope::Scope::contains(this, file, line) }
    fn traits() { implements!(instrument::scope::Scope: Clone + Debug + Default + PartialEq + Eq + Hash + Display + AllAutoTraits); }
}

mod scope_scope_error {
    use super::*;
    fn literal(place: String, cause: String) -> instrument::scope::ScopeError { instrument::scope::ScopeError { place, cause } }
    fn traits() { implements!(instrument::scope::ScopeError: Clone + Debug + PartialEq + Eq + std::error::Error + Display + AllAutoTraits); }
}

const _: &str = instrument::ptx::abi::LINK_SYMBOL;
const _: &str = instrument::ptx::abi::FINISH_KERNEL;
const _: &str = instrument::ptx::abi::PROBE_PREFIX;
const _: u32 = instrument::ptx::abi::OLDEST_ARCHITECTURE;

mod ptx_abi_link {
    use super::*;
    fn device_bytes(geometry: transport::ring::Geometry) -> usize { instrument::ptx::abi::Link::device_bytes(geometry) }
    fn new(descriptor: &transport::Descriptor) -> instrument::ptx::abi::Link { instrument::ptx::abi::Link::new(descriptor) }
    fn traits() { implements!(instrument::ptx::abi::Link: Clone + Copy + Debug + Default + bytemuck::Pod + bytemuck::Zeroable + AllAutoTraits); }
}

fn ptx_abi_tickets(head: u64, geometry: transport::ring::Geometry) -> transport::ring::Tickets { instrument::ptx::abi::tickets(head, geometry) }

mod ptx_abi_orders {
    use super::*;
    fn new(tag: u16, filter: transport::WorkgroupFilter, grid: [u32; 3], counters: u64, copies: usize) -> instrument::ptx::abi::Orders { instrument::ptx::abi::Orders::new(tag, filter, grid, counters, copies) }
    fn traits() { implements!(instrument::ptx::abi::Orders: Clone + Copy + Debug + bytemuck::Pod + bytemuck::Zeroable + AllAutoTraits); }
}

mod ptx_abi_finish_orders {
    use super::*;
    fn traits() { implements!(instrument::ptx::abi::FinishOrders: Clone + Copy + Debug + bytemuck::Pod + bytemuck::Zeroable + AllAutoTraits); }
}

mod ptx_abi_counters {
    use super::*;
    fn copies(this: &instrument::ptx::abi::Counters, grid: [u32; 3]) -> usize { instrument::ptx::abi::Counters::copies(this, grid) }
    fn device_bytes(this: &instrument::ptx::abi::Counters, copies: usize) -> usize { instrument::ptx::abi::Counters::device_bytes(this, copies) }
    fn result_words(this: &instrument::ptx::abi::Counters) -> usize { instrument::ptx::abi::Counters::result_words(this) }
    fn finish(this: &instrument::ptx::abi::Counters, counters: u64, copies: usize, rings: u32, results: u64) -> (instrument::ptx::abi::FinishOrders, u32) { instrument::ptx::abi::Counters::finish(this, counters, copies, rings, results) }
    fn totals(this: &instrument::ptx::abi::Counters, sums: &[u64], tag: u16) -> Vec<u64> { instrument::ptx::abi::Counters::totals(this, sums, tag) }
    fn traits() { implements!(instrument::ptx::abi::Counters: Debug + Default + AllAutoTraits); }
}

fn ptx_abi_finish_module() -> String { instrument::ptx::abi::finish_module() }

mod ptx_program {
    use super::*;
    fn new(units: Vec<instrument::ptx::Unit>) -> instrument::ptx::Program { instrument::ptx::Program::new(units) }
    fn assembled_for(this: instrument::ptx::Program, machine: u32) -> instrument::ptx::Program { instrument::ptx::Program::assembled_for(this, machine) }
    fn kernels<'s>(this: &'s instrument::ptx::Program) -> impl Iterator<Item = (&'s str, usize)> { instrument::ptx::Program::kernels(this) }
    fn clone_kernel(this: &instrument::ptx::Program, name: &str, options: &instrument::ptx::Options<'_>) -> Result<instrument::ptx::KernelClone, instrument::ptx::Error> { instrument::ptx::Program::clone_kernel(this, name, options) }
    fn traits() { implements!(instrument::ptx::Program: Debug + AllAutoTraits); }
}

mod ptx_unit {
    use super::*;
    fn parse(ptx: &[u8]) -> Result<instrument::ptx::Unit, instrument::ptx::Error> { instrument::ptx::Unit::parse(ptx) }
    fn architecture(this: &instrument::ptx::Unit) -> u32 { instrument::ptx::Unit::architecture(this) }
    fn traits() { implements!(instrument::ptx::Unit: Debug + Default + AllAutoTraits); }
}

const _: usize = instrument::ptx::MAX_PTX_BYTES;

mod ptx_options {
    use super::*;
    fn literal<'a>(probes: transport::Probes, count: bool, scope: &'a instrument::scope::Scope, max_registers: u32) -> instrument::ptx::Options<'a> { instrument::ptx::Options { probes, count, scope, max_registers } }
    fn traits<'a>() { implements!(instrument::ptx::Options<'a>: Clone + Copy + AllAutoTraits); }
}

mod ptx_kernel_clone {
    use super::*;
    fn literal(ptx: String, max_registers: u32, sites: transport::SiteTable, counters: instrument::ptx::abi::Counters, variables: Vec<String>) -> instrument::ptx::KernelClone { instrument::ptx::KernelClone { ptx, max_registers, sites, counters, variables } }
    fn traits() { implements!(instrument::ptx::KernelClone: Debug + AllAutoTraits); }
}

mod ptx_error {
    use super::*;
    use instrument::ptx::Error as It;
    fn exhaustive(it: instrument::ptx::Error) { match it { It::TooLarge | It::Syntax(..) | It::NoSuchKernel | It::IndirectCall | It::FunctionAddress(..) | It::ForeignSymbol(..) => {} } }
    fn variant_syntax(field0: &'static str) -> instrument::ptx::Error { It::Syntax(field0) }
    fn variant_function_address(field0: String) -> instrument::ptx::Error { It::FunctionAddress(field0) }
    fn variant_foreign_symbol(field0: String) -> instrument::ptx::Error { It::ForeignSymbol(field0) }
    fn traits() { implements!(instrument::ptx::Error: Debug + PartialEq + Eq + std::error::Error + Display + AllAutoTraits); }
}

fn ir_text(bytes: &[u8]) -> Cow<'_, str> { instrument::ir_text(bytes) }
