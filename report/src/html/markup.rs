//! Builds HTML so that users' text can only ever be text.

use std::fmt::{self, Display, Write};

use omniprobe_transport::text::printable;

/// Markup that is safe to put in a page.
#[derive(Default)]
pub(super) struct Html(pub(super) String);

/// Like `format!`, but each argument is escaped unless it is [`Html`]. Arguments cannot be named in the string.
macro_rules! html {
    ($format:literal $(, $argument:expr)* $(,)?) => {
        // `concat!` turns off the capture of variables, which would go unescaped.
        $crate::html::markup::Html(format!(concat!($format) $(, $crate::html::markup::Part::markup(&$argument))*))
    };
}
pub(super) use html;

/// What can be an argument of [`html`].
pub(super) trait Part {
    fn markup(&self) -> impl Display;
}

impl Part for Html {
    fn markup(&self) -> impl Display {
        &self.0
    }
}

impl<T: Display> Part for T {
    fn markup(&self) -> impl Display {
        Escaped(self.to_string())
    }
}

struct Escaped(String);

impl Display for Escaped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        printable(&self.0).chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            '\'' => f.write_str("&#39;"),
            c => f.write_char(c),
        })
    }
}

impl Html {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// `self` under a heading, or nothing if it is empty.
    pub fn titled(self, heading: &str) -> Self {
        if self.0.is_empty() { self } else { html!("<h2>{}</h2>{}", heading, self) }
    }

    /// The parts that fit in `bytes`, and how many that is. Later ones are not made.
    pub fn fitting(bytes: usize, parts: impl Iterator<Item = Self>) -> (Self, usize) {
        let (mut all, mut count) = (Self::default(), 0);
        for part in parts {
            if count > 0 && all.len() + part.len() > bytes {
                break;
            }
            all += part;
            count += 1;
        }
        (all, count)
    }
}

impl std::ops::AddAssign for Html {
    fn add_assign(&mut self, other: Self) {
        self.0 += &other.0;
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Html>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}

/// A table whose columns are named in `heading`, with `>` before those that hold numbers.
pub(super) fn table(heading: &[&str], rows: Html) -> Html {
    let cell = |name: &&str| match name.strip_prefix('>') {
        Some(name) => html!("<th class=n>{}", name),
        None => html!("<th>{}", name),
    };
    let heading: Html = heading.iter().map(cell).collect();
    html!("<div class=scroll><table><thead><tr>{}<tbody>{}</table></div>", heading, rows)
}

/// A cell with a figure, over a bar as long as `share`.
pub(super) fn bar(figure: impl Display, share: f64, class: &str) -> Html {
    html!("<td class=\"n bar {}\" style=\"--w:{}%\">{}", class, (share * 100.0).ceil().clamp(0.0, 100.0), figure)
}

/// Says that a list is longer than it is shown.
pub(super) fn left_out(count: usize, noun: &str, cure: &str) -> Html {
    match count {
        0 => Html::default(),
        _ => html!(
            "<p class=faint>Left out to keep the page small: {}. {}</p>",
            crate::text::count(count as u64, noun),
            cure
        ),
    }
}

/// `15,872`.
pub(super) fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

pub(super) fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// At most `chars` characters, the last of which shows a cut.
pub(super) fn clipped(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
