//! A plot of points among lines, such as a roofline.

use omniprobe_analyzers::section::{Line, Plot, Point, Position};
use plotters::prelude::*;

use super::axis::{self, Ruler, Side};
use super::font::Font;
use super::image::Frame;
use super::sheet::{Backend, Drawn, FAINT, GROUND, INK, Sheet};

const COLOUR: RGBColor = RGBColor(0x00, 0x72, 0xb2);
const GOAL: RGBColor = RGBColor(0x00, 0x8a, 0x64);
/// The radius of a point of no weight, and what a full weight adds.
const RADIUS: f64 = 4.0;
const FURTHER_RADIUS: f64 = 9.0;
const ARROWHEAD: i32 = 5;

pub(super) fn draw(sheet: &Sheet<impl Backend>, frame: Frame, plot: &Plot, points: &[Point], lines: &[Line]) -> Drawn {
    let (across, upright) = (Ruler::new(&plot.across, frame.width, 60), Ruler::new(&plot.upright, frame.height, 40));
    sheet.fill(frame, GROUND)?;
    let chart = axis::draw(sheet, frame, Some(&across), Some((&upright, Side::Left)))?;
    let pixel = |position: Position| chart.backend_coord(&position);
    let mut labels = Labels { sheet, frame, taken: Vec::new() };
    for Line { label, ends, .. } in lines {
        let [left, right] = ends.map(pixel);
        sheet.area.draw(&PathElement::new([left, right], INK.stroke_width(2)))?;
        let (x, y) = if left.1 == right.1 { right } else { ((left.0 + right.0) / 2, (left.1 + right.1) / 2) };
        labels.write(label, FAINT, (x - Font::LABEL.width(label) - 8, y - 12))?;
    }
    let radius = |point: &Point| (RADIUS + FURTHER_RADIUS * point.weight.clamp(0.0, 1.0).sqrt()) as i32;
    for point in points {
        let (x, y) = pixel(point.position);
        sheet.area.draw(&Circle::new((x, y), radius(point), COLOUR.mix(0.7).filled()))?;
        let tip = point.goal.map(|goal| pixel((point.position.0, goal)).1).filter(|tip| y - tip > ARROWHEAD);
        if let Some(tip) = tip {
            let head = [(x, tip), (x - ARROWHEAD, tip + 2 * ARROWHEAD), (x + ARROWHEAD, tip + 2 * ARROWHEAD)];
            sheet.area.draw(&PathElement::new([(x, y), (x, tip + ARROWHEAD)], GOAL.stroke_width(2)))?;
            sheet.area.draw(&Polygon::new(head, GOAL.filled()))?;
        }
    }
    for point in points.iter().filter(|point| !point.label.is_empty()) {
        let (x, y) = pixel(point.position);
        labels.write(&point.label, INK, (x + radius(point) + 3, y))?;
    }
    Ok(())
}

struct Labels<'a, Kind: Backend> {
    sheet: &'a Sheet<Kind>,
    frame: Frame,
    taken: Vec<Frame>,
}

impl<Kind: Backend> Labels<'_, Kind> {
    /// A label that would cover an earlier one moves to the right of it.
    fn write(&mut self, text: &str, colour: RGBColor, (left, middle): (i32, i32)) -> Drawn {
        let (left, height) = (left.max(self.frame.left + 4), Font::LABEL.em() as i32);
        let mut own = Frame { left, top: middle - height / 2, width: Font::LABEL.width(text) + 5, height };
        while let Some(other) = self.taken.iter().find(|other| other.overlaps(own)) {
            own.left = other.right();
        }
        self.taken.push(own);
        self.sheet.text(text, Font::LABEL, colour, (own.left, middle))
    }
}
