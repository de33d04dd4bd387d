//! Bar charts.

use omniprobe_analyzers::section::Chart;
use omniprobe_analyzers::words::compact;

use super::axis;
use super::canvas::{CHAR, Canvas, INK, LINE, MARGIN, PANEL, WIDTH, scale};

const LABEL_CHARS: usize = 64;
const BAR_LEFT: usize = MARGIN + LABEL_CHARS * CHAR + 8;
const BAR_WIDTH: usize = WIDTH - BAR_LEFT - 300;
const COLUMNS_LEFT: usize = 110;
const COLUMNS_WIDTH: usize = WIDTH - COLUMNS_LEFT - 2 * MARGIN;
const COLUMNS_HEIGHT: usize = 200;
const LABELLED_COLUMNS: usize = 16;

fn longest(chart: &Chart) -> u64 {
    chart.bars.iter().map(|bar| bar.value).max().unwrap_or(0).max(1)
}

pub(super) fn bars(canvas: &mut Canvas, chart: &Chart) {
    let longest = longest(chart);
    canvas.cursor += LINE / 2;
    for bar in &chart.bars {
        let (top, end) = (canvas.cursor, BAR_LEFT + axis::place(bar.value, longest, BAR_WIDTH));
        canvas.text(MARGIN, top, &bar.label.chars().take(LABEL_CHARS).collect::<String>(), INK);
        canvas.fill(BAR_LEFT..BAR_LEFT + BAR_WIDTH, top + 1..top + LINE - 1, PANEL);
        canvas.fill(BAR_LEFT..end, top + 1..top + LINE - 1, scale(0.3));
        canvas.text(BAR_LEFT + BAR_WIDTH + 8, top, &bar.remark, INK);
        canvas.cursor += LINE + 2;
    }
    for value in axis::ticks(longest, 6) {
        let x = BAR_LEFT + axis::place(value, longest, BAR_WIDTH - 1);
        canvas.fill(x..x + 1, canvas.cursor - 2..canvas.cursor + 2, INK);
        canvas.text_around(x, canvas.cursor + 3, &compact(value));
    }
    canvas.text_around(BAR_LEFT + BAR_WIDTH / 2, canvas.cursor + 3 + LINE, &chart.unit);
    canvas.cursor += 3 * LINE;
}

pub(super) fn columns(canvas: &mut Canvas, chart: &Chart) {
    let (top, longest) = (canvas.cursor + LINE / 2, longest(chart));
    let bottom = top + COLUMNS_HEIGHT;
    canvas.fill(COLUMNS_LEFT..COLUMNS_LEFT + COLUMNS_WIDTH, top..bottom, PANEL);
    let edge = |index: usize| COLUMNS_LEFT + index * COLUMNS_WIDTH / chart.bars.len();
    for (index, bar) in chart.bars.iter().enumerate() {
        let (left, right) = (edge(index), edge(index + 1));
        let right = (right - (right - left).div_ceil(8)).max(left + 1);
        canvas.fill(left..right, bottom - axis::place(bar.value, longest, COLUMNS_HEIGHT)..bottom, scale(0.55));
        if index % chart.bars.len().div_ceil(LABELLED_COLUMNS) == 0 {
            let middle = (left + right) / 2;
            canvas.fill(middle..middle + 1, bottom..bottom + 4, INK);
            canvas.text_around(middle, bottom + 5, &bar.label);
        }
    }
    for value in axis::ticks(longest, 5) {
        let y = bottom - 1 - axis::place(value, longest, COLUMNS_HEIGHT - 1);
        canvas.fill(COLUMNS_LEFT - 4..COLUMNS_LEFT, y..y + 1, INK);
        canvas.text_ending_at(COLUMNS_LEFT - 7, y - LINE / 2, &compact(value));
    }
    canvas.text_upwards(MARGIN, (top + bottom + chart.unit.len() * CHAR) / 2, &chart.unit);
    canvas.text_around(COLUMNS_LEFT + COLUMNS_WIDTH / 2, bottom + 5 + LINE, &chart.labels);
    canvas.cursor = bottom + 3 * LINE;
}
