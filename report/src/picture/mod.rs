//! PNG pictures of a whole run.

mod axis;
pub(crate) mod blocks;
mod canvas;
pub(crate) mod heatmap;
mod panel;

use std::io;

use self::canvas::{Canvas, FAINT};
use crate::OpenError;
use crate::destination::{self, Destination, Framing};
use crate::job::{Output, Render};
use crate::options::{Place, derived_path};
use crate::text::Page;

/// Takes each picture with a part for its file's name. The first gets the name that the user gave.
type Gallery<'a> = dyn FnMut(String, Canvas) + 'a;

pub(crate) fn output<T>(place: &Place, draw: fn(&Page, &mut Gallery)) -> Result<Output<T>, OpenError> {
    // A stream can hold only one.
    let path = place.path.clone().filter(|path| !destination::is_stream(path));
    let render: Render = Box::new(move |run, first| {
        let (mut further, mut is_first) = (Vec::new(), true);
        let coverage = run.coverage.text();
        let write = |mut canvas: Canvas, destination: &Destination| {
            canvas.paragraph(&coverage, FAINT);
            match canvas.into_png(&coverage) {
                Ok(bytes) => destination.write(&bytes),
                Err(error) => destination.fail(io::Error::other(error)),
            }
        };
        draw(&Page::new(run.summary, first, None), &mut |part, canvas| {
            if std::mem::take(&mut is_first) {
                return write(canvas, first);
            }
            let Some(path) = path.as_deref().map(|path| derived_path(path, &part)) else { return };
            further.push(match Destination::open(Some(&path), Framing::default(), false, false) {
                Ok(destination) => {
                    write(canvas, &destination);
                    destination.close()
                }
                Err(cause) => Err(OpenError::Unwritable { path, cause }.to_string()),
            });
        });
        further
    });
    Ok(Output::Summary { destination: place.open(Framing::default())?, render, is_text: false })
}
