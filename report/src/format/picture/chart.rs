//! Bar charts.

use omniprobe_analyzers::section::{Axis, Bar, Chart, Scale};
use plotters::prelude::*;

use super::axis::{self, FOOT, Ruler, Side};
use super::font::Font;
use super::image::Frame;
use super::sheet::{Backend, Drawn, INK, Sheet};

const COLOUR: RGBColor = RGBColor(0x0f, 0x80, 0xa8);
const BAR_HEIGHT: i32 = 22;
const LABEL_WIDTH: i32 = 620;
const REMARK_WIDTH: i32 = 240;
const AXIS_WIDTH: i32 = 90;
const PLOT_HEIGHT: i32 = 200;
const GAP: i32 = 12;
pub(super) const COLUMNS_HEIGHT: i32 = PLOT_HEIGHT + FOOT + 2 * GAP;

pub(super) fn bars_height(chart: &Chart) -> i32 {
    chart.bars.len() as i32 * BAR_HEIGHT + FOOT + 2 * GAP
}

fn values(chart: &Chart) -> Axis {
    Axis::new(&chart.unit, Scale::Count, 0.0, chart.bars.iter().map(|bar| bar.value).max().unwrap_or(0).max(1) as f64)
}

pub(super) fn bars(sheet: &Sheet<impl Backend>, room: Frame, chart: &Chart) -> Drawn {
    let (width, height) = (room.width - LABEL_WIDTH - REMARK_WIDTH, (chart.bars.len() as i32 * BAR_HEIGHT).max(1));
    let (frame, ruler) = (
        Frame { left: room.left + LABEL_WIDTH, top: room.top + GAP, width, height },
        Ruler::new(&values(chart), width, 90),
    );
    for (index, bar) in (0..).zip(&chart.bars) {
        let (top, width) = (frame.top + index * BAR_HEIGHT, (ruler.share(bar.value as f64) * f64::from(width)) as i32);
        sheet.fill(Frame { top: top + 3, width, height: BAR_HEIGHT - 6, ..frame }, COLOUR)?;
        let (label, middle) = (Font::LABEL.fitting(&bar.label, LABEL_WIDTH - 4 * GAP), top + BAR_HEIGHT / 2);
        sheet.text(label, Font::LABEL, INK, (room.left, middle))?;
        sheet.text(bar.remark.trim(), Font::LABEL, INK, (frame.right() + GAP, middle))?;
    }
    axis::draw(sheet, frame, Some(&ruler), None).map(drop)
}

pub(super) fn columns(sheet: &Sheet<impl Backend>, room: Frame, chart: &Chart) -> Drawn {
    let (left, width) = (room.left + AXIS_WIDTH, room.width - AXIS_WIDTH);
    let mut labels = Axis::new(&chart.labels, Scale::Count, 0.0, chart.bars.len() as f64);
    labels.ticks = (0..).zip(&chart.bars).map(|(index, bar)| (f64::from(index) + 0.5, bar.label.clone())).collect();
    let (across, upright) = (Ruler::new(&labels, width, 120), Ruler::new(&values(chart), PLOT_HEIGHT, 40));
    let frame = Frame { left, top: room.top + GAP, width, height: PLOT_HEIGHT };
    let column = |(index, bar): (i32, &Bar)| {
        let left = f64::from(index);
        Rectangle::new([(left + 0.1, 0.0), (left + 0.8, bar.value as f64)], COLOUR.filled())
    };
    axis::draw(sheet, frame, Some(&across), Some((&upright, Side::Left)))?
        .draw_series((0..).zip(&chart.bars).map(column))?;
    Ok(())
}
