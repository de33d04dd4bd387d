//! One raster as two plots of address against time: reads on the left and writes on the right.

use std::collections::BTreeSet;

use omniprobe_analyzers::section::{HeatPanel, Raster, TimeAxis};
use omniprobe_analyzers::words::{byte_size, compact};

use super::axis;
use super::canvas::{CHAR, Canvas, INK, LINE, MARGIN, WHITE, scale};

const PLOT_WIDTH: usize = 512;
const PLOT_LEFT: [usize; 2] = [150, 150 + PLOT_WIDTH + 24];
const BAR_LEFT: usize = PLOT_LEFT[1] + PLOT_WIDTH + 24;
const BUFFER_HEIGHT: usize = 192;
const FOLDED_HEIGHT: usize = 560;
/// Both ends of the colour scale stand out against it.
const UNTOUCHED: [u8; 3] = [0xc4; 3];
const MAX_REGIONS: usize = 16;
/// The height of a fold, and the least height of a region.
const FOLD: usize = 6;
const LEAST_REGION: usize = LINE;

/// A stretch of addresses, and the pixel rows that show it, counted from the bottom.
struct Region {
    start: u64,
    bytes: u64,
    bottom: usize,
    height: usize,
}

/// The panels share one colour scale.
pub(super) fn draw_all(canvas: &mut Canvas, time: &TimeAxis, panels: &[HeatPanel]) {
    let mut time = time.clone();
    if time.ticks.is_empty() {
        let unit = time.unit.max(1);
        time.ticks = axis::ticks(time.end / unit, 6).map(|number| (number * unit, compact(number))).collect();
    }
    let hottest = panels.iter().flat_map(|panel| panel.raster.cells()).flat_map(|cell| cell.accesses).max();
    for HeatPanel { title, raster, buffer_bytes, .. } in panels {
        Panel { title, raster, buffer_bytes: *buffer_bytes }.draw(canvas, &time, hottest.unwrap_or(1));
    }
}

struct Panel<'a> {
    title: &'a str,
    raster: &'a Raster,
    /// The size of the buffer that it shows; `None` for bare addresses.
    buffer_bytes: Option<u64>,
}

impl Panel<'_> {
    /// The stretches that were touched, without the widest gaps between them.
    fn regions(&self) -> Vec<Region> {
        if let Some(bytes) = self.buffer_bytes {
            return vec![Region { start: 0, bytes, bottom: 0, height: BUFFER_HEIGHT }];
        }
        let cell = self.raster.cell_bytes();
        let rows = Vec::from_iter(self.raster.cells().map(|it| it.address).collect::<BTreeSet<_>>());
        let mut gaps: Vec<u64> = rows.windows(2).map(|pair| pair[1] - pair[0]).collect();
        gaps.sort_unstable_by(|a, b| b.cmp(a));
        let kept_gap = gaps.get(MAX_REGIONS - 1).copied().unwrap_or(0).max(cell.saturating_mul(8));
        let stretches: Vec<_> = rows.chunk_by(|a, b| b - a <= kept_gap).collect();
        let size = |rows: &[u64]| (rows[rows.len() - 1] - rows[0]).saturating_add(cell);
        let total = stretches.iter().map(|rows| size(rows)).fold(0, u64::saturating_add);
        let spare = FOLDED_HEIGHT - stretches.len() * (LEAST_REGION + FOLD);
        let mut bottom = 0;
        let region = |rows: &[u64]| {
            let height = LEAST_REGION + axis::place(size(rows), total, spare);
            bottom += height + FOLD;
            Region { start: rows[0], bytes: size(rows), bottom: bottom - height - FOLD, height }
        };
        stretches.into_iter().map(region).collect()
    }

    fn draw(&self, canvas: &mut Canvas, time: &TimeAxis, hottest: u32) {
        let regions = self.regions();
        let height = regions.last().map_or(0, |region| region.bottom + region.height);
        canvas.cursor += LINE / 2;
        canvas.paragraph(&format!("{}; cells of {}", self.title, byte_size(self.raster.cell_bytes())), INK);
        let top = canvas.cursor + LINE + 2;
        let bottom = top + height;
        for (direction, left) in PLOT_LEFT.into_iter().enumerate() {
            canvas.text_around(left + PLOT_WIDTH / 2, canvas.cursor, ["reads", "writes"][direction]);
            for region in &regions {
                let rows = bottom - region.bottom - region.height..bottom - region.bottom;
                canvas.fill(left..left + PLOT_WIDTH, rows.clone(), UNTOUCHED);
                for x in time.borders.iter().map(|&border| left + axis::place(border, time.end, PLOT_WIDTH)) {
                    canvas.fill(x..x + 1, rows.clone(), WHITE);
                }
            }
            self.draw_cells(canvas, (left, bottom), &regions, direction, time.end, hottest);
            for (at, label) in &time.ticks {
                let x = left + axis::place(*at, time.end, PLOT_WIDTH - 1);
                canvas.fill(x..x + 1, bottom..bottom + 4, INK);
                let half = label.len() * CHAR / 2;
                canvas.text_around(x.clamp(left + half, left + PLOT_WIDTH - half), bottom + 5, label);
            }
            canvas.text_around(left + PLOT_WIDTH / 2, bottom + 5 + LINE, &time.title);
        }
        self.draw_address_axis(canvas, &regions, top, bottom);
        draw_colour_bar(canvas, top, hottest);
        canvas.cursor = bottom + 2 * LINE + 8;
    }

    fn draw_cells(
        &self,
        canvas: &mut Canvas,
        (left, bottom): (usize, usize),
        regions: &[Region],
        direction: usize,
        end: u64,
        hottest: u32,
    ) {
        // Where cells share a pixel, the hottest is drawn last.
        let mut cells: Vec<_> = self.raster.cells().filter(|cell| cell.accesses[direction] > 0).collect();
        cells.sort_unstable_by_key(|cell| cell.accesses[direction]);
        let span = |from: u64, size: u64, end: u64, pixels: usize| {
            let first = axis::place(from, end, pixels).min(pixels - 2);
            first..axis::place(from.saturating_add(size), end, pixels).max(first + 2)
        };
        for cell in cells {
            let Some(region) = regions.iter().rfind(|region| region.start <= cell.address) else { continue };
            let xs = span(cell.time, self.raster.cell_time(), end, PLOT_WIDTH);
            let ys = span(cell.address - region.start, self.raster.cell_bytes(), region.bytes, region.height);
            let floor = bottom - region.bottom;
            let colour = scale(level(cell.accesses[direction], hottest));
            canvas.fill(left + xs.start..left + xs.end, floor - ys.end..floor - ys.start, colour);
        }
    }

    fn draw_address_axis(&self, canvas: &mut Canvas, regions: &[Region], top: usize, bottom: usize) {
        let title = if self.buffer_bytes.is_some() { "offset" } else { "address" };
        canvas.text_upwards(MARGIN, (top + bottom + title.len() * CHAR) / 2, title);
        let mut tick = |rise: usize, label: String, lift: usize| {
            canvas.fill(PLOT_LEFT[0] - 4..PLOT_LEFT[0], bottom - rise - 1..bottom - rise, INK);
            canvas.text_ending_at(PLOT_LEFT[0] - 7, bottom - rise - lift, &label);
        };
        for region in regions {
            let step = (region.bytes / (region.height as u64 / 48).max(1)).checked_next_power_of_two();
            for offset in (0..=region.bytes).step_by(step.unwrap_or(u64::MAX) as usize) {
                let rise = axis::place(offset, region.bytes, region.height - 1);
                match self.buffer_bytes {
                    Some(_) => tick(rise, byte_size(offset), LINE / 2),
                    None if rise + LINE <= region.height => {
                        tick(region.bottom + rise, format!("{:#x}", region.start + offset), LINE - 4)
                    }
                    None => {}
                }
            }
        }
    }
}

/// A count's place on the logarithmic scale, from 0 to 1.
fn level(accesses: u32, hottest: u32) -> f64 {
    f64::from(accesses).ln() / f64::from(hottest.max(2)).ln()
}

fn draw_colour_bar(canvas: &mut Canvas, top: usize, hottest: u32) {
    let (height, bottom) = (BUFFER_HEIGHT, top + BUFFER_HEIGHT);
    for rise in 0..height {
        canvas.fill(BAR_LEFT..BAR_LEFT + 14, bottom - rise - 1..bottom - rise, scale(rise as f64 / height as f64));
    }
    let rise = |count: u32| (level(count, hottest) * (height - 1) as f64) as usize;
    let powers = (0..10).map(|power| 10u32.pow(power)).filter(|&count| count == 1 || rise(count) + LINE < height);
    for count in powers.chain([hottest.max(2)]) {
        canvas.fill(BAR_LEFT + 14..BAR_LEFT + 17, bottom - rise(count) - 1..bottom - rise(count), INK);
        canvas.text(BAR_LEFT + 19, bottom - rise(count) - LINE / 2, &compact(count.into()), INK);
    }
    let title = "accesses per cell";
    canvas.text_upwards(BAR_LEFT + 72, (top + bottom + title.len() * CHAR) / 2, title);
}
