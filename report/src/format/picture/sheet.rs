//! What is drawn on: a bitmap, or plotters' SVG.

use std::error::Error;

use base64::Engine;
use maud::html;
use omniprobe_transport::text::printable;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::font::{FAMILY, Font};
use super::image::{Frame, Image};

pub(super) const INK: RGBColor = RGBColor(0x1b, 0x1f, 0x27);
pub(super) const FAINT: RGBColor = RGBColor(0x4a, 0x53, 0x62);
pub(super) const RULE: RGBColor = RGBColor(0xb4, 0xba, 0xc4);
/// What was never touched. Every colour that is drawn on it is much darker.
pub(super) const GROUND: RGBColor = RGBColor(0xf1, 0xf3, 0xf6);

/// Light and dark change places and hues stay, so the busiest cells still stand out most.
const DARK_MODE: &str =
    "<style>@media (prefers-color-scheme: dark) { g { filter: invert(0.92) hue-rotate(180deg) } }</style>";

pub(super) type Drawn<T = ()> = Result<T, Box<dyn Error>>;

pub(super) trait Backend: DrawingBackend<ErrorType: 'static> {}

impl<T: DrawingBackend<ErrorType: 'static>> Backend for T {}

pub(super) struct Sheet<Kind: Backend> {
    pub area: DrawingArea<Kind, Shift>,
    /// These go on top as they are. As rectangles, one plot's cells would take megabytes of SVG.
    pub images: Vec<Image>,
}

pub(super) fn style(font: Font, colour: RGBColor) -> TextStyle<'static> {
    let weight = if font.is_bold { FontStyle::Bold } else { FontStyle::Normal };
    FontDesc::new(FAMILY.into(), font.size, weight).color(&colour)
}

impl<Kind: Backend> Sheet<Kind> {
    /// One line, which starts at `at` and has its middle at that height.
    pub fn text(&self, text: &str, font: Font, colour: RGBColor, at: (i32, i32)) -> Drawn {
        Ok(self.area.draw_text(&printable(text), &style(font, colour).pos(Pos::new(HPos::Left, VPos::Center)), at)?)
    }

    pub fn fill(&self, frame: Frame, colour: RGBColor) -> Drawn {
        let corners = [(frame.left, frame.top), (frame.right(), frame.bottom())];
        Ok(self.area.draw(&Rectangle::new(corners, colour.filled()))?)
    }
}

/// Anything that can be drawn on either kind of sheet.
pub(super) trait Drawable {
    fn size(&self) -> (i32, i32);
    fn draw(&self, sheet: &mut Sheet<impl Backend>) -> Drawn;
}

/// Gives the images that are still to be put on top.
fn draw_on(backend: impl Backend, drawable: &impl Drawable) -> Drawn<Vec<Image>> {
    let mut sheet = Sheet { area: backend.into_drawing_area(), images: Vec::new() };
    drawable.draw(&mut sheet)?;
    sheet.area.present()?;
    Ok(sheet.images)
}

pub(super) fn png(drawable: &impl Drawable, description: &str) -> Drawn<Vec<u8>> {
    let (width, height) = drawable.size();
    let mut whole = Image::new(Frame { left: 0, top: 0, width, height }, WHITE);
    draw_on(&mut whole, drawable)?.iter().for_each(|image| whole.paste(image));
    Ok(whole.png(Some(description))?)
}

/// With a `description` it is a file of its own, which follows the reader's dark mode. Without, it is for a page.
pub(super) fn svg(drawable: &impl Drawable, description: Option<&str>) -> Drawn<String> {
    let ((width, height), mut drawn, mut images) = (drawable.size(), String::new(), String::new());
    for image in draw_on(SVGBackend::with_string(&mut drawn, (width as u32, height as u32)), drawable)? {
        let Frame { left, top, width, height } = image.frame;
        let png = base64::prelude::BASE64_STANDARD.encode(image.png(None)?);
        images += &format!(r#"<image x="{left}" y="{top}" width="{width}" height="{height}" "#);
        images += &format!(r#"style="image-rendering:pixelated" href="data:image/png;base64,{png}"/>"#);
    }
    let (head, rest) = drawn.split_once('\n').ok_or("plotters wrote no SVG")?;
    let body = rest.trim_end().trim_end_matches("</svg>");
    Ok(match description {
        Some(text) => {
            let description = html! { desc { @for line in text.lines() { (printable(line)) "\n" } } }.into_string();
            let paper = r#"<rect width="100%" height="100%" fill="white"/>"#;
            format!("{head}\n{description}\n{DARK_MODE}\n<g>{paper}\n{body}{images}</g></svg>\n")
        }
        // What every label repeats is much of the size.
        None => format!("{head}{body}{images}</svg>")
            .replace('\n', "")
            .replace(&format!(r#" font-family="{FAMILY}""#), "")
            .replace(r#" opacity="1""#, ""),
    })
}
