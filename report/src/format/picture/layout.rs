//! Lays a picture's drawings out, one under another.

use std::borrow::Cow;

use omniprobe_analyzers::section::{Chart, Drawing, Plot};
use plotters::prelude::*;

use super::chart;
use super::font::Font;
use super::image::Frame;
use super::plot::{self, Placed};
use super::sheet::{Backend, Drawable, Drawn, FAINT, INK, Sheet};
use crate::flags;

const PLOTS_IN_A_ROW: usize = 3;
const MARGIN: i32 = 16;
const WIDTH: i32 = PLOTS_IN_A_ROW as i32 * plot::WIDTH + 2 * MARGIN;
/// The reader of an SVG may have only a wider font.
const TEXT_WIDTH: i32 = WIDTH * 7 / 8;

/// What a drawing is made of.
pub(in crate::format) enum Piece<'a> {
    Title(&'a str),
    Heading(&'a str),
    Remark(String),
    Plots(Cow<'a, [Plot]>),
    Chart(&'a Drawing<'a>),
}

pub(in crate::format) fn pieces<'a>(drawing: &'a Drawing<'a>) -> Vec<Piece<'a>> {
    match drawing {
        Drawing::Title(title) => vec![Piece::Title(title)],
        Drawing::Remark(note) => vec![Piece::Remark(flags::with_hint(note))],
        Drawing::Plots(heading, plots) => vec![Piece::Heading(heading), Piece::Plots(plots.into())],
        Drawing::Heat(time, panels) => panels
            .iter()
            .flat_map(|panel| [Piece::Heading(&panel.title), Piece::Plots(panel.plots(time).into())])
            .collect(),
        _ => vec![Piece::Chart(drawing)],
    }
}

enum Row<'a> {
    Gap,
    Line(String, Font, RGBColor),
    Plots(Vec<Plot>),
    Bars(&'a Chart),
    Columns(&'a Chart),
}

impl Row<'_> {
    fn height(&self) -> i32 {
        match self {
            Self::Gap => MARGIN / 2,
            Self::Line(_, font, _) => font.line_height(),
            Self::Plots(plots) => plots.iter().map(plot::height).max().unwrap_or(0),
            Self::Bars(chart) => chart::bars_height(chart),
            Self::Columns(_) => chart::COLUMNS_HEIGHT,
        }
    }
}

pub(super) struct Layout<'a>(Vec<Row<'a>>);

impl<'a> Layout<'a> {
    pub fn new(drawings: &'a [Drawing<'a>], footnote: &str) -> Self {
        let mut layout = Self(Vec::new());
        for piece in drawings.iter().flat_map(pieces) {
            match piece {
                Piece::Title(title) => layout.paragraph(title, Font::TITLE, INK),
                Piece::Heading(heading) => {
                    layout.0.push(Row::Gap);
                    layout.paragraph(heading, Font::HEADING, INK);
                }
                Piece::Remark(remark) => layout.paragraph(&remark, Font::TEXT, FAINT),
                Piece::Plots(plots) => layout.0.extend(plots.chunks(PLOTS_IN_A_ROW).map(|it| Row::Plots(it.into()))),
                Piece::Chart(Drawing::Bars(chart)) => layout.0.push(Row::Bars(chart)),
                Piece::Chart(Drawing::Columns(chart)) => layout.0.push(Row::Columns(chart)),
                Piece::Chart(_) => {}
            }
        }
        layout.paragraph(footnote, Font::TEXT, FAINT);
        layout
    }

    fn paragraph(&mut self, text: &str, font: Font, colour: RGBColor) {
        for mut rest in text.lines() {
            while !rest.is_empty() {
                let fitting = font.fitting(rest, TEXT_WIDTH);
                let last_space = fitting.rfind(' ').filter(|_| fitting.len() < rest.len());
                let line;
                (line, rest) = rest.split_at(last_space.map_or(fitting.len(), |space| space + 1));
                self.0.push(Row::Line(line.trim_end().into(), font, colour));
            }
        }
    }
}

impl Drawable for Layout<'_> {
    fn size(&self) -> (i32, i32) {
        (WIDTH, self.0.iter().map(Row::height).sum::<i32>() + 2 * MARGIN)
    }

    fn draw(&self, sheet: &mut Sheet<impl Backend>) -> Drawn {
        let mut top = MARGIN;
        for row in &self.0 {
            let room = Frame { left: MARGIN, top, width: WIDTH - 2 * MARGIN, height: row.height() };
            match row {
                Row::Gap => {}
                Row::Line(text, font, ink) => sheet.text(text, *font, *ink, (MARGIN, top + room.height / 2))?,
                Row::Plots(plots) => {
                    // Plots over time share the room that is spare, and a matrix keeps its shape.
                    let wide = plots.iter().filter(|plot| !plot.keeps_shape).count().max(1) as i32;
                    let (spare, mut left) = (room.width - plots.len() as i32 * plot::WIDTH, MARGIN);
                    for plot in plots {
                        let width = plot::WIDTH + if plot.keeps_shape { 0 } else { spare / wide };
                        Placed { plot, left, top, width }.draw(sheet)?;
                        left += width;
                    }
                }
                Row::Bars(bars) => chart::bars(sheet, room, bars)?,
                Row::Columns(columns) => chart::columns(sheet, room, columns)?,
            }
            top = room.bottom();
        }
        Ok(())
    }
}
