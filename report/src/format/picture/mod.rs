//! PNG pictures of a whole run.

mod axis;
mod canvas;
mod chart;
mod panel;

use std::io;

use omniprobe_analyzers::instance::Instance;
use omniprobe_analyzers::section::{Drawing, Picture};

use self::canvas::{Canvas, FAINT, INK};
use super::output::{Definition, Output, Place, Render, Shape};
use crate::destination::{Destination, Framing, derived_path, is_stream};
use crate::error::SetupError;
use crate::flags;
use crate::lock::lock;

pub(super) const FORMAT: Definition = Definition {
    is_binary: true,
    shape: Shape::FileOrConsole,
    can_show: Instance::draws,
    configure: |settings, _| settings.pictures = true,
    ..Definition::new("png", open)
};

/// The first picture gets the name that the user gave, and the others get names that are made from it.
fn open(place: &Place, _: &Instance) -> Result<Output, SetupError> {
    // A stream can hold only the first.
    let path = place.path.clone().filter(|path| !is_stream(path));
    let render: Render = Box::new(move |run, first| {
        let coverage = run.coverage.text();
        let write = |picture: &Picture, destination: &Destination| match png(picture, &coverage) {
            Ok(bytes) => destination.write(&bytes),
            Err(error) => destination.fail(io::Error::other(error)),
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

/// `footnote` is drawn under the picture, and stored as the file's description.
pub(super) fn png(picture: &Picture, footnote: &str) -> Result<Vec<u8>, png::EncodingError> {
    let mut canvas = Canvas::default();
    for drawing in &picture.drawings {
        match drawing {
            Drawing::Title(title) => canvas.paragraph(title, INK),
            Drawing::Remark(note) => canvas.paragraph(&flags::with_hint(note), FAINT),
            Drawing::Heat(time, panels) => panel::draw_all(&mut canvas, time, panels),
            Drawing::Bars(chart) => chart::bars(&mut canvas, chart),
            Drawing::Columns(chart) => chart::columns(&mut canvas, chart),
            _ => {}
        }
    }
    canvas.paragraph(footnote, FAINT);
    canvas.into_png(footnote)
}
