//! A log of basic blocks as a Perfetto trace: a slice for each stay of a wave in a block.
//!
//! Tracks nest as dispatch, compute unit, wave. The file is a run of protobuf `TracePacket`s, written as rows come. One
//! tick of the GPU's clock is shown as one nanosecond.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use omniprobe_analyzers::Value;
use omniprobe_analyzers::instance::Instance;
use omniprobe_analyzers::words::tick_name;
use omniprobe_transport::{Clock, Kernel};
use rustc_hash::{FxHashMap, FxHashSet};

use super::coverage::CoverageReport;
use super::label::Label;
use super::output::{Definition, Encoder, Output, Place, RowOutput};
use crate::destination::{Closed, Destination, Framing};
use crate::error::SetupError;

pub(super) const FORMAT: Definition = Definition {
    other_endings: &["pftrace", "perfetto-trace"],
    is_binary: true,
    is_document: true,
    can_show: |instance| columns(instance).is_some(),
    ..Definition::new("perfetto", open)
};

const PIECE_BYTES: usize = 128 << 10;
/// Nothing says that a wave has ended, so one is forgotten once this many others have come, far more than a GPU holds.
const RECENT_WAVES: usize = 1 << 16;
const SOURCE_CHARS: usize = 60;

/// Field numbers and values, from Perfetto's `protos/perfetto/trace`.
mod field {
    pub const TRACE_PACKET: u64 = 1;
    pub const PACKET_TIMESTAMP: u64 = 8;
    pub const PACKET_SEQUENCE: u64 = 10;
    pub const PACKET_EVENT: u64 = 11;
    pub const PACKET_INTERNED: u64 = 12;
    pub const PACKET_FLAGS: u64 = 13;
    pub const PACKET_TRACK: u64 = 60;
    pub const TRACK_UUID: u64 = 1;
    pub const TRACK_NAME: u64 = 2;
    pub const TRACK_PARENT: u64 = 5;
    pub const EVENT_ANNOTATION: u64 = 4;
    pub const EVENT_TYPE: u64 = 9;
    pub const EVENT_NAME_ID: u64 = 10;
    pub const EVENT_TRACK: u64 = 11;
    pub const EVENT_NAME: u64 = 23;
    pub const ANNOTATION_NAME_ID: u64 = 1;
    pub const ANNOTATION_UNSIGNED: u64 = 3;
    pub const INTERNED_EVENT_NAME: u64 = 2;
    pub const INTERNED_ANNOTATION_NAME: u64 = 3;
    pub const ENTRY_ID: u64 = 1;
    pub const ENTRY_NAME: u64 = 2;

    pub const BEGIN: u64 = 1;
    pub const END: u64 = 2;
    pub const INSTANT: u64 = 3;
    pub const STATE_CLEARED: u64 = 1;
    pub const NEEDS_STATE: u64 = 2;
}

/// Protobuf's wire format.
#[derive(Default)]
struct Wire(Vec<u8>);

impl Wire {
    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    fn number(&mut self, field: u64, value: u64) -> &mut Self {
        self.varint(field << 3);
        self.varint(value);
        self
    }

    fn text(&mut self, field: u64, text: &str) -> &mut Self {
        self.nested(field, |wire| wire.0.extend(text.bytes()))
    }

    fn nested(&mut self, field: u64, content: impl FnOnce(&mut Self)) -> &mut Self {
        self.varint(field << 3 | 2);
        let start = self.0.len();
        content(self);
        let length = self.0.len() - start;
        self.varint(length as u64);
        let length_bytes = self.0.len() - start - length;
        self.0[start..].rotate_right(length_bytes);
        self
    }
}

/// Where each of [`READ`] stands in the analyzer's rows, if they have them all.
fn columns(instance: &Instance) -> Option<[usize; READ.len()]> {
    let columns = instance.analyzer.columns();
    let places = READ.iter().map(|name| columns.iter().position(|column| column.name == *name));
    places.collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn open(place: &Place, instance: &Instance) -> Result<Output, SetupError> {
    let columns = columns(instance).expect("a format is opened only for what it can show");
    let destination = Arc::new(place.open(Framing::default())?);
    Ok(Output::Rows(Box::new(Timeline { destination, columns, sequences: AtomicU32::new(1) })))
}

struct Timeline {
    destination: Arc<Destination>,
    columns: [usize; READ.len()],
    /// Each encoder is a sequence of packets, with names of its own.
    sequences: AtomicU32,
}

impl Timeline {
    fn sequence(&self) -> Sequence {
        let id = self.sequences.fetch_add(1, Ordering::Relaxed).into();
        let mut sequence = Sequence { id, wire: Wire::default(), destination: self.destination.clone() };
        sequence.packet(|packet| _ = packet.number(field::PACKET_FLAGS, field::STATE_CLEARED));
        sequence
    }

    /// Puts each line on a track of remarks, at the start of the trace.
    fn remark(&self, lines: &str) {
        let (mut sequence, track) = (self.sequence(), uuid("coverage"));
        sequence.track(track, None, "coverage");
        for line in lines.lines() {
            sequence.event(0, track, field::INSTANT, |event| _ = event.text(field::EVENT_NAME, line));
        }
        sequence.flush();
    }
}

impl RowOutput for Timeline {
    fn encoder(&self, label: &Label) -> Box<dyn Encoder> {
        let (mut sequence, track) = (self.sequence(), uuid((&label.dispatch.process, label.dispatch.id)));
        let clock = label.kernel.gpu.clock;
        let unit = if let Clock::Nanoseconds { .. } = clock { "ns" } else { tick_name(clock) };
        sequence.track(track, None, &format!("{}, in {unit}", label.title()));
        sequence.intern(field::INTERNED_ANNOTATION_NAME, 1, "active_lanes");
        Box::new(Slices {
            sequence,
            track,
            kernel: label.dispatch.kernel.clone(),
            columns: self.columns,
            names: FxHashMap::default(),
            units: FxHashSet::default(),
            waves: Default::default(),
        })
    }

    fn mark(&self, label: &Label) {
        // What the whole run lacks comes with its coverage.
        if !label.is_of_run() {
            self.remark(&label.title());
        }
    }

    fn rows_show_gaps(&self) -> bool {
        false
    }

    fn close(&self, coverage: &CoverageReport) -> Closed {
        self.remark(&coverage.text());
        self.destination.close()
    }
}

fn uuid(key: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    // Each event repeats it, and 49 bits take 7 bytes.
    hasher.finish() >> 15 | 1
}

struct Sequence {
    id: u64,
    wire: Wire,
    destination: Arc<Destination>,
}

impl Sequence {
    fn packet(&mut self, content: impl FnOnce(&mut Wire)) {
        self.wire.nested(field::TRACE_PACKET, |packet| content(packet.number(field::PACKET_SEQUENCE, self.id)));
        if self.wire.0.len() >= PIECE_BYTES {
            self.flush();
        }
    }

    fn track(&mut self, track: u64, parent: Option<u64>, name: &str) {
        self.packet(|packet| {
            packet.nested(field::PACKET_TRACK, |descriptor| {
                descriptor.number(field::TRACK_UUID, track).text(field::TRACK_NAME, name);
                parent.map(|parent| descriptor.number(field::TRACK_PARENT, parent));
            });
        });
    }

    fn intern(&mut self, table: u64, id: u64, name: &str) {
        let entry = |entry: &mut Wire| _ = entry.number(field::ENTRY_ID, id).text(field::ENTRY_NAME, name);
        self.packet(|packet| _ = packet.nested(field::PACKET_INTERNED, |tables| _ = tables.nested(table, entry)));
    }

    fn event(&mut self, time: u64, track: u64, kind: u64, more: impl FnOnce(&mut Wire)) {
        self.packet(|packet| {
            // Perfetto's times are signed.
            packet.number(field::PACKET_TIMESTAMP, time.min(i64::MAX as u64));
            packet.number(field::PACKET_FLAGS, field::NEEDS_STATE).nested(field::PACKET_EVENT, |event| {
                more(event.number(field::EVENT_TYPE, kind).number(field::EVENT_TRACK, track));
            });
        });
    }

    fn flush(&mut self) {
        self.destination.write(&self.wire.0);
        self.wire.0.clear();
    }
}

/// The columns that an analyzer's rows must have.
const READ: [&str; 13] = [
    "timestamp",
    "duration",
    "active_lane_count",
    "block",
    "line",
    "block_idx_x",
    "block_idx_y",
    "block_idx_z",
    "wave_num",
    "xcc_id",
    "se_id",
    "cu_id",
    "file",
];

struct Slices {
    sequence: Sequence,
    track: u64,
    kernel: Arc<Kernel>,
    /// Where each of [`READ`] stands in a row.
    columns: [usize; READ.len()],
    names: FxHashMap<u64, u64>,
    units: FxHashSet<u64>,
    /// By track: the waves seen lately, and those seen before.
    waves: [FxHashMap<u64, WaveState>; 2],
}

#[derive(Clone, Copy, Default)]
struct WaveState {
    /// The latest time on its track.
    reached: u64,
    /// Whether it is in a block that lasts until its next entry.
    open: bool,
}

impl Slices {
    fn name(&mut self, file: &str, line: u64, block: u64) -> u64 {
        let next = self.names.len() as u64 + 1;
        *self.names.entry(uuid((file, line, block))).or_insert_with(|| {
            let source = self.kernel.sources.line(file, line as u32).unwrap_or_default().trim();
            let source: String = source.chars().take(SOURCE_CHARS).collect();
            let name = format!("{}:{line} block {block} {source}", file.rsplit('/').next().unwrap_or_default());
            self.sequence.intern(field::INTERNED_EVENT_NAME, next, name.trim_end());
            next
        })
    }

    /// The end of a wave's last block is not known, so that block gets no length.
    fn forget_older_waves(&mut self) {
        for (track, wave) in self.waves[1].drain().filter(|(_, wave)| wave.open) {
            self.sequence.event(wave.reached, track, field::END, |_| {});
        }
        self.waves.swap(0, 1);
    }
}

impl Encoder for Slices {
    fn push(&mut self, row: &[Value]) {
        let cells = self.columns.map(|column| &row[column]);
        let numbers = cells.map(|cell| if let Value::Unsigned(number) = cell { *number } else { 0 });
        let [time, ticks, lanes, block, line, x, y, z, index, xcc, engine, unit, _] = numbers;
        let name = self.name(if let [.., Value::Text(file)] = cells { file } else { "" }, line, block);

        let track = uuid((self.track, x, y, z, index));
        let known = self.waves[0].get(&track).copied().or_else(|| self.waves[1].remove(&track));
        let wave = known.unwrap_or_else(|| {
            let unit_track = uuid((self.track, xcc, engine, unit));
            if self.units.insert(unit_track) {
                self.sequence.track(unit_track, Some(self.track), &format!("XCC {xcc} SE {engine} unit {unit}"));
            }
            self.sequence.track(track, Some(unit_track), &format!("workgroup ({x}, {y}, {z}) wave {index}"));
            WaveState::default()
        });

        if wave.open {
            self.sequence.event(time.max(wave.reached), track, field::END, |_| {});
        }
        self.sequence.event(time, track, field::BEGIN, |event| {
            event.number(field::EVENT_NAME_ID, name).nested(field::EVENT_ANNOTATION, |annotation| {
                annotation.number(field::ANNOTATION_NAME_ID, 1).number(field::ANNOTATION_UNSIGNED, lanes);
            });
        });
        let length = match self.kernel.gpu.clock {
            Clock::Nanoseconds { cycles_per_nanosecond } => (ticks as f64 / cycles_per_nanosecond) as u64,
            _ => ticks,
        };
        // A block that made calls is reported after them and without their time, and must enclose them.
        let wave = WaveState { reached: time.saturating_add(length).max(wave.reached), open: *cells[1] == Value::Null };
        if !wave.open {
            self.sequence.event(wave.reached, track, field::END, |_| {});
        }
        self.waves[0].insert(track, wave);
        if self.waves[0].len() >= RECENT_WAVES {
            self.forget_older_waves();
        }
    }

    fn flush(&mut self) {
        self.forget_older_waves();
        self.forget_older_waves();
        self.sequence.flush();
    }
}
