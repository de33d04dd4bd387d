//! An axis as plotters wants it, with its ticks at round numbers of the right kind.

use std::ops::Range;

use omniprobe_analyzers::section::{Axis, Scale};
use omniprobe_analyzers::words::{byte_size, compact, duration};
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::prelude::*;

use super::font::Font;
use super::image::Frame;
use super::sheet::{Backend, Drawn, FAINT, Sheet, style};

/// The room for an axis's ticks, and for its title.
const TICK_ROOM: i32 = 10;
pub(super) const TITLE_ROOM: i32 = 22;
/// The room under a plot for its horizontal axis.
pub(super) const FOOT: i32 = TICK_ROOM + 10 + TITLE_ROOM;

/// An axis that is laid out on a number of pixels.
#[derive(Clone)]
pub(super) struct Ruler {
    axis: Axis,
    /// Whether it runs against plotters' direction, which is upwards.
    is_reversed: bool,
}

impl Ruler {
    /// Its ticks are no closer than `spacing` of its `pixels`.
    pub fn new(axis: &Axis, pixels: i32, spacing: i32) -> Self {
        let mut ruler = Self { axis: axis.clone(), is_reversed: false };
        let all = if axis.ticks.is_empty() { round_ticks(axis, (pixels / spacing).max(1)) } else { axis.ticks.clone() };
        let (mut ticks, mut last) = (Vec::new(), f64::NEG_INFINITY);
        for (value, label) in all {
            let at = ruler.share(value) * f64::from(pixels);
            if at - last >= f64::from(spacing) * 0.45 {
                ticks.push((value, label));
                last = at;
            }
        }
        ruler.axis.ticks = ticks;
        ruler
    }

    pub fn reversed(self) -> Self {
        Self { is_reversed: true, ..self }
    }

    /// Where `value` lies, from 0 at the axis's start to 1 at its end.
    pub fn share(&self, value: f64) -> f64 {
        let scaled = |value: f64| if self.axis.scale == Scale::Logarithmic { value.ln() } else { value };
        let share = (scaled(value) - scaled(self.axis.from)) / (scaled(self.axis.to) - scaled(self.axis.from));
        if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) }
    }

    /// The room that it takes beside a plot, when it stands upright.
    pub fn width(&self) -> i32 {
        let widest = self.axis.ticks.iter().map(|(_, label)| Font::LABEL.width(label)).max().unwrap_or(0);
        TICK_ROOM + widest + if self.axis.title.is_empty() { 0 } else { TITLE_ROOM }
    }
}

impl Ranged for Ruler {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        let share = if self.is_reversed { 1.0 - self.share(*value) } else { self.share(*value) };
        from + (share * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        self.axis.ticks.iter().filter(|_| !hint.weight().allow_light_points()).map(|tick| tick.0).collect()
    }

    fn range(&self) -> Range<f64> {
        if self.is_reversed { self.axis.to..self.axis.from } else { self.axis.from..self.axis.to }
    }
}

impl ValueFormatter<f64> for Ruler {
    fn format_ext(&self, value: &f64) -> String {
        self.axis.ticks.iter().find(|tick| tick.0 == *value).map(|tick| tick.1.clone()).unwrap_or_default()
    }
}

/// At most about `wanted` steps.
fn round_ticks(&Axis { from, to, scale, .. }: &Axis, wanted: i32) -> Vec<(f64, String)> {
    let rough = ((to - from) / f64::from(wanted)).max(1.0);
    let step = match scale {
        Scale::Logarithmic => {
            let powers =
                (from.log10().ceil().max(-20.0) as i32..=to.log10().floor().min(20.0) as i32).map(|it| 10f64.powi(it));
            return powers.map(|value| (value, number(value))).collect();
        }
        Scale::Bytes => rough.log2().ceil().exp2(),
        _ => {
            let power = 10f64.powf(rough.log10().floor());
            [1.0, 2.0, 5.0].map(|times| times * power).into_iter().find(|&step| step >= rough).unwrap_or(10.0 * power)
        }
    };
    let first = (from.max(0.0) / step).ceil();
    let values = (0..=wanted).map(|index| (first + f64::from(index)) * step).filter(|&value| value <= to);
    // Far from 0, a short spelling would give several ticks the same label.
    let is_short = first < 100.0;
    let label = |value: f64| match scale {
        Scale::Nanoseconds if value > 0.0 => duration(value),
        Scale::Bytes if is_short && value >= 1024.0 && step >= 256.0 => byte_size(value as u64),
        Scale::Count if is_short => compact(value as u64),
        _ => format!("{value}"),
    };
    values.map(|value| (value, label(value))).collect()
}

/// With two or three digits.
pub(super) fn number(value: f64) -> String {
    let decimals = (1.0 - value.log10().floor()).clamp(0.0, 9.0) as usize;
    match value {
        ..10.0 => format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').into(),
        _ => {
            let unit = 10f64.powf((value.log10().floor() - 2.0).max(0.0));
            compact(((value / unit).round() * unit) as u64)
        }
    }
}

/// Where an upright axis stands.
#[derive(Clone, Copy)]
pub(super) enum Side {
    Left,
    Right,
}

/// Draws axes around `frame`, and gives the chart that lies in it.
pub(super) fn draw<'a, Kind: Backend + 'a>(
    sheet: &Sheet<Kind>,
    frame: Frame,
    across: Option<&Ruler>,
    upright: Option<(&Ruler, Side)>,
) -> Drawn<ChartContext<'a, Kind, Cartesian2d<Ruler, Ruler>>> {
    let none = Ruler { axis: Axis::new("", Scale::Count, 0.0, 1.0), is_reversed: false };
    let (foot, (upright, side)) = (across.map_or(0, |_| FOOT), upright.unwrap_or((&none, Side::Left)));
    let (across, width) = (across.unwrap_or(&none), upright.width());
    let (left, position) = match side {
        Side::Left => (frame.left - width, LabelAreaPosition::Left),
        Side::Right => (frame.left, LabelAreaPosition::Right),
    };
    let area = sheet.area.clone().shrink((left, frame.top), (frame.width + width, frame.height + foot));
    let mut chart = ChartBuilder::on(&area)
        .x_label_area_size(foot)
        .set_label_area_size(position, width)
        .build_cartesian_2d(across.clone(), upright.clone())?;
    chart
        .configure_mesh()
        .disable_mesh()
        .set_all_tick_mark_size(4)
        .axis_style(FAINT)
        .label_style(style(Font::LABEL, FAINT))
        .x_desc(&across.axis.title)
        .y_desc(&upright.axis.title)
        .draw()?;
    Ok(chart)
}
