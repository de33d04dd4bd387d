//! One plot: its title, its axes, its cells, and the key to their colours.

use std::ops::Range;

use omniprobe_analyzers::section::{Axis, Content, Grid, Plot, Scale};
use plotters::prelude::*;

use super::axis::{self, FOOT, Ruler, Side};
use super::font::Font;
use super::image::{Frame, Image};
use super::points;
use super::sheet::{Backend, Drawable, Drawn, FAINT, GROUND, INK, RULE, Sheet};

pub(super) const WIDTH: i32 = 440;
const HEAD: i32 = 28;
const CELLS_HEIGHT: i32 = 256;
const POINTS_HEIGHT: i32 = 400;
/// The room on the left for the upright axis, unless it needs more, and on the right for the key.
const AXIS_WIDTH: i32 = 84;
const KEY_WIDTH: i32 = 100;
const KEY_GAP: i32 = 10;
const SWATCH: i32 = 12;
/// Close to the colours by Okabe and Ito, which colour-blind readers can tell apart.
const SET_COLOURS: [RGBColor; 4] =
    [RGBColor(0x00, 0x72, 0xb2), RGBColor(0xe6, 0x9f, 0x00), RGBColor(0xdd, 0x8f, 0xbb), RGBColor(0x00, 0x8a, 0x64)];
/// The width of the stripes in a cell that belongs to several sets.
const STRIPE: usize = 4;
const OUTLINE: usize = 3;

/// Whether it needs a row to itself.
pub(in crate::format) fn is_large(plot: &Plot) -> bool {
    matches!(plot.content, Content::Points(..))
}

pub(super) fn height(plot: &Plot) -> i32 {
    HEAD + FOOT + 6 + if is_large(plot) { POINTS_HEIGHT } else { CELLS_HEIGHT }
}

/// A plot, and where it stands on its sheet.
pub(super) struct Placed<'a> {
    pub plot: &'a Plot,
    pub left: i32,
    pub top: i32,
    pub width: i32,
}

impl Drawable for Placed<'_> {
    fn size(&self) -> (i32, i32) {
        (self.width, height(self.plot))
    }

    fn draw(&self, sheet: &mut Sheet<impl Backend>) -> Drawn {
        let Plot { title, across, upright, content, .. } = self.plot;
        let down = Ruler::new(upright, CELLS_HEIGHT, 40).reversed();
        let margin = down.width().clamp(AXIS_WIDTH, self.width / 2);
        let (left, top, width) = (self.left + margin, self.top + HEAD, self.width - margin - KEY_WIDTH);
        let (frame, along) = (Frame { left, top, width, height: CELLS_HEIGHT }, Ruler::new(across, width, 60));
        sheet.text(title, Font::TEXT, INK, (left, self.top + HEAD / 2))?;
        if let Content::Points(points, lines) = content {
            let frame = Frame { width: width + KEY_WIDTH / 2, height: POINTS_HEIGHT, ..frame };
            return points::draw(sheet, frame, self.plot, points, lines);
        }
        axis::draw(sheet, frame, Some(&along), Some((&down, Side::Left)))?;

        let mut image = Image::new(frame, GROUND);
        let (width, height) = (width as usize, CELLS_HEIGHT as usize);
        for x in across.borders.iter().map(|&at| (along.share(at) * (width - 1) as f64) as usize) {
            (0..height).for_each(|y| image.set(x, y, RULE));
        }
        for y in upright.borders.iter().map(|&at| (down.share(at) * (height - 1) as f64) as usize) {
            (0..width).for_each(|x| image.set(x, y, RULE));
        }
        let key = Frame { left: frame.right() + KEY_GAP, width: SWATCH, ..frame };
        match content {
            Content::Amounts(grid, title) => {
                let scale = colour_scale(grid, title);
                let colours = Vec::from_iter((0..=255).map(|level| heat(f64::from(level) / 255.0)));
                for (x, y, amount) in spread(grid, frame, f32::max).filled() {
                    image.set(x, y, colours[(scale.share(amount.into()) * 255.0) as usize]);
                }
                colour_bar(sheet, key, &scale)?;
            }
            Content::Sets(grid, names) => {
                paint_sets(&mut image, grid, frame, names.len().saturating_sub(1));
                legend(sheet, key, names)?;
            }
            _ => {}
        }
        sheet.images.push(image);
        Ok(())
    }
}

/// A value for each pixel. Cells that share a pixel are joined, and in a sparse grid each gets several pixels.
fn spread<T: Copy + Default + PartialEq>(grid: &Grid<T>, frame: Frame, join: fn(T, T) -> T) -> Grid<T> {
    let ((columns, rows), (width, height)) = (grid.size(), (frame.width as usize, frame.height as usize));
    let least = if grid.filled().count() * 16 < columns * rows { 3 } else { 1 };
    let span = |index: usize, cells: usize, pixels: usize| -> Range<usize> {
        let first = (index * pixels / cells).min(pixels - least);
        first..((index + 1) * pixels / cells).max(first + least)
    };
    let mut pixels = Grid::new(width, height);
    for (column, row, value) in grid.filled() {
        for y in span(row, rows, height) {
            span(column, columns, width).for_each(|x| *pixels.at(x, y) = join(*pixels.at(x, y), value));
        }
    }
    pixels
}

/// From orange at 0 to nearly black at 1: the part of the scale `inferno` that stands out on a light ground.
fn heat(level: f64) -> RGBColor {
    let (red, green, blue) = colorous::INFERNO.eval_continuous(0.76 - 0.62 * level).into_tuple();
    RGBColor(red, green, blue)
}

/// It takes in 1, so that an even grid's colour still tells one access from many.
fn colour_scale(grid: &Grid<f32>, title: &str) -> Ruler {
    let amounts = || grid.filled().map(|(.., amount)| f64::from(amount));
    let most = amounts().fold(0.0, f64::max);
    let from = amounts().fold(1.0, f64::min).max(most / 1e6);
    let to = if most < 2.0 * from { 2.0 * from } else { most.max(1.0) };
    let mut axis = Axis::new(title, Scale::Logarithmic, from, to);
    // A power of ten that is near an end would hide that end's label.
    let margin = (to / from).powf(0.08);
    let powers = (-6..20).map(|power| 10f64.powi(power)).filter(|&it| it > from * margin && it < to / margin);
    axis.ticks = [from].into_iter().chain(powers).chain([to]).map(|value| (value, axis::number(value))).collect();
    Ruler::new(&axis, CELLS_HEIGHT, 36)
}

fn colour_bar(sheet: &mut Sheet<impl Backend>, frame: Frame, scale: &Ruler) -> Drawn {
    let (mut image, height) = (Image::new(frame, GROUND), frame.height as usize);
    for y in 0..height {
        let colour = heat(1.0 - y as f64 / (height - 1) as f64);
        (0..frame.width as usize).for_each(|x| image.set(x, y, colour));
    }
    sheet.images.push(image);
    axis::draw(sheet, frame, None, Some((scale, Side::Right))).map(drop)
}

/// The set with the number `last` is outlined in ink over the others, which share a cell in stripes.
fn paint_sets(image: &mut Image, grid: &Grid<u8>, frame: Frame, last: usize) {
    let [mut under, mut over] = [(); 2].map(|()| Grid::<u8>::new(grid.size().0, grid.size().1));
    let top_bit = 1u8.checked_shl(last as u32).unwrap_or(0);
    for (column, row, sets) in grid.filled() {
        (*under.at(column, row), *over.at(column, row)) = (sets & !top_bit, sets & top_bit);
    }
    for (x, y, sets) in spread(&under, frame, |first, second| first | second).filled() {
        let turn = (x + y) / STRIPE % sets.count_ones() as usize;
        let set = (0..8).filter(|set| sets >> set & 1 == 1).nth(turn).unwrap_or(0);
        image.set(x, y, SET_COLOURS[set % SET_COLOURS.len()]);
    }
    let over = spread(&over, frame, u8::max);
    let is_inside = |x: usize, y: usize| {
        let around = [(x.wrapping_sub(OUTLINE), y), (x + OUTLINE, y), (x, y.wrapping_sub(OUTLINE)), (x, y + OUTLINE)];
        around.into_iter().all(|(x, y)| over.get(x, y).is_some_and(|sets| sets != 0))
    };
    over.filled().filter(|&(x, y, _)| !is_inside(x, y)).for_each(|(x, y, _)| image.set(x, y, INK));
}

fn legend(sheet: &Sheet<impl Backend>, frame: Frame, names: &[String]) -> Drawn {
    for (index, name) in names.iter().enumerate() {
        let colour = if index + 1 == names.len() { INK } else { SET_COLOURS[index % SET_COLOURS.len()] };
        let swatch = Frame { top: frame.top + index as i32 * 22, height: SWATCH, ..frame };
        sheet.fill(swatch, colour)?;
        if index + 1 == names.len() {
            let (edge, side) = (OUTLINE as i32, SWATCH - 2 * OUTLINE as i32);
            sheet
                .fill(Frame { left: swatch.left + edge, top: swatch.top + edge, width: side, height: side }, GROUND)?;
        }
        sheet.text(name, Font::LABEL, FAINT, (swatch.right() + 5, swatch.top + SWATCH / 2))?;
    }
    Ok(())
}
