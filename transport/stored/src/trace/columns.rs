//! Records as columns of small numbers. Regular kernels then repeat themselves, and zstd does the rest.
//!
//! Each number is a LEB128 varint, and a difference is zigzagged first. Time and workgroup are relative to the record
//! before; mask, base and stride to the last record of the same site, modulo [`CONTEXTS`].

use omniprobe_events::record::{Access, Frame, Kind, Lanes, RecordBuffer, Span, Totals, Wave};
use omniprobe_events::{Batch, Record, SiteTable, Space};

const WHAT: usize = 0;
const MASK: usize = 1;
const TIME: usize = 2;
const WORKGROUP: usize = 3;
const PLACE: usize = 4;
const BASE: usize = 5;
const DETAIL: usize = 6;
const LANES: usize = 7;
const COLUMNS: usize = 8;

/// In the first column, this stands for a record that is stored word by word.
const ESCAPE: u64 = 0;

const CONTEXTS: usize = 256;
/// Decoded records are handed on in batches that stay in the cache.
const BATCH_WORDS: usize = 4096;

#[derive(Clone, Copy, Default)]
struct SiteContext {
    mask: u64,
    base: u64,
    stride: u64,
}

struct Context {
    wave: Wave,
    sites: [SiteContext; CONTEXTS],
}

impl Default for Context {
    fn default() -> Self {
        Self { wave: Wave::default(), sites: [SiteContext::default(); CONTEXTS] }
    }
}

#[derive(Default)]
pub struct Encoder {
    columns: [Vec<u8>; COLUMNS],
    context: Box<Context>,
}

impl Encoder {
    pub fn bytes(&self) -> usize {
        self.columns.iter().map(Vec::len).sum()
    }

    /// The columns' lengths, then the columns. The encoder starts afresh.
    pub fn take(&mut self) -> Vec<u8> {
        let mut packed: Vec<u8> = self.columns.iter().flat_map(|column| (column.len() as u32).to_le_bytes()).collect();
        self.columns.iter_mut().for_each(|column| packed.append(column));
        *self.context = Context::default();
        packed
    }

    pub fn push(&mut self, batch: Batch) {
        for record in batch.records() {
            match record {
                Record::Access(access) => self.push_access(&access),
                Record::Block(span) => self.push_span(Kind::Block, &span),
                Record::Interval(span) => self.push_span(Kind::Interval, &span),
                Record::BlockEntry { site, wave } => self.push_wave(Kind::BlockEntry, Space::Global, site, &wave),
                Record::Totals(totals) => {
                    put(&mut self.columns[WHAT], what(Kind::Totals, totals.space, totals.site));
                    for sum in [totals.executions, totals.lines_needed, totals.lines_used, totals.bank_conflicts] {
                        put(&mut self.columns[DETAIL], sum);
                    }
                }
                other => self.push_escaped(&other),
            }
        }
    }

    /// Stores a record that has no columns of its own as the words that it has in a ring.
    #[cold]
    fn push_escaped(&mut self, record: &Record) {
        let mut buffer = RecordBuffer::default();
        buffer.push(record);
        put(&mut self.columns[WHAT], ESCAPE);
        buffer.words().iter().for_each(|&word| put(&mut self.columns[DETAIL], word));
    }

    fn push_span(&mut self, kind: Kind, span: &Span) {
        self.push_wave(kind, Space::Global, span.site, &span.wave);
        put(&mut self.columns[DETAIL], span.ticks);
    }

    fn push_access(&mut self, access: &Access) {
        let (kind, base) = match access.lanes {
            Lanes::Strided { base, .. } => (Kind::Strided, base),
            _ => (Kind::Addresses, access.active().next().map_or(0, |(_, address)| address)),
        };
        self.push_wave(kind, access.space, access.site, &access.wave);
        let site = &mut self.context.sites[access.site as usize % CONTEXTS];
        put_step(&mut self.columns[BASE], &mut site.base, base);
        if let Lanes::Strided { stride, .. } = access.lanes {
            put_step(&mut self.columns[DETAIL], &mut site.stride, stride as u64);
        } else {
            let mut previous = base;
            access.active().skip(1).for_each(|(_, address)| put_step(&mut self.columns[LANES], &mut previous, address));
        }
    }

    #[inline(always)]
    fn push_wave(&mut self, kind: Kind, space: Space, site: u32, wave: &Wave) {
        let Self { columns, context } = self;
        put(&mut columns[WHAT], what(kind, space, site));
        put(
            &mut columns[MASK],
            wave.mask ^ std::mem::replace(&mut context.sites[site as usize % CONTEXTS].mask, wave.mask),
        );
        let mut before = std::mem::replace(&mut context.wave, *wave);
        put_step(&mut columns[TIME], &mut before.time, wave.time);
        for axis in 0..3 {
            put_step(&mut columns[WORKGROUP], &mut before.workgroup[axis].into(), wave.workgroup[axis].into());
        }
        let [low, high] = wave.compute_unit.to_le_bytes();
        columns[PLACE].extend_from_slice(&[wave.index, wave.xcc << 4 | wave.shader_engine, low, high]);
    }
}

fn what(kind: Kind, space: Space, site: u32) -> u64 {
    u64::from(site) << 5 | (space as u64) << 3 | kind as u64
}

#[inline(always)]
fn put(column: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        column.push(value as u8 | 0x80);
        value >>= 7;
    }
    column.push(value as u8);
}

#[inline(always)]
fn put_step(column: &mut Vec<u8>, previous: &mut u64, value: u64) {
    let step = value.wrapping_sub(std::mem::replace(previous, value)) as i64;
    put(column, (step << 1 ^ step >> 63) as u64);
}

#[inline(always)]
fn get(column: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *column.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

#[inline(always)]
fn get_step(column: &mut &[u8], previous: &mut u64) -> Option<u64> {
    let step = get(column)?;
    *previous = previous.wrapping_add(step >> 1 ^ (step & 1).wrapping_neg());
    Some(*previous)
}

/// Hands `read` the records in `packed`. `None` if they stop making sense, after those before have been handed on.
pub fn decode(packed: &[u8], sites: &SiteTable, mut read: impl FnMut(Batch)) -> Option<()> {
    let (lengths, mut rest) = packed.split_first_chunk::<{ COLUMNS * 4 }>()?;
    let mut columns = [&[][..]; COLUMNS];
    for (column, &length) in columns.iter_mut().zip(lengths.as_chunks().0) {
        *column = rest.split_off(..u32::from_le_bytes(length) as usize)?;
    }
    let (mut context, mut buffer, mut sound) = (Context::default(), RecordBuffer::default(), true);
    while sound && !columns[WHAT].is_empty() {
        buffer.clear();
        while sound && !columns[WHAT].is_empty() && buffer.words().len() < BATCH_WORDS {
            sound = decode_one(&mut columns, &mut context, sites, &mut buffer).is_some();
        }
        read(buffer.batch(sites));
    }
    sound.then_some(())
}

#[inline(always)]
fn decode_one(
    columns: &mut [&[u8]; COLUMNS],
    context: &mut Context,
    sites: &SiteTable,
    buffer: &mut RecordBuffer,
) -> Option<()> {
    let what = get(&mut columns[WHAT])?;
    if what == ESCAPE {
        return decode_escaped(&mut columns[DETAIL], sites, buffer);
    }
    let site = u32::try_from(what >> 5).ok().filter(|&site| (site as usize) < sites.sites.len())?;
    let space = *[Space::Global, Space::Lds, Space::Scratch].get(what as usize >> 3 & 3)?;
    let is = |kind: Kind| what & 7 == kind as u64;
    if is(Kind::Totals) {
        let [executions, lines_needed, lines_used, bank_conflicts] = [(); 4].map(|()| get(&mut columns[DETAIL]));
        let (executions, lines_needed, lines_used, bank_conflicts) =
            (executions?, lines_needed?, lines_used?, bank_conflicts?);
        buffer.push(&Record::Totals(Totals { site, space, executions, lines_needed, lines_used, bank_conflicts }));
        return Some(());
    }

    let (wave, known) = (&mut context.wave, &mut context.sites[site as usize % CONTEXTS]);
    known.mask ^= get(&mut columns[MASK])?;
    wave.mask = known.mask;
    get_step(&mut columns[TIME], &mut wave.time)?;
    for index in &mut wave.workgroup {
        *index = get_step(&mut columns[WORKGROUP], &mut u64::from(*index))? as u32;
    }
    let &[index, engines, low, high] = columns[PLACE].split_off(..4)? else { return None };
    (wave.index, wave.xcc, wave.shader_engine) = (index, engines >> 4, engines & 15);
    wave.compute_unit = u16::from_le_bytes([low, high]);

    let wave = *wave;
    if is(Kind::Strided) {
        let base = get_step(&mut columns[BASE], &mut known.base)?;
        let stride = get_step(&mut columns[DETAIL], &mut known.stride)? as i64;
        buffer.push(&Record::Access(Access { site, space, wave, lanes: Lanes::Strided { base, stride } }));
    } else if is(Kind::Addresses) {
        let (mut addresses, mut address) = ([0; 64], get_step(&mut columns[BASE], &mut known.base)?);
        for (position, lane) in (0..64).filter(|lane| wave.mask >> lane & 1 == 1).enumerate() {
            addresses[lane] = if position == 0 { address } else { get_step(&mut columns[LANES], &mut address)? };
        }
        buffer.push_lanes(site, space, wave, &addresses);
    } else if is(Kind::BlockEntry) {
        buffer.push(&Record::BlockEntry { site, wave });
    } else if is(Kind::Block) {
        buffer.push(&Record::Block(Span { site, wave, ticks: get(&mut columns[DETAIL])? }));
    } else if is(Kind::Interval) {
        buffer.push(&Record::Interval(Span { site, wave, ticks: get(&mut columns[DETAIL])? }));
    } else {
        return None;
    }
    Some(())
}

#[cold]
fn decode_escaped(column: &mut &[u8], sites: &SiteTable, buffer: &mut RecordBuffer) -> Option<()> {
    let frame = Frame::decode(get(column)?)?;
    let mut words = vec![frame.encode()];
    for _ in 1..frame.words() {
        words.push(get(column)?);
    }
    buffer.push(&Batch { words: &words, sites }.records().next()?);
    Some(())
}
