//! Uses everything that `omniprobe-transport` made public in release 0.1. This file is frozen.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fmt::Debug;
use std::fmt::Display;
use std::fs::File;
use std::hash::Hash;
use std::io;
use std::io::Read;
use std::io::Write;
use std::ops::BitAnd;
use std::ops::BitOr;
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::fd::BorrowedFd;
use std::os::fd::OwnedFd;
use std::os::unix::net::SocketAddr;
use std::panic::RefUnwindSafe;
use std::panic::UnwindSafe;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering;

use omniprobe_transport as transport;

use crate::AllAutoTraits;

mod control_address {
    use super::*;
    fn literal(field0: String) -> transport::control::Address { transport::control::Address(field0) }
    fn resolve(this: &transport::control::Address) -> io::Result<SocketAddr> { transport::control::Address::resolve(this) }
    fn traits() { implements!(transport::control::Address: Clone + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod control_decoder {
    use super::*;
    fn fill(this: &mut transport::control::Decoder, socket: impl AsFd) -> io::Result<bool> { transport::control::Decoder::fill(this, socket) }
    fn push(this: &mut transport::control::Decoder, bytes: &[u8]) { transport::control::Decoder::push(this, bytes) }
    fn message<T: serde::de::DeserializeOwned>(this: &mut transport::control::Decoder) -> io::Result<Option<T>> { transport::control::Decoder::message::<T>(this) }
    fn descriptor(this: &mut transport::control::Decoder) -> Option<OwnedFd> { transport::control::Decoder::descriptor(this) }
    fn traits() { implements!(transport::control::Decoder: Default + AllAutoTraits); }
}

fn control_encode(frames: &mut Vec<u8>, message: &impl serde::Serialize) -> io::Result<()> { transport::control::encode(frames, message) }
fn control_same_user(socket: impl AsFd) -> bool { transport::control::same_user(socket) }
fn control_send(socket: impl AsFd, frames: &[u8], fd: Option<BorrowedFd<'_>>) -> io::Result<()> { transport::control::send(socket, frames, fd) }
const _: &str = transport::control::SOCKET_VARIABLE;
const _: u32 = transport::control::PROTOCOL;

mod control_settings {
    use super::*;
    fn literal(instrument: bool, needs: transport::Needs, kernels: Option<String>, dispatches: transport::control::DispatchChoice, filter: transport::WorkgroupFilter, excluded_libraries: Vec<String>, ring_count: Option<u32>, ring_bytes: Option<u32>, cache: Option<String>, scope: Option<String>, patience_ms: u64, verbose: bool) -> transport::control::Settings { transport::control::Settings { instrument, needs, kernels, dispatches, filter, excluded_libraries, ring_count, ring_bytes, cache, scope, patience_ms, verbose } }
    fn traits() { implements!(transport::control::Settings: Clone + Debug + Default + PartialEq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod control_dispatch_choice {
    use super::*;
    use transport::control::DispatchChoice as It;
    fn exhaustive(it: transport::control::DispatchChoice) { match it { It::All | It::Range { .. } | It::Random => {} } }
    fn variant_range(start: u64, end: u64) -> transport::control::DispatchChoice { It::Range { start, end } }
    fn traits() { implements!(transport::control::DispatchChoice: Clone + Copy + Debug + Default + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod control_unchanged {
    use super::*;
    use transport::control::Unchanged as It;
    fn exhaustive(it: transport::control::Unchanged) { match it { It::Runtime | It::Deselected | It::Skipped(..) => {} } }
    fn variant_skipped(field0: String) -> transport::control::Unchanged { It::Skipped(field0) }
    fn traits() { implements!(transport::control::Unchanged: Clone + Debug + PartialEq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod control_route {
    use super::*;
    fn literal(channel: u32, tag: u16) -> transport::control::Route { transport::control::Route { channel, tag } }
    fn traits() { implements!(transport::control::Route: Clone + Copy + Debug + PartialEq + Eq + Hash + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod control_message {
    use super::*;
    use transport::control::Message as It;
    fn exhaustive(it: transport::control::Message) { match it { It::Hello { .. } | It::Rings { .. } | It::SubBuffers { .. } | It::Kernel { .. } | It::Unloaded { .. } | It::Allocated(..) | It::Freed { .. } | It::Begin { .. } | It::End { .. } | It::Original { .. } | It::Cancel { .. } | It::Notice(..) => {} } }
    fn variant_hello(protocol: u32, process: transport::Process) -> transport::control::Message { It::Hello { protocol, process } }
    fn variant_rings(id: u32, geometry: transport::ring::Geometry) -> transport::control::Message { It::Rings { id, geometry } }
    fn variant_sub_buffers(id: u32, geometry: transport::ring::Geometry) -> transport::control::Message { It::SubBuffers { id, geometry } }
    fn variant_kernel(id: u64, kernel: Box<transport::Kernel>) -> transport::control::Message { It::Kernel { id, kernel } }
    fn variant_unloaded(kernel: u64) -> transport::control::Message { It::Unloaded { kernel } }
    fn variant_allocated(field0: transport::Allocation) -> transport::control::Message { It::Allocated(field0) }
    fn variant_freed(start: u64) -> transport::control::Message { It::Freed { start } }
    fn variant_begin(route: transport::control::Route, kernel: u64, dispatch: transport::Dispatch) -> transport::control::Message { It::Begin { route, kernel, dispatch } }
    fn variant_end(route: transport::control::Route, heads: Vec<u64>, records: Vec<u64>, incomplete: Option<String>) -> transport::control::Message { It::End { route, heads, records, incomplete } }
    fn variant_original(kernel: u64, dispatch: transport::Dispatch, why: transport::control::Unchanged, timing: Option<transport::Timing>) -> transport::control::Message { It::Original { kernel, dispatch, why, timing } }
    fn variant_cancel(route: transport::control::Route) -> transport::control::Message { It::Cancel { route } }
    fn variant_notice(field0: String) -> transport::control::Message { It::Notice(field0) }
    fn traits() { implements!(transport::control::Message: Clone + Debug + PartialEq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod dh_comms_decoder {
    use super::*;
    fn new(sites: Arc<transport::dh_comms::Sites>) -> transport::dh_comms::Decoder { transport::dh_comms::Decoder::new(sites) }
    fn filtered(this: transport::dh_comms::Decoder, filter: transport::WorkgroupFilter, grid: [u32; 3]) -> transport::dh_comms::Decoder { transport::dh_comms::Decoder::filtered(this, filter, grid) }
    fn ignored(this: &transport::dh_comms::Decoder) -> u64 { transport::dh_comms::Decoder::ignored(this) }
    fn decode(this: &mut transport::dh_comms::Decoder, bytes: &[u8], take: impl FnMut(transport::record::Batch<'_>)) -> Result<(), transport::dh_comms::Damage> { transport::dh_comms::Decoder::decode(this, bytes, take) }
    fn traits() { implements!(transport::dh_comms::Decoder: AllAutoTraits); }
}

mod dh_comms_file_error {
    use super::*;
    use transport::dh_comms::FileError as It;
    fn exhaustive(it: transport::dh_comms::FileError) { match it { It::NotMessages(..) | It::Io(..) => {} } }
    fn variant_not_messages(field0: transport::dh_comms::Damage) -> transport::dh_comms::FileError { It::NotMessages(field0) }
    fn variant_io(field0: io::Error) -> transport::dh_comms::FileError { It::Io(field0) }
    fn traits() { implements!(transport::dh_comms::FileError: Send + Sync + Unpin + Debug + std::error::Error + Display + From<io::Error>); }
}

mod dh_comms_file_options {
    use super::*;
    fn literal<'a>(name: String, architecture: Option<String>, files: Vec<String>, threads: usize, progress: &'a AtomicU64) -> transport::dh_comms::FileOptions<'a> { transport::dh_comms::FileOptions { name, architecture, files, threads, progress } }
    fn traits<'a>() { implements!(transport::dh_comms::FileOptions<'a>: AllAutoTraits); }
}

mod dh_comms_file_report {
    use super::*;
    fn literal(coverage: transport::Coverage, ignored: u64) -> transport::dh_comms::FileReport { transport::dh_comms::FileReport { coverage, ignored } }
    fn traits() { implements!(transport::dh_comms::FileReport: AllAutoTraits); }
}

fn dh_comms_read_file<S: transport::Sink>(file: &File, sink: &S, options: transport::dh_comms::FileOptions<'_>) -> Result<transport::dh_comms::FileReport, transport::dh_comms::FileError> { transport::dh_comms::read_file::<S>(file, sink, options) }

mod dh_comms_damage {
    use super::*;
    use transport::dh_comms::Damage as It;
    fn exhaustive(it: transport::dh_comms::Damage) { match it { It::CutShort | It::Malformed | It::TooManySites => {} } }
    const _: () = assert!(It::CutShort as u32 == 0 && It::Malformed as u32 == 1 && It::TooManySites as u32 == 2);
    fn traits() { implements!(transport::dh_comms::Damage: Clone + Copy + Debug + PartialEq + Eq + std::error::Error + Display + AllAutoTraits); }
}

const _: usize = transport::dh_comms::MAX_MESSAGE_BYTES;
const _: usize = transport::dh_comms::MAX_SITES;

mod dh_comms_sites {
    use super::*;
    fn new(files: impl IntoIterator<Item = String>) -> Arc<transport::dh_comms::Sites> { transport::dh_comms::Sites::new(files) }
    fn table(this: &transport::dh_comms::Sites) -> Arc<transport::SiteTable> { transport::dh_comms::Sites::table(this) }
    fn traits() { implements!(transport::dh_comms::Sites: AllAutoTraits); }
}

fn dh_comms_file_hash(name: &[u8]) -> u64 { transport::dh_comms::file_hash(name) }
const _: u32 = transport::observation::VERSION;
const _: &CStr = transport::observation::OBSERVE;
const _: &CStr = transport::observation::RELEASE;

mod observation_observe {
    use super::*;
    fn same(it: Box<transport::observation::Observe>) -> Box<unsafe extern "C" fn(&transport::observation::Request) -> u64> { it }
}

mod observation_release {
    use super::*;
    fn same(it: Box<transport::observation::Release>) -> Box<extern "C" fn(u64)> { it }
}

mod observation_request {
    use super::*;
    fn literal(kernel_object: u64, descriptor_offset: u64, linkage: [u64; 2], watches: *const transport::observation::Watch, watch_count: usize) -> transport::observation::Request { transport::observation::Request { kernel_object, descriptor_offset, linkage, watches, watch_count } }
    fn traits() { implements!(transport::observation::Request: Unpin + UnwindSafe + RefUnwindSafe); }
}

mod observation_watch {
    use super::*;
    fn literal(address: u64, site: u32, kind: transport::observation::WatchKind, length: u32, place: u32) -> transport::observation::Watch { transport::observation::Watch { address, site, kind, length, place } }
    fn traits() { implements!(transport::observation::Watch: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod observation_watch_kind {
    use super::*;
    use transport::observation::WatchKind as It;
    fn exhaustive(it: transport::observation::WatchKind) { match it { It::Access | It::GlobalAccess | It::LdsAccess | It::Block => {} } }
    const _: () = assert!(It::Access as u32 == 0 && It::GlobalAccess as u32 == 1 && It::LdsAccess as u32 == 2 && It::Block as u32 == 3);
    fn traits() { implements!(transport::observation::WatchKind: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod record_access {
    use super::*;
    fn literal<'a>(site: u32, space: transport::record::Space, wave: transport::record::Wave, lanes: transport::record::Lanes<'a>) -> transport::record::Access<'a> { transport::record::Access { site, space, wave, lanes } }
    fn address<'i>(this: &transport::record::Access<'i>, lane: usize) -> u64 { transport::record::Access::address(this, lane) }
    fn active<'i, 's>(this: &'s transport::record::Access<'i>) -> impl Iterator<Item = (usize, u64)> { transport::record::Access::active(this) }
    fn traits<'a>() { implements!(transport::record::Access<'a>: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod record_batch {
    use super::*;
    fn literal<'a>(words: &'a [u64], sites: &'a transport::SiteTable) -> transport::record::Batch<'a> { transport::record::Batch { words, sites } }
    fn records<'a>(this: &transport::record::Batch<'a>) -> transport::record::Records<'a> { transport::record::Batch::records(this) }
    fn traits<'a>() { implements!(transport::record::Batch<'a>: Clone + Copy + AllAutoTraits); }
}

mod record_lanes {
    use super::*;
    use transport::record::Lanes as It;
    fn exhaustive<'a>(it: transport::record::Lanes<'a>) { match it { It::Strided { .. } | It::Offsets { .. } | It::Addresses(..) => {} } }
    fn variant_strided<'a>(base: u64, stride: i64) -> transport::record::Lanes<'a> { It::Strided { base, stride } }
    fn variant_offsets<'a>(base: u64, offsets: &'a [i32]) -> transport::record::Lanes<'a> { It::Offsets { base, offsets } }
    fn variant_addresses<'a>(field0: &'a [u64]) -> transport::record::Lanes<'a> { It::Addresses(field0) }
    fn traits<'a>() { implements!(transport::record::Lanes<'a>: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod record_record {
    use super::*;
    use transport::record::Record as It;
    fn exhaustive<'a>(it: transport::record::Record<'a>) { match it { It::Access(..) | It::Block(..) | It::BlockEntry { .. } | It::Interval(..) | It::Totals(..) => {} _ => {} } }
    fn variant_access<'a>(field0: transport::record::Access<'a>) -> transport::record::Record<'a> { It::Access(field0) }
    fn variant_block<'a>(field0: transport::record::Span) -> transport::record::Record<'a> { It::Block(field0) }
    fn variant_block_entry<'a>(site: u32, wave: transport::record::Wave) -> transport::record::Record<'a> { It::BlockEntry { site, wave } }
    fn variant_interval<'a>(field0: transport::record::Span) -> transport::record::Record<'a> { It::Interval(field0) }
    fn variant_totals<'a>(field0: transport::record::Totals) -> transport::record::Record<'a> { It::Totals(field0) }
    fn traits<'a>() { implements!(transport::record::Record<'a>: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod record_records {
    use super::*;
    fn take_strided<'i>(this: &mut transport::record::Records<'i>, space: transport::record::Space, take: impl FnMut(transport::record::Access<'_>) -> bool) { transport::record::Records::take_strided(this, space, take) }
    fn needs_0<'a, Checked: Iterator<Item = transport::record::Record<'a>> + AllAutoTraits>() {}
    fn traits_0<'a>(_: &transport::record::Records<'a>) { needs_0::<transport::record::Records<'a>>() }
}

mod record_span {
    use super::*;
    fn literal(site: u32, wave: transport::record::Wave, ticks: u64) -> transport::record::Span { transport::record::Span { site, wave, ticks } }
    fn traits() { implements!(transport::record::Span: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod record_totals {
    use super::*;
    fn literal(site: u32, space: transport::record::Space, executions: u64, lines_needed: u64, lines_used: u64, bank_conflicts: u64) -> transport::record::Totals { transport::record::Totals { site, space, executions, lines_needed, lines_used, bank_conflicts } }
    fn traits() { implements!(transport::record::Totals: Clone + Copy + Debug + Default + PartialEq + Eq + AllAutoTraits); }
}

mod record_wave {
    use super::*;
    fn literal(mask: u64, time: u64, workgroup: [u32; 3], index: u8, xcc: u8, shader_engine: u8, compute_unit: u16) -> transport::record::Wave { transport::record::Wave { mask, time, workgroup, index, xcc, shader_engine, compute_unit } }
    fn encode(this: &transport::record::Wave) -> [u64; 4] { transport::record::Wave::encode(this) }
    fn decode(argument0: [u64; 4]) -> transport::record::Wave { transport::record::Wave::decode(argument0) }
    fn traits() { implements!(transport::record::Wave: Clone + Copy + Debug + Default + PartialEq + Eq + AllAutoTraits); }
}

mod record_record_buffer {
    use super::*;
    fn with_tag(tag: u16) -> transport::record::RecordBuffer { transport::record::RecordBuffer::with_tag(tag) }
    fn words<'s>(this: &'s transport::record::RecordBuffer) -> &'s [u64] { transport::record::RecordBuffer::words(this) }
    fn batch<'a>(this: &'a transport::record::RecordBuffer, sites: &'a transport::SiteTable) -> transport::record::Batch<'a> { transport::record::RecordBuffer::batch(this, sites) }
    fn clear(this: &mut transport::record::RecordBuffer) { transport::record::RecordBuffer::clear(this) }
    fn push(this: &mut transport::record::RecordBuffer, record: &transport::record::Record<'_>) { transport::record::RecordBuffer::push(this, record) }
    fn push_lanes(this: &mut transport::record::RecordBuffer, site: u32, space: transport::record::Space, wave: transport::record::Wave, addresses: &[u64]) { transport::record::RecordBuffer::push_lanes(this, site, space, wave, addresses) }
    fn traits() { implements!(transport::record::RecordBuffer: Clone + Debug + Default + AllAutoTraits); }
}

const _: usize = transport::record::WAVE_WORDS;
const _: usize = transport::record::MAX_RECORD_WORDS;

mod record_kind {
    use super::*;
    use transport::record::Kind as It;
    fn exhaustive(it: transport::record::Kind) { match it { It::Strided | It::Offsets | It::Addresses | It::Block | It::BlockEntry | It::Interval | It::Totals | It::Padding => {} } }
    const _: () = assert!(It::Strided as u32 == 1 && It::Offsets as u32 == 2 && It::Addresses as u32 == 3 && It::Block as u32 == 4 && It::BlockEntry as u32 == 5 && It::Interval as u32 == 6 && It::Totals as u32 == 7 && It::Padding as u32 == 8);
    fn traits() { implements!(transport::record::Kind: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod record_space {
    use super::*;
    use transport::record::Space as It;
    fn exhaustive(it: transport::record::Space) { match it { It::Global | It::Lds | It::Scratch => {} } }
    const _: () = assert!(It::Global as u32 == 0 && It::Lds as u32 == 1 && It::Scratch as u32 == 2);
    fn traits() { implements!(transport::record::Space: Clone + Copy + Debug + Default + PartialEq + Eq + PartialOrd + Ord + Hash + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod record_header {
    use super::*;
    fn literal(words: usize, kind: transport::record::Kind, space: transport::record::Space, tag: u16, site: u32) -> transport::record::Header { transport::record::Header { words, kind, space, tag, site } }
    const fn encode(this: transport::record::Header) -> u64 { transport::record::Header::encode(this) }
    fn decode(word: u64) -> Option<transport::record::Header> { transport::record::Header::decode(word) }
    fn traits() { implements!(transport::record::Header: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

pub mod ring_word {
    use super::*;
    pub struct Required;
    impl transport::ring::Word for Required {
        fn load(&self, _: Ordering) -> u64 { unreachable!() }
        fn store(&self, _: u64, _: Ordering) { unreachable!() }
    }
    fn load<This: transport::ring::Word>(this: &This, order: Ordering) -> u64 { transport::ring::Word::load(this, order) }
    fn store<This: transport::ring::Word>(this: &This, value: u64, order: Ordering) { transport::ring::Word::store(this, value, order) }
    fn as_object(_: &dyn transport::ring::Word) {}
    fn traits() { implements!(AtomicU64: transport::ring::Word); }
}

fn ring_try_publish<W: transport::ring::Word>(ring: &[W], cursor: &W, ticket: u64, record: &[u64]) -> bool { transport::ring::try_publish::<W>(ring, cursor, ticket, record) }

mod ring_drained {
    use super::*;
    use transport::ring::Drained as It;
    fn exhaustive(it: transport::ring::Drained) { match it { It::Batch | It::Empty | It::UnknownTag | It::Garbage => {} } }
    const _: () = assert!(It::Batch as u32 == 0 && It::Empty as u32 == 1 && It::UnknownTag as u32 == 2 && It::Garbage as u32 == 3);
    fn traits() { implements!(transport::ring::Drained: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod ring_ring_reader {
    use super::*;
    fn new(set: Arc<transport::ring::RingSet>, ring: usize) -> transport::ring::RingReader { transport::ring::RingReader::new(set, ring) }
    fn ring(this: &transport::ring::RingReader) -> usize { transport::ring::RingReader::ring(this) }
    fn position(this: &transport::ring::RingReader) -> u64 { transport::ring::RingReader::position(this) }
    fn drain(this: &mut transport::ring::RingReader, judge: impl FnOnce(u16) -> transport::ring::Verdict, read: impl FnOnce(u16, &[u64])) -> transport::ring::Drained { transport::ring::RingReader::drain(this, judge, read) }
    fn next_run(this: &mut transport::ring::RingReader, judge: impl FnOnce(u16) -> transport::ring::Verdict) -> Result<transport::ring::Run, transport::ring::Drained> { transport::ring::RingReader::next_run(this, judge) }
    fn consume(this: &mut transport::ring::RingReader, run: transport::ring::Run, read: impl FnOnce(&[u64])) { transport::ring::RingReader::consume(this, run, read) }
    fn skip_word(this: &mut transport::ring::RingReader) { transport::ring::RingReader::skip_word(this) }
    fn is_blocked(this: &transport::ring::RingReader) -> bool { transport::ring::RingReader::is_blocked(this) }
    fn traits() { implements!(transport::ring::RingReader: Debug + AllAutoTraits); }
}

mod ring_run {
    use super::*;
    fn field_tag(it: &mut transport::ring::Run, value: u16) { it.tag = value }
    fn traits() { implements!(transport::ring::Run: Clone + Copy + Debug + AllAutoTraits); }
}

mod ring_verdict {
    use super::*;
    use transport::ring::Verdict as It;
    fn exhaustive(it: transport::ring::Verdict) { match it { It::Sites(..) | It::Unknown => {} } }
    fn variant_sites(field0: usize) -> transport::ring::Verdict { It::Sites(field0) }
    fn traits() { implements!(transport::ring::Verdict: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

const _: usize = transport::ring::CURSOR_STRIDE;
const _: usize = transport::ring::TAGS;

mod ring_tickets {
    use super::*;
    fn literal(head: u64, spare: [u64; 15]) -> transport::ring::Tickets { transport::ring::Tickets { head, spare } }
    fn traits() { implements!(transport::ring::Tickets: Clone + Copy + Debug + bytemuck::Pod + bytemuck::Zeroable + AllAutoTraits); }
}

mod ring_geometry {
    use super::*;
    fn literal(count: u32, bytes: u32) -> transport::ring::Geometry { transport::ring::Geometry { count, bytes } }
    const _: u32 = transport::ring::Geometry::MIN_BYTES;
    const _: u32 = transport::ring::Geometry::MAX_BYTES;
    const _: u32 = transport::ring::Geometry::MAX_COUNT;
    const _: u64 = transport::ring::Geometry::MAX_TOTAL_BYTES;
    fn is_valid(this: transport::ring::Geometry) -> bool { transport::ring::Geometry::is_valid(this) }
    fn traits() { implements!(transport::ring::Geometry: Clone + Copy + Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod ring_ring_set {
    use super::*;
    fn create(geometry: transport::ring::Geometry) -> io::Result<transport::ring::RingSet> { transport::ring::RingSet::create(geometry) }
    fn open(fd: OwnedFd, geometry: transport::ring::Geometry) -> io::Result<transport::ring::RingSet> { transport::ring::RingSet::open(fd, geometry) }
    fn memory<'s>(this: &'s transport::ring::RingSet) -> &'s transport::SharedMemory { transport::ring::RingSet::memory(this) }
    fn geometry(this: &transport::ring::RingSet) -> transport::ring::Geometry { transport::ring::RingSet::geometry(this) }
    fn descriptor(this: &transport::ring::RingSet, device_address: u64, tickets: u64) -> transport::Descriptor { transport::ring::RingSet::descriptor(this, device_address, tickets) }
    fn abort(this: &transport::ring::RingSet) { transport::ring::RingSet::abort(this) }
    fn is_aborted(this: &transport::ring::RingSet) -> bool { transport::ring::RingSet::is_aborted(this) }
    fn liveness<'s>(this: &'s transport::ring::RingSet) -> transport::Liveness<'s> { transport::ring::RingSet::liveness(this) }
    fn claim_tag(this: &transport::ring::RingSet, tag: u16) -> bool { transport::ring::RingSet::claim_tag(this, tag) }
    fn release_tag(this: &transport::ring::RingSet, tag: u16) { transport::ring::RingSet::release_tag(this, tag) }
    fn ring<'s>(this: &'s transport::ring::RingSet, ring: usize) -> (&'s [AtomicU64], &'s AtomicU64) { transport::ring::RingSet::ring(this, ring) }
    fn traits() { implements!(transport::ring::RingSet: Debug + AllAutoTraits); }
}

fn text_from_bytes(bytes: &[u8]) -> String { transport::text::from_bytes(bytes) }
fn text_to_bytes(text: &str) -> Vec<u8> { transport::text::to_bytes(text) }
fn text_from_file(bytes: &[u8]) -> Option<String> { transport::text::from_file(bytes) }
fn text_printable(text: &str) -> Cow<'_, str> { transport::text::printable(text) }

mod trace_recorder {
    use super::*;
    fn new<W: Write + Send>(file: W) -> transport::trace::Recorder<W> { <transport::trace::Recorder<W>>::new(file) }
    fn finish<W: Write + Send>(this: transport::trace::Recorder<W>, coverage: &transport::Coverage) -> io::Result<W> { <transport::trace::Recorder<W>>::finish(this, coverage) }
    fn traits<W>() where W: Send { implements!(transport::trace::Recorder<W>: Send + Sync); }
    fn traits_1<W>() where W: Unpin { implements!(transport::trace::Recorder<W>: Unpin); }
    fn traits_2<W>() { implements!(transport::trace::Recorder<W>: UnwindSafe + RefUnwindSafe); }
    fn traits_3<W: Write + Send>() { implements!(transport::trace::Recorder<W>: transport::Sink); }
}

mod trace_trace {
    use super::*;
    fn open<R: Read>(file: R) -> Result<transport::trace::Trace<R>, transport::trace::Error> { <transport::trace::Trace<R>>::open(file) }
    fn replay<R: Read, S: transport::Sink>(this: transport::trace::Trace<R>, sink: &S, threads: usize) -> transport::Coverage { <transport::trace::Trace<R>>::replay::<S>(this, sink, threads) }
    fn traits<R>() where R: Send { implements!(transport::trace::Trace<R>: Send); }
    fn traits_1<R>() where R: Sync { implements!(transport::trace::Trace<R>: Sync); }
    fn traits_2<R>() where R: Unpin { implements!(transport::trace::Trace<R>: Unpin); }
    fn traits_3<R>() where R: UnwindSafe { implements!(transport::trace::Trace<R>: UnwindSafe); }
    fn traits_4<R>() where R: RefUnwindSafe { implements!(transport::trace::Trace<R>: RefUnwindSafe); }
}

fn trace_is_trace(start: &[u8]) -> bool { transport::trace::is_trace(start) }
const _: u32 = transport::trace::VERSION;

mod trace_error {
    use super::*;
    use transport::trace::Error as It;
    fn exhaustive(it: transport::trace::Error) { match it { It::NotATrace | It::Version(..) | It::Io(..) => {} } }
    fn variant_version(field0: u32) -> transport::trace::Error { It::Version(field0) }
    fn variant_io(field0: io::Error) -> transport::trace::Error { It::Io(field0) }
    fn traits() { implements!(transport::trace::Error: Send + Sync + Unpin + Debug + std::error::Error + Display + From<io::Error>); }
}

mod coverage {
    use super::*;
    fn literal(instrumenting: bool, seen: u64, deselected: u64, skipped: Vec<transport::Skipped>, losses: Vec<String>, processes: Vec<(transport::Process, transport::Coverage)>) -> transport::Coverage { transport::Coverage { instrumenting, seen, deselected, skipped, losses, processes } }
    fn sum(instrumenting: bool, processes: impl IntoIterator<Item = (transport::Process, transport::Coverage)>) -> transport::Coverage { transport::Coverage::sum(instrumenting, processes) }
    fn skip(this: &mut transport::Coverage, kernel: &str, reason: &str, dispatches: u64) { transport::Coverage::skip(this, kernel, reason, dispatches) }
    fn traits() { implements!(transport::Coverage: Clone + Debug + Default + PartialEq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod skipped {
    use super::*;
    fn literal(kernel: String, reason: String, dispatches: u64) -> transport::Skipped { transport::Skipped { kernel, reason, dispatches } }
    fn traits() { implements!(transport::Skipped: Clone + Debug + Default + PartialEq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

const _: u32 = transport::DEVICE_ABI;

mod descriptor {
    use super::*;
    fn literal(rings: u64, cursors: u64, abort: u64, tickets: u64, counters: u64, ring_bytes: u32, ring_stride: u32, ring_mask: u32, tag: u32, probes: transport::Probes, site_count: u32, grid: [u32; 3], workgroup_size: [u32; 3], filter: transport::WorkgroupFilter, counter_copy_mask: u32) -> transport::Descriptor { transport::Descriptor { rings, cursors, abort, tickets, counters, ring_bytes, ring_stride, ring_mask, tag, probes, site_count, grid, workgroup_size, filter, counter_copy_mask } }
    fn traits() { implements!(transport::Descriptor: Clone + Copy + Debug + Default + bytemuck::Pod + bytemuck::Zeroable + AllAutoTraits); }
}

mod probes {
    use super::*;
    fn literal(field0: u32) -> transport::Probes { transport::Probes(field0) }
    const _: transport::Probes = transport::Probes::NONE;
    const _: transport::Probes = transport::Probes::ACCESSES;
    const _: transport::Probes = transport::Probes::BLOCKS;
    const _: transport::Probes = transport::Probes::INTERVALS;
    fn contains(this: transport::Probes, other: transport::Probes) -> bool { transport::Probes::contains(this, other) }
    fn traits() { implements!(transport::Probes: Clone + Copy + Debug + Default + PartialEq + Eq + Hash + bytemuck::Pod + bytemuck::Zeroable + serde::Serialize + serde::de::DeserializeOwned + BitOr<Output = transport::Probes> + BitAnd<Output = transport::Probes> + AllAutoTraits); }
}

mod workgroup_filter {
    use super::*;
    fn literal(start: [u32; 3], end: [u32; 3], sample_every: u32) -> transport::WorkgroupFilter { transport::WorkgroupFilter { start, end, sample_every } }
    const _: transport::WorkgroupFilter = transport::WorkgroupFilter::ALL;
    fn keeps(this: &transport::WorkgroupFilter, workgroup: [u32; 3], grid: [u32; 3]) -> bool { transport::WorkgroupFilter::keeps(this, workgroup, grid) }
    fn traits() { implements!(transport::WorkgroupFilter: Clone + Copy + Debug + PartialEq + Eq + bytemuck::Pod + bytemuck::Zeroable + serde::Serialize + serde::de::DeserializeOwned + Default + AllAutoTraits); }
}

mod allocation {
    use super::*;
    fn literal(start: u64, bytes: u64, number: u64, label: Option<String>) -> transport::Allocation { transport::Allocation { start, bytes, number, label } }
    fn insert(list: &mut Vec<transport::Allocation>, new: transport::Allocation) { transport::Allocation::insert(list, new) }
    fn traits() { implements!(transport::Allocation: Clone + Debug + Default + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod argument {
    use super::*;
    fn literal(index: u32, name: Option<String>, bytes: u32, value: u64) -> transport::Argument { transport::Argument { index, name, bytes, value } }
    fn traits() { implements!(transport::Argument: Clone + Debug + Default + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod clock {
    use super::*;
    use transport::Clock as It;
    fn exhaustive(it: transport::Clock) { match it { It::Cycles | It::Instructions | It::Nanoseconds { .. } => {} } }
    fn variant_nanoseconds(cycles_per_nanosecond: f64) -> transport::Clock { It::Nanoseconds { cycles_per_nanosecond } }
    fn traits() { implements!(transport::Clock: Clone + Copy + Debug + Default + PartialEq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod dispatch {
    use super::*;
    fn literal(id: u64, grid: [u32; 3], workgroup_size: [u32; 3], lds_bytes: u32, arguments: Vec<transport::Argument>, probes: transport::Probes, filter: transport::WorkgroupFilter, counted: bool, process: Arc<transport::Process>, kernel: Arc<transport::Kernel>, allocations: Arc<Vec<transport::Allocation>>) -> transport::Dispatch { transport::Dispatch { id, grid, workgroup_size, lds_bytes, arguments, probes, filter, counted, process, kernel, allocations } }
    fn traits() { implements!(transport::Dispatch: Clone + Debug + Default + PartialEq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod gpu {
    use super::*;
    fn literal(architecture: String, index: u32, wave_size: u32, clock: transport::Clock) -> transport::Gpu { transport::Gpu { architecture, index, wave_size, clock } }
    fn traits() { implements!(transport::Gpu: Clone + Debug + Default + PartialEq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod kernel {
    use super::*;
    fn literal(symbol: String, name: String, gpu: transport::Gpu, code_hash: u64, variant: Option<String>, sites: Arc<transport::SiteTable>, hashed_files: Vec<String>, sources: transport::Sources) -> transport::Kernel { transport::Kernel { symbol, name, gpu, code_hash, variant, sites, hashed_files, sources } }
    fn display_name(this: &transport::Kernel) -> String { transport::Kernel::display_name(this) }
    fn traits() { implements!(transport::Kernel: Clone + Debug + Default + PartialEq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod outcome {
    use super::*;
    fn literal(kernel: Arc<transport::Kernel>, incomplete: Option<String>) -> transport::Outcome { transport::Outcome { kernel, incomplete } }
    fn traits() { implements!(transport::Outcome: Clone + Debug + Default + PartialEq + AllAutoTraits); }
}

mod process {
    use super::*;
    fn literal(pid: u32, host: String, rank: Option<u32>, program: String) -> transport::Process { transport::Process { pid, host, rank, program } }
    fn rank_from_environment() -> Option<u32> { transport::Process::rank_from_environment() }
    fn traits() { implements!(transport::Process: Clone + Debug + Default + PartialEq + Eq + Hash + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod timing {
    use super::*;
    fn literal(launched: u64, start: u64, end: u64) -> transport::Timing { transport::Timing { launched, start, end } }
    fn traits() { implements!(transport::Timing: Clone + Copy + Debug + Default + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod liveness {
    use super::*;
    fn beat<'i>(this: transport::Liveness<'i>) { transport::Liveness::beat(this) }
    fn heartbeat<'i>(this: transport::Liveness<'i>) -> u64 { transport::Liveness::heartbeat(this) }
    fn abandon<'i>(this: transport::Liveness<'i>) { transport::Liveness::abandon(this) }
    fn is_abandoned<'i>(this: transport::Liveness<'i>) -> bool { transport::Liveness::is_abandoned(this) }
    fn traits<'a>() { implements!(transport::Liveness<'a>: Clone + Copy + AllAutoTraits); }
}

mod shared_memory {
    use super::*;
    fn create(bytes: usize) -> io::Result<transport::SharedMemory> { transport::SharedMemory::create(bytes) }
    fn open(fd: OwnedFd, bytes: usize) -> io::Result<transport::SharedMemory> { transport::SharedMemory::open(fd, bytes) }
    fn as_ptr(this: &transport::SharedMemory) -> *mut u8 { transport::SharedMemory::as_ptr(this) }
    fn size(this: &transport::SharedMemory) -> usize { transport::SharedMemory::size(this) }
    fn words<'s>(this: &'s transport::SharedMemory) -> &'s [AtomicU64] { transport::SharedMemory::words(this) }
    fn bytes<'s>(this: &'s transport::SharedMemory) -> &'s [AtomicU8] { transport::SharedMemory::bytes(this) }
    fn consume(this: &transport::SharedMemory, range: Range<usize>, read: impl FnOnce(&[u64])) { transport::SharedMemory::consume(this, range, read) }
    fn traits() { implements!(transport::SharedMemory: Debug + AsFd + AllAutoTraits); }
}

mod needs {
    use super::*;
    fn literal(probes: transport::Probes, every_access: bool, file_order: bool) -> transport::Needs { transport::Needs { probes, every_access, file_order } }
    fn with(this: transport::Needs, other: transport::Needs) -> transport::Needs { transport::Needs::with(this, other) }
    fn traits() { implements!(transport::Needs: Clone + Copy + Debug + Default + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

pub mod sink {
    use super::*;
    pub struct Required;
    impl transport::Sink for Required {
        type Reader = ();
        fn needs(&self) -> transport::Needs { unreachable!() }
        fn reader(&self, _: &Arc<transport::Dispatch>) -> Self::Reader { unreachable!() }
        fn read(&self, _: &mut Self::Reader, _: transport::record::Batch<'_>) { unreachable!() }
        fn end(&self, _: &Arc<transport::Dispatch>, _: Vec<Self::Reader>, _: &transport::Outcome) { unreachable!() }
        fn timed(&self, _: &transport::Dispatch, _: transport::Timing) { unreachable!() }
    }
    fn needs<This: transport::Sink>(this: &This) -> transport::Needs { transport::Sink::needs(this) }
    fn reader<This: transport::Sink>(this: &This, dispatch: &Arc<transport::Dispatch>) -> This::Reader { transport::Sink::reader(this, dispatch) }
    fn read<This: transport::Sink>(this: &This, reader: &mut This::Reader, batch: transport::record::Batch<'_>) { transport::Sink::read(this, reader, batch) }
    fn end<This: transport::Sink>(this: &This, dispatch: &Arc<transport::Dispatch>, readers: Vec<This::Reader>, outcome: &transport::Outcome) { transport::Sink::end(this, dispatch, readers, outcome) }
    fn timed<This: transport::Sink>(this: &This, dispatch: &transport::Dispatch, timing: transport::Timing) { transport::Sink::timed(this, dispatch, timing) }
    fn supertraits<This: transport::Sink>() { implements!(This: Sync); }
    fn as_object(_: &dyn transport::Sink<Reader = ()>) {}
}

mod tee {
    use super::*;
    fn literal<'a, A, B>(field0: &'a A, field1: &'a B) -> transport::Tee<'a, A, B> { transport::Tee(field0, field1) }
    fn traits<'a, A, B>(_: &transport::Tee<'a, A, B>) where A: Sync, B: Sync { implements!(transport::Tee<'a, A, B>: Send + Sync); }
    fn traits_1<'a, A, B>(_: &transport::Tee<'a, A, B>) { implements!(transport::Tee<'a, A, B>: Unpin); }
    fn traits_2<'a, A, B>(_: &transport::Tee<'a, A, B>) where A: RefUnwindSafe, B: RefUnwindSafe { implements!(transport::Tee<'a, A, B>: UnwindSafe + RefUnwindSafe); }
    fn needs_3<'i, A: transport::Sink, B: transport::Sink, Checked: transport::Sink<Reader = (A::Reader, B::Reader)>>() {}
    fn traits_3<'i, A: transport::Sink, B: transport::Sink>(_: &transport::Tee<'i, A, B>) { needs_3::<A, B, transport::Tee<'i, A, B>>() }
}

mod access_kind {
    use super::*;
    use transport::AccessKind as It;
    fn exhaustive(it: transport::AccessKind) { match it { It::Unspecified | It::Read | It::Write | It::ReadWrite => {} } }
    const _: () = assert!(It::Unspecified as u32 == 0 && It::Read as u32 == 1 && It::Write as u32 == 2 && It::ReadWrite as u32 == 3);
    fn traits() { implements!(transport::AccessKind: Clone + Copy + Debug + Default + PartialEq + Eq + PartialOrd + Ord + Hash + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod access_site {
    use super::*;
    fn literal(kind: transport::AccessKind, bytes: u32, ir_bytes: Option<u32>, isa: Option<transport::IsaAccess>, array: Option<transport::SharedArray>) -> transport::AccessSite { transport::AccessSite { kind, bytes, ir_bytes, isa, array } }
    fn traits() { implements!(transport::AccessSite: Clone + Debug + Default + PartialEq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod block_site {
    use super::*;
    fn literal(index: u32, end_line: u32, instructions: BTreeMap<String, u32>) -> transport::BlockSite { transport::BlockSite { index, end_line, instructions } }
    fn traits() { implements!(transport::BlockSite: Clone + Debug + Default + PartialEq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod isa_access {
    use super::*;
    fn literal(mnemonic: String, bytes: u32) -> transport::IsaAccess { transport::IsaAccess { mnemonic, bytes } }
    const _: &str = transport::IsaAccess::INCREMENT;
    fn traits() { implements!(transport::IsaAccess: Clone + Debug + Default + PartialEq + Eq + PartialOrd + Ord + Hash + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod location {
    use super::*;
    fn literal(file: String, line: u32, column: u32, function: String) -> transport::Location { transport::Location { file, line, column, function } }
    fn traits() { implements!(transport::Location: Clone + Debug + Default + PartialEq + Eq + PartialOrd + Ord + Hash + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod shared_array {
    use super::*;
    fn literal(name: String, bytes: u32, element_bytes: u32, row_bytes: u32) -> transport::SharedArray { transport::SharedArray { name, bytes, element_bytes, row_bytes } }
    fn traits() { implements!(transport::SharedArray: Clone + Debug + Default + PartialEq + Eq + Hash + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod site {
    use super::*;
    fn literal(location: transport::Location, inlined_at: Vec<transport::Location>, kind: transport::SiteKind) -> transport::Site { transport::Site { location, inlined_at, kind } }
    fn access<'s>(this: &'s transport::Site) -> Option<&'s transport::AccessSite> { transport::Site::access(this) }
    fn block<'s>(this: &'s transport::Site) -> Option<&'s transport::BlockSite> { transport::Site::block(this) }
    fn traits() { implements!(transport::Site: Clone + Debug + Default + PartialEq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod site_kind {
    use super::*;
    use transport::SiteKind as It;
    fn exhaustive(it: transport::SiteKind) { match it { It::Access(..) | It::Block(..) => {} } }
    fn variant_access(field0: transport::AccessSite) -> transport::SiteKind { It::Access(field0) }
    fn variant_block(field0: transport::BlockSite) -> transport::SiteKind { It::Block(field0) }
    fn traits() { implements!(transport::SiteKind: Clone + Debug + PartialEq + serde::Serialize + serde::de::DeserializeOwned + Default + AllAutoTraits); }
}

mod site_table {
    use super::*;
    fn literal(sites: Vec<transport::Site>, uncovered: BTreeMap<String, u32>) -> transport::SiteTable { transport::SiteTable { sites, uncovered } }
    fn traits() { implements!(transport::SiteTable: Clone + Debug + Default + PartialEq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod sources {
    use super::*;
    fn literal(field0: BTreeMap<String, BTreeMap<u32, String>>) -> transport::Sources { transport::Sources(field0) }
    fn read(sites: &transport::SiteTable) -> transport::Sources { transport::Sources::read(sites) }
    fn line<'s>(this: &'s transport::Sources, file: &str, line: u32) -> Option<&'s str> { transport::Sources::line(this, file, line) }
    fn traits() { implements!(transport::Sources: Clone + Debug + Default + PartialEq + serde::Serialize + serde::de::DeserializeOwned + AllAutoTraits); }
}

mod sub_buffers {
    use super::*;
    fn create(geometry: transport::ring::Geometry) -> io::Result<transport::SubBuffers> { transport::SubBuffers::create(geometry) }
    fn open(fd: OwnedFd, geometry: transport::ring::Geometry) -> io::Result<transport::SubBuffers> { transport::SubBuffers::open(fd, geometry) }
    fn memory<'s>(this: &'s transport::SubBuffers) -> &'s transport::SharedMemory { transport::SubBuffers::memory(this) }
    fn count(this: &transport::SubBuffers) -> usize { transport::SubBuffers::count(this) }
    fn liveness<'s>(this: &'s transport::SubBuffers) -> transport::Liveness<'s> { transport::SubBuffers::liveness(this) }
    fn descriptor(this: &transport::SubBuffers, device_address: u64, locks: u64) -> [u64; 7] { transport::SubBuffers::descriptor(this, device_address, locks) }
    fn is_flagged(this: &transport::SubBuffers, index: usize) -> bool { transport::SubBuffers::is_flagged(this, index) }
    fn empty(this: &transport::SubBuffers, index: usize, read: impl FnOnce(&[u8])) { transport::SubBuffers::empty(this, index, read) }
    fn discard(this: &transport::SubBuffers, index: usize) { transport::SubBuffers::discard(this, index) }
    fn take_overflow(this: &transport::SubBuffers) -> bool { transport::SubBuffers::take_overflow(this) }
    fn finish(this: &transport::SubBuffers, tag: u16) { transport::SubBuffers::finish(this, tag) }
    fn is_finished(this: &transport::SubBuffers, tag: u16) -> bool { transport::SubBuffers::is_finished(this, tag) }
    fn traits() { implements!(transport::SubBuffers: Debug + AllAutoTraits); }
}

fn same_batch<'a>(it: transport::Batch<'a>) -> transport::record::Batch<'a> { it }
fn same_record<'a>(it: transport::Record<'a>) -> transport::record::Record<'a> { it }
fn same_space(it: transport::Space) -> transport::record::Space { it }
