//! Pixels, with a font that is compiled in.

use std::ops::Range;

use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

pub(super) type Colour = [u8; 3];

pub(super) const INK: Colour = [0x20, 0x20, 0x20];
pub(super) const FAINT: Colour = [0x68, 0x68, 0x68];
pub(super) const PANEL: Colour = [0xf0, 0xf0, 0xf0];
pub(super) const WHITE: Colour = [0xff; 3];
pub(super) const LINE: usize = 18;
pub(super) const CHAR: usize = get_raster_width(FontWeight::Regular, RasterHeight::Size16);
pub(super) const WIDTH: usize = 1320;
pub(super) const MARGIN: usize = 16;

/// It grows downwards as it is drawn on.
#[derive(Default)]
pub(super) struct Canvas {
    pixels: Vec<Colour>,
    /// Where the next part starts.
    pub(super) cursor: usize,
}

/// Viridis, which is perceptually uniform, from 0 to 1.
pub(super) fn scale(level: f64) -> Colour {
    colorous::VIRIDIS.eval_continuous(level).into_array()
}

impl Canvas {
    fn pixel(&mut self, x: usize, y: usize) -> &mut Colour {
        if self.pixels.len() < (y + 1) * WIDTH {
            self.pixels.resize((y + 1) * WIDTH, WHITE);
        }
        &mut self.pixels[y * WIDTH + x.min(WIDTH - 1)]
    }

    pub(super) fn fill(&mut self, xs: Range<usize>, ys: Range<usize>, colour: Colour) {
        ys.for_each(|y| xs.clone().for_each(|x| *self.pixel(x, y) = colour));
    }

    /// Calls `place` with each point of the text, measured from its top left, to learn which pixel it is.
    fn letters(&mut self, text: &str, colour: Colour, place: impl Fn(usize, usize) -> (usize, usize)) {
        let glyph = |c| get_raster(c, FontWeight::Regular, RasterHeight::Size16);
        for (index, glyph) in text.chars().filter_map(|c| glyph(c).or(glyph('?'))).enumerate() {
            for (down, row) in glyph.rows().enumerate() {
                for (along, &cover) in row.iter().enumerate().filter(|(_, cover)| **cover > 0) {
                    let (x, y) = place(index * CHAR + along, down);
                    let (pixel, cover) = (self.pixel(x, y), u16::from(cover));
                    *pixel = [0, 1, 2]
                        .map(|at| ((u16::from(colour[at]) * cover + u16::from(pixel[at]) * (255 - cover)) / 255) as u8);
                }
            }
        }
    }

    pub(super) fn text(&mut self, x: usize, y: usize, text: &str, colour: Colour) {
        let text: String = text.chars().take(WIDTH.saturating_sub(x) / CHAR).collect();
        self.letters(&text, colour, |along, down| (x + along, y + down));
    }

    pub(super) fn text_ending_at(&mut self, x: usize, y: usize, text: &str) {
        self.text(x.saturating_sub(text.chars().count() * CHAR), y, text, INK);
    }

    pub(super) fn text_around(&mut self, x: usize, y: usize, text: &str) {
        self.text(x.saturating_sub(text.chars().count() * CHAR / 2), y, text, INK);
    }

    /// Text that reads upwards from `bottom`.
    pub(super) fn text_upwards(&mut self, x: usize, bottom: usize, text: &str) {
        self.letters(text, INK, |along, down| (x + down, bottom.saturating_sub(along)));
    }

    /// Adds lines of text at the cursor.
    pub(super) fn paragraph(&mut self, text: &str, colour: Colour) {
        self.cursor = self.cursor.max(MARGIN);
        for line in text.lines() {
            let mut x = MARGIN;
            for word in line.split_inclusive(' ') {
                let width = word.chars().count() * CHAR;
                if x > MARGIN && x + width > WIDTH - MARGIN {
                    (x, self.cursor) = (MARGIN, self.cursor + LINE);
                }
                self.text(x, self.cursor, word, colour);
                x += width;
            }
            self.cursor += LINE;
        }
    }

    /// `description` is stored as text in the file.
    pub(super) fn into_png(mut self, description: &str) -> Result<Vec<u8>, png::EncodingError> {
        self.pixel(0, self.cursor + MARGIN);
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, WIDTH as u32, (self.pixels.len() / WIDTH) as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.add_itxt_chunk("Description".into(), description.into())?;
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()?;
        Ok(bytes)
    }
}
