//! Turns a raster into plots of address against time, fitted to what was touched.

use std::collections::BTreeSet;
use std::ops::Range;

use super::picture::{HeatPanel, TimeAxis};
use super::plot::{Axis, Content, Grid, Plot, Scale};
use crate::raster::{Cell, Raster};
use crate::words::byte_size;

const ROWS: u64 = 256;
const MAX_STRETCHES: usize = 12;
/// The rows that a stretch takes at least, with the gap after it, so that each has room for its label.
const LEAST_ROWS: u64 = 20;

impl HeatPanel<'_> {
    /// A plot of its reads and one of its writes, unless there are none.
    pub fn plots(&self, time: &TimeAxis) -> Vec<Plot> {
        let cells: Vec<_> = self.raster.cells().collect();
        let heat = Heat { raster: self.raster, cells: &cells, origin: self.buffer_bytes.map(|_| 0) };
        let is_there = |&(direction, _): &(usize, &str)| cells.iter().any(|cell| cell.accesses[direction] > 0);
        let plot = |(direction, title)| heat.plot(title, time, |cell| cell.accesses[direction]);
        ["Reads", "Writes"].into_iter().enumerate().filter(is_there).map(plot).collect()
    }
}

/// Some of a raster's cells, of which there is at least one.
pub(crate) struct Heat<'a> {
    pub raster: &'a Raster,
    pub cells: &'a [Cell],
    /// The address that is labelled as offset 0, or `None` for bare addresses.
    pub origin: Option<u64>,
}

impl Heat<'_> {
    pub fn plot(&self, title: &str, time: &TimeAxis, accesses: impl Fn(&Cell) -> u32) -> Plot {
        let (stretches, cell_bytes) = (self.stretches(), self.raster.cell_bytes());
        let length = |stretch: &Range<u64>| stretch.end - stretch.start;
        let per_row = stretches.iter().map(length).fold(0, u64::saturating_add).div_ceil(ROWS);
        let heights: Vec<_> = stretches.iter().map(|stretch| length(stretch).div_ceil(per_row)).collect();
        let least = if heights.len() > 1 { (heights.iter().sum::<u64>() * LEAST_ROWS).div_ceil(ROWS) } else { 0 };
        let mut rows = 0;
        let tops = Vec::from_iter(heights.iter().map(|&height| {
            let top = rows;
            rows += (height + least.div_ceil(4)).max(least);
            top
        }));

        let columns = time.end.saturating_sub(time.start).div_ceil(self.raster.cell_time()).clamp(1, 2 * ROWS);
        let column_time = time.end.saturating_sub(time.start).div_ceil(columns).max(self.raster.cell_time());
        let mut grid = Grid::new(columns as usize, rows as usize);
        for cell in self.cells {
            let number = cell.address / cell_bytes;
            let index = stretches.partition_point(|stretch| stretch.start <= number) - 1;
            let row = tops[index] + (number - stretches[index].start) / per_row;
            *grid.at((cell.time.saturating_sub(time.start) / column_time) as usize, row as usize) +=
                accesses(cell) as f32;
        }

        let address = |stretch: &Range<u64>| stretch.start * cell_bytes;
        let upright = match (self.origin, &stretches[..]) {
            (Some(origin), [only]) => {
                let from = address(only) as f64 - origin as f64;
                Axis::new("offset", Scale::Bytes, from, from + rows as f64 * per_row as f64 * cell_bytes as f64)
            }
            (origin, _) => {
                let label = |stretch| match origin {
                    Some(origin) => byte_size(address(stretch).saturating_sub(origin)),
                    None => format!("{:#x}", address(stretch)),
                };
                let title = if origin.is_some() { "offset" } else { "address" };
                let title = if stretches.len() > 1 { format!("{title}, without wide gaps") } else { title.into() };
                Axis {
                    ticks: tops.iter().zip(&stretches).map(|(&top, stretch)| (top as f64, label(stretch))).collect(),
                    borders: tops.iter().skip(1).map(|&top| top as f64).collect(),
                    ..Axis::new(title, Scale::Count, 0.0, rows as f64)
                }
            }
        };
        let across = time.axis(columns as f64 * column_time as f64);
        Plot::new(title, across, upright, Content::Amounts(grid, "accesses in a cell"))
    }

    /// The numbers of the raster's rows from the first that was touched to the last, without the widest gaps.
    fn stretches(&self) -> Vec<Range<u64>> {
        let numbers = self.cells.iter().map(|cell| cell.address / self.raster.cell_bytes());
        let rows = Vec::from_iter(numbers.collect::<BTreeSet<_>>());
        let mut gaps: Vec<_> = rows.windows(2).map(|pair| pair[1] - pair[0]).collect();
        gaps.sort_unstable_by(|first, second| second.cmp(first));
        let widest_kept = gaps.get(MAX_STRETCHES - 1).map_or(0, |gap| gap.saturating_mul(4)).max(rows.len() as u64);
        let stretches = rows.chunk_by(|first, second| second - first <= widest_kept.max(8));
        stretches.map(|rows| rows[0]..rows[rows.len() - 1] + 1).collect()
    }
}

impl TimeAxis {
    fn axis(&self, length: f64) -> Axis {
        let unit = self.unit.max(1) as f64;
        Axis {
            ticks: self.ticks.iter().map(|(time, label)| (*time as f64 / unit, label.clone())).collect(),
            borders: self.borders.iter().map(|&time| time as f64 / unit).collect(),
            ..Axis::new(&self.title, self.scale, 0.0, length / unit)
        }
    }
}
