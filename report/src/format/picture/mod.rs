//! Pictures of a whole run, as PNG and as SVG.
//!
//! `layout` stacks a picture's text, its `plot`s and its `chart`s, which plotters draws on a `sheet` of either kind.

mod axis;
mod chart;
mod font;
mod image;
mod layout;
mod plot;
mod points;
mod sheet;

use std::io;

use omniprobe_analyzers::instance::Instance;
use omniprobe_analyzers::section::{Drawing, Picture, Plot};

use self::layout::Layout;
pub(super) use self::layout::{Piece, pieces};
use self::plot::Placed;
pub(super) use self::plot::is_large;
use self::sheet::Drawn;
use super::output::{Definition, Output, Place, Render, Shape};
use crate::destination::{Destination, Framing, derived_path, is_stream};
use crate::error::SetupError;
use crate::lock::lock;

pub(super) const PNG: Definition = Definition {
    is_binary: true,
    shape: Shape::FileOrConsole,
    can_show: Instance::draws,
    configure: |settings, _| settings.pictures = true,
    ..Definition::new("png", |place, _| open(place, |layout, footnote| sheet::png(layout, footnote)))
};

/// It counts as binary, because it too is no use on the console and cannot be appended to.
pub(super) const SVG: Definition = Definition {
    name: "svg",
    open: |place, _| open(place, |layout, footnote| Ok(sheet::svg(layout, Some(footnote))?.into())),
    ..PNG
};

/// Gives a picture's file. The text is the footnote under it, which is also stored as the file's description.
type Encode = fn(&Layout, &str) -> Drawn<Vec<u8>>;

/// The first picture gets the name that the user gave, and the others get names that are made from it.
fn open(place: &Place, encode: Encode) -> Result<Output, SetupError> {
    // A stream can hold only the first.
    let path = place.path.clone().filter(|path| !is_stream(path));
    let render: Render = Box::new(move |run, first| {
        let coverage = run.coverage.text();
        let write = |picture: &Picture, destination: &Destination| match encode(
            &Layout::new(&picture.drawings, &coverage),
            &coverage,
        ) {
            Ok(bytes) => destination.write(&bytes),
            Err(error) => destination.fail(io::Error::other(error.to_string())),
        };
        let mut pictures = run.summaries.iter().flat_map(|summary| summary.pictures(run.kernels));
        if let Some(picture) = pictures.next() {
            write(&picture, first);
        }
        let Some(path) = &path else { return Vec::new() };
        let write_beside = |picture: Picture| {
            let path = derived_path(path, &picture.name);
            let claimed = lock(run.claims).add_report(Some(&path), "a further picture");
            claimed.map_err(|cause| SetupError::Unwritable { path: path.clone(), cause }.to_string())?;
            let destination = Place::at(Some(path)).open(Framing::default()).map_err(|error| error.to_string())?;
            write(&picture, &destination);
            destination.close()
        };
        pictures.map(write_beside).collect()
    });
    Ok(Output::Report { destination: place.open(Framing::default())?, render, is_text: false })
}

/// One plot, as an element of a page.
pub(super) fn inline_plot(plot: &Plot) -> Option<String> {
    let width = if is_large(plot) { 2 * plot::WIDTH } else { plot::WIDTH };
    sheet::svg(&Placed { plot, left: 0, top: 0, width }, None).ok()
}

/// One chart, as an element of a page.
pub(super) fn inline_chart(chart: &Drawing) -> Option<String> {
    sheet::svg(&Layout::new(std::slice::from_ref(chart), ""), None).ok()
}
