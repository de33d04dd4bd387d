//! The font that is compiled in, and its few sizes.

use std::sync::LazyLock;

use ab_glyph::{Font as _, FontRef, Glyph, PxScaleFont, ScaleFont, point};

/// An SVG names these for its reader to find, and a bitmap is drawn with the first.
pub(super) const FAMILY: &str = "Noto Sans, Helvetica, Arial, sans-serif";
/// plotters counts a font's size in this part of an em.
const SIZE_OF_AN_EM: f32 = 1.24;

/// The regular face and the bold one.
static FACES: LazyLock<[FontRef; 2]> = LazyLock::new(|| {
    [ttf_noto_sans::REGULAR, ttf_noto_sans::BOLD].map(|it| FontRef::try_from_slice(it).expect("the font is sound"))
});

#[derive(Clone, Copy)]
pub(super) struct Font {
    /// In plotters' unit.
    pub size: f64,
    pub is_bold: bool,
}

impl Font {
    pub const TITLE: Self = Self { size: 22.0, is_bold: true };
    pub const HEADING: Self = Self { size: 18.0, is_bold: true };
    pub const TEXT: Self = Self { size: 18.0, is_bold: false };
    pub const LABEL: Self = Self { size: 16.0, is_bold: false };

    pub fn line_height(self) -> i32 {
        self.size as i32 + 3
    }

    pub fn em(self) -> f32 {
        self.size as f32 / SIZE_OF_AN_EM
    }

    pub fn face(self) -> PxScaleFont<&'static FontRef<'static>> {
        let face = &FACES[usize::from(self.is_bold)];
        face.as_scaled(self.em() * face.height_unscaled() / face.units_per_em().unwrap_or(1.0))
    }

    /// Each character's glyph on a baseline at 0, and where that character ends in the text and on the line.
    pub fn glyphs(self, text: &str) -> impl Iterator<Item = (Glyph, usize, f32)> {
        let face = self.face();
        text.char_indices().scan(0.0, move |x, (start, character)| {
            let glyph = Glyph { position: point(*x, 0.0), ..face.scaled_glyph(character) };
            *x += face.h_advance(glyph.id);
            Some((glyph, start + character.len_utf8(), *x))
        })
    }

    pub fn width(self, text: &str) -> i32 {
        self.glyphs(text).last().map_or(0, |(.., width)| width.ceil() as i32)
    }

    /// As much of `text` as is at most `width` wide.
    pub fn fitting(self, text: &str, width: i32) -> &str {
        &text[..self.glyphs(text).take_while(|&(.., x)| x <= width as f32).last().map_or(0, |(_, end, _)| end)]
    }
}
