//! Pixels, on which plotters can draw.
//!
//! Its own bitmap puts each letter on a whole pixel, which makes small text ragged.

use std::convert::Infallible;

use ab_glyph::ScaleFont;
use plotters::style::RGBColor;
use plotters_backend::text_anchor::{HPos, VPos};
use plotters_backend::{BackendColor, BackendCoord, BackendTextStyle, DrawingBackend, DrawingErrorKind, FontStyle};

use super::font::Font;

/// The height of a capital, in ems.
const CAPITAL: f32 = 0.72;

type Drawn<T = ()> = Result<T, DrawingErrorKind<Infallible>>;

/// A rectangle of pixels.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub left: i32,
    pub top: i32,
    pub width: i32,
    pub height: i32,
}

impl Frame {
    pub fn right(self) -> i32 {
        self.left + self.width
    }

    pub fn bottom(self) -> i32 {
        self.top + self.height
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.left < other.right() && other.left < self.right() && self.top < other.bottom() && other.top < self.bottom()
    }
}

pub(super) struct Image {
    /// Where it stands in the picture.
    pub frame: Frame,
    pixels: Vec<[u8; 3]>,
}

impl Image {
    pub fn new(frame: Frame, RGBColor(red, green, blue): RGBColor) -> Self {
        Self { frame, pixels: vec![[red, green, blue]; (frame.width * frame.height) as usize] }
    }

    pub fn set(&mut self, x: usize, y: usize, RGBColor(red, green, blue): RGBColor) {
        self.pixels[y * self.frame.width as usize + x] = [red, green, blue];
    }

    /// `part` must lie within it.
    pub fn paste(&mut self, part: &Self) {
        for (y, row) in (part.frame.top..).zip(part.pixels.chunks(part.frame.width as usize)) {
            self.pixels[(y * self.frame.width + part.frame.left) as usize..][..row.len()].copy_from_slice(row);
        }
    }

    /// `description` is stored as text in the file.
    pub fn png(&self, description: Option<&str>) -> Result<Vec<u8>, png::EncodingError> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.frame.width as u32, self.frame.height as u32);
        encoder.set_color(png::ColorType::Rgb);
        // Trying each filter on each row would take longer than all the drawing.
        encoder.set_filter(png::Filter::Up);
        encoder.set_deflate_compression(png::DeflateCompression::Level(2));
        if let Some(description) = description {
            encoder.add_itxt_chunk("Description".into(), description.into())?;
        }
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()?;
        Ok(bytes)
    }

    fn blend(&mut self, (x, y): BackendCoord, BackendColor { alpha, rgb }: BackendColor) {
        if (0..self.frame.width).contains(&x) && (0..self.frame.height).contains(&y) {
            for (old, new) in self.pixels[(y * self.frame.width + x) as usize].iter_mut().zip(<[u8; 3]>::from(rgb)) {
                *old = (f64::from(*old) + (f64::from(new) - f64::from(*old)) * alpha.min(1.0)).round() as u8;
            }
        }
    }
}

fn font_of(style: &impl BackendTextStyle) -> Font {
    Font { size: style.size(), is_bold: matches!(style.style(), FontStyle::Bold) }
}

impl DrawingBackend for &mut Image {
    type ErrorType = Infallible;

    fn get_size(&self) -> (u32, u32) {
        (self.frame.width as u32, self.frame.height as u32)
    }

    fn ensure_prepared(&mut self) -> Drawn {
        Ok(())
    }

    fn present(&mut self) -> Drawn {
        Ok(())
    }

    fn draw_pixel(&mut self, point: BackendCoord, colour: BackendColor) -> Drawn {
        self.blend(point, colour);
        Ok(())
    }

    fn draw_text<Style: BackendTextStyle>(&mut self, text: &str, style: &Style, (x, y): BackendCoord) -> Drawn {
        let (font, colour, turn) = (font_of(style), style.color(), style.transform());
        let (width, height) = (font.width(text), (font.em() * CAPITAL).round() as i32);
        let left = match style.anchor().h_pos {
            HPos::Left => 0,
            HPos::Center => -width / 2,
            HPos::Right => -width,
        };
        let baseline = match style.anchor().v_pos {
            VPos::Top => height,
            VPos::Center => height / 2,
            VPos::Bottom => -height / 3,
        };
        for outline in font.glyphs(text).filter_map(|(glyph, ..)| font.face().outline_glyph(glyph)) {
            let corner = outline.px_bounds().min;
            outline.draw(|along, down, cover| {
                let (right, down) =
                    turn.transform(left + corner.x as i32 + along as i32, baseline + corner.y as i32 + down as i32);
                self.blend((x + right, y + down), BackendColor { alpha: cover.into(), ..colour });
            });
        }
        Ok(())
    }

    fn estimate_text_size<Style: BackendTextStyle>(&self, text: &str, style: &Style) -> Drawn<(u32, u32)> {
        Ok((font_of(style).width(text) as u32, font_of(style).em() as u32))
    }
}
