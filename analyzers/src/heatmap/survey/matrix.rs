//! A tensor as rows and columns: how often each part was accessed, and by which workgroups.

use std::ops::Range;

use super::footprints::{Footprint, WaveAccess};
use super::state::Tensor;
use crate::section::{Axis, Content, Grid, Plot, Scale};
use crate::words::byte_size;

/// The most cells along each side of a plot.
const SIDE: u64 = 256;
/// The plot of workgroups shows at most this many times what they touched, in each direction.
const SURROUNDINGS: u64 = 4;

/// Cells whose accesses to each byte differ by less than this count as equal.
const EVEN: f64 = 0.001;

pub(super) struct Matrix<'a> {
    pub tensor: &'a Tensor,
    pub row_bytes: u64,
}

pub(super) enum HowOften {
    /// Each byte of the rows that were touched had this many accesses. A plot of one colour would say less.
    Evenly(u64),
    Varies(Box<Plot>),
}

/// Some rows, and some bytes of each.
struct Window {
    rows: Range<u64>,
    bytes: Range<u64>,
}

impl Window {
    fn plot(&self, title: &str, content: Content) -> Plot {
        let across = Axis::new("byte of the row", Scale::Bytes, self.bytes.start as f64, self.bytes.end as f64);
        let upright = Axis::new("row", Scale::Count, self.rows.start as f64, self.rows.end as f64);
        Plot { keeps_shape: true, ..Plot::new(title, across, upright, content) }
    }
}

/// Where the part with this index starts, of `parts` equal parts of `range`.
fn edge(range: &Range<u64>, index: u64, parts: u64) -> u64 {
    range.start + (u128::from(range.end - range.start) * u128::from(index) / u128::from(parts)) as u64
}

/// Which of `parts` equal parts of `range` holds `value`.
fn part(range: &Range<u64>, value: u64, parts: usize) -> usize {
    (value.saturating_sub(range.start) as f64 * parts as f64 / (range.end - range.start) as f64) as usize
}

impl Matrix<'_> {
    /// The row of an address, and its byte in that row.
    fn place(&self, address: u64) -> (u64, u64) {
        let offset = address - self.tensor.range.start;
        (offset / self.row_bytes, offset % self.row_bytes)
    }

    fn touched_rows(&self) -> Range<u64> {
        self.place(self.tensor.touched.start).0..self.place(self.tensor.touched.end - 1).0 + 1
    }

    pub fn how_often(&self) -> HowOften {
        let window = Window { rows: self.touched_rows(), bytes: 0..self.row_bytes };
        let (density, end) = (&self.tensor.density, self.tensor.range.end);
        let (mut least, mut most) = (f64::INFINITY, 0.0f64);
        let (columns, rows) =
            ((self.row_bytes / density.cell_bytes()).clamp(1, SIDE), (window.rows.end - window.rows.start).min(SIDE));
        let address =
            |row: u64, byte| (row * self.row_bytes).saturating_add(self.tensor.range.start).saturating_add(byte);
        let (bytes_below, mut grid) = (density.bytes_below(), Grid::new(columns as usize, rows as usize));
        for (line, column) in (0..rows).flat_map(|line| (0..columns).map(move |column| (line, column))) {
            let [top, bottom] = [line, line + 1].map(|it| edge(&window.rows, it, rows));
            let [left, right] = [column, column + 1].map(|it| edge(&window.bytes, it, columns));
            // Whole rows follow each other in memory, and there can be millions of them.
            let (count, length) = if columns == 1 {
                (1, (bottom - top).saturating_mul(self.row_bytes))
            } else {
                (bottom - top, right - left)
            };
            let (mut accessed, mut size) = (0.0, 0);
            for start in (top..top + count).map(|row| address(row, left)).filter(|&start| start < end) {
                let stop = start.saturating_add(length).min(end);
                accessed += bytes_below(stop) - bytes_below(start);
                size += stop - start;
            }
            if size > 0 {
                let times = accessed / size as f64;
                (least, most) = (least.min(times), most.max(times));
                *grid.at(column as usize, line as usize) = times as f32;
            }
        }
        let title = match (self.row_bytes / columns, window.rows.end - window.rows.start) {
            (bytes, _) if bytes > self.tensor.widest => format!("How often, averaged over {}", byte_size(bytes)),
            (_, all) if all > rows => "How often, averaged over rows".into(),
            _ => "How often".into(),
        };
        match least.round() {
            times if times >= 1.0 && (times - least).abs().max((times - most).abs()) < EVEN => {
                HowOften::Evenly(times as u64)
            }
            _ => HowOften::Varies(window.plot(&title, Content::Amounts(grid, "accesses to each byte")).into()),
        }
    }

    /// `None` if the workgroups did not touch the tensor.
    pub fn by_workgroup(&self, footprints: &[Footprint], dimensions: usize) -> Option<Plot> {
        let window = self.window_around(footprints)?;
        let unit = footprints.iter().flat_map(|it| &it.accesses).map(|access| access.bytes).min()?;
        let columns = (window.bytes.end - window.bytes.start).div_ceil(unit).min(SIDE) as usize;
        let rows = (window.rows.end - window.rows.start).min(SIDE) as usize;
        let mut grid = Grid::<u8>::new(columns, rows);
        let mut mark = |set: usize, lane: Range<u64>| {
            let (row, byte) = self.place(lane.start);
            let [first, last] = [byte, byte + (lane.end - lane.start - 1)].map(|it| part(&window.bytes, it, columns));
            (first..=last.min(columns - 1)).for_each(|it| *grid.at(it, part(&window.rows, row, rows)) |= 1 << set);
        };
        for (set, footprint) in footprints.iter().enumerate() {
            footprint.lanes().for_each(|lane| mark(set, lane));
        }
        typical_access(footprints)?.lanes().for_each(|lane| mark(footprints.len(), lane));

        let name = |it: &Footprint| it.workgroup[..dimensions].iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        let names = footprints.iter().map(name).chain(["one access".into()]).collect();
        Some(window.plot("", Content::Sets(grid, names)))
    }

    /// Square in cells of 4 bytes where it can be, so that a band looks like a band and a tile like a tile.
    fn window_around(&self, footprints: &[Footprint]) -> Option<Window> {
        let boxes = footprints.iter().flat_map(Footprint::lanes).map(|lane| {
            let (row, byte) = self.place(lane.start);
            Window { rows: row..row + 1, bytes: byte..byte.saturating_add(lane.end - lane.start).min(self.row_bytes) }
        });
        let union = |first: Range<u64>, second: Range<u64>| first.start.min(second.start)..first.end.max(second.end);
        let inner =
            boxes.reduce(|all, it| Window { rows: union(all.rows, it.rows), bytes: union(all.bytes, it.bytes) })?;
        let side = (inner.rows.end - inner.rows.start).saturating_mul(4).max(inner.bytes.end - inner.bytes.start);
        let widened = |inner: Range<u64>, wanted: u64, whole: Range<u64>| {
            let length =
                wanted.min((inner.end - inner.start).saturating_mul(SURROUNDINGS)).min(whole.end - whole.start);
            let start = inner.start.min(whole.end - length);
            start..start + length
        };
        let side = side.saturating_mul(3).div_ceil(8);
        // A short row is likely a struct, whose other fields are what is wasted.
        let row = 0..self.row_bytes;
        let bytes = if self.row_bytes <= SIDE { row } else { widened(inner.bytes, side.saturating_mul(4), row) };
        Some(Window { rows: widened(inner.rows, side, self.touched_rows()), bytes })
    }
}

/// One of the first workgroup's accesses that have the most lanes, from their middle so that no axis hides it.
fn typical_access(footprints: &[Footprint]) -> Option<&WaveAccess> {
    let accesses = &footprints.iter().find(|footprint| !footprint.accesses.is_empty())?.accesses;
    let most = accesses.iter().map(|access| access.addresses.len()).max()?;
    let mut full: Vec<_> = accesses.iter().filter(|access| access.addresses.len() == most).collect();
    full.sort_unstable_by_key(|access| &access.addresses);
    Some(full[full.len() * 5 / 8])
}
