//! A picture as parts of the page. Each plot stands alone, so that they keep their size and wrap.

use maud::{Markup, PreEscaped, html};
use omniprobe_analyzers::section::Picture;

use super::markup::out_of_room;
use crate::format::picture::{Piece, inline_chart, inline_plot, is_large, pieces};

/// `room` is the bytes that are left for pictures. Once one picture has not fitted, no more are drawn.
pub(super) fn inline(picture: &Picture, room: &mut usize) -> Markup {
    let button = |svg: Option<String>, title: &str| {
        html! { @if let Some(svg) = svg { button.plot aria-label={ (title) ". Enlarge" } { (PreEscaped(svg)) } } }
    };
    let piece = |piece| match piece {
        // The section's heading and the kernel's name say as much.
        Piece::Title(_) => html! {},
        Piece::Heading(heading) => html! { @if !heading.is_empty() { h3 { (heading) } } },
        Piece::Remark(remark) => html! { @if !remark.is_empty() { p.faint.remark { (remark) } } },
        Piece::Plots(plots) => {
            html! { div.plots.large[plots.iter().any(is_large)] { @for plot in &*plots { (button(inline_plot(plot), &plot.title)) } } }
        }
        Piece::Chart(chart) => button(inline_chart(chart), picture.description),
    };
    let draw = || html! { @for each in picture.drawings.iter().flat_map(pieces) { (piece(each)) } };
    let Some(drawn) = (*room > 0).then(draw).filter(|drawn| drawn.0.len() <= *room) else {
        *room = 0;
        return out_of_room(1, picture.noun);
    };
    *room -= drawn.0.len();
    drawn
}
