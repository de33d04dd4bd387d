//! The list of formats. The command's help, its flags and the endings of files learn of them here.

use std::fmt;
use std::path::Path;

use omniprobe_analyzers::instance::{Instance, Settings};
use omniprobe_analyzers::registry::Registration;

use super::output::{Definition, Output, Place, Shape};
use super::table::Syntax;
use super::{advice, amd, html, perfetto, picture, sarif, table, text};
use crate::error::SetupError;

static FORMATS: &[OutputFormat] = &[
    OutputFormat::TEXT,
    OutputFormat(&table::CSV),
    OutputFormat(&table::JSON),
    OutputFormat(&table::PARQUET),
    OutputFormat(&picture::PNG),
    OutputFormat(&picture::SVG),
    OutputFormat(&html::FORMAT),
    OutputFormat(&sarif::FORMAT),
    OutputFormat(&perfetto::FORMAT),
];

/// One of the formats that a session can write.
#[derive(Clone, Copy)]
pub struct OutputFormat(&'static Definition);

impl OutputFormat {
    /// Text for the eye, which is the default.
    pub const TEXT: Self = Self(&text::FORMAT);

    /// Every format.
    pub fn all() -> &'static [Self] {
        FORMATS
    }

    /// The format's name, which is also the usual ending of its files.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// The format that a file's ending asks for; text if it is none of ours.
    pub fn of_path(path: &Path) -> Self {
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let has_ending = |format: &&Self| format.name() == ending || format.0.other_endings.contains(&ending.as_str());
        FORMATS.iter().find(has_ending).copied().unwrap_or(Self::TEXT)
    }

    /// Whether it is one document of a whole instrumented run.
    pub fn is_document(self) -> bool {
        self.0.is_document
    }

    /// Whether several ranks write it as a dataset, with a folder for each host and rank.
    pub fn makes_datasets(self) -> bool {
        self.table_syntax() == Some(Syntax::Parquet)
    }

    /// The names of `formats`, such as `text, csv or json`.
    pub fn list(formats: impl IntoIterator<Item = Self>) -> String {
        let names: Vec<_> = formats.into_iter().map(Self::name).collect();
        match &names[..] {
            [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
            _ => names.concat(),
        }
    }

    pub(crate) fn is_binary(self) -> bool {
        self.0.is_binary
    }

    pub(crate) fn shape(self) -> Shape {
        self.0.shape
    }

    /// How it spells a table that is no analyzer's, if it can hold one.
    pub(crate) fn table_syntax(self) -> Option<Syntax> {
        Syntax::of(self.0)
    }

    pub(crate) fn can_show(self, instance: &Instance) -> bool {
        (self.0.can_show)(instance)
    }

    /// Asks the analyzers for what this format shows.
    pub(crate) fn configure(self, settings: &mut Settings, place: &Place) {
        (self.0.configure)(settings, place);
    }

    /// `builtin` is the analyzer's row of the registry. A user's analyzer gets none of AMD's layouts, whatever its name.
    pub(crate) fn open(
        self,
        place: &Place,
        instance: &Instance,
        builtin: Option<&Registration>,
    ) -> Result<Output, SetupError> {
        if self == Self::TEXT && instance.hold.is_some() && !place.per_dispatch {
            return advice::open(place);
        }
        let amd_layout = builtin.and_then(|builtin| amd::layout(builtin.name, self.name()));
        amd_layout.unwrap_or(self.0.open)(place, instance)
    }
}

impl PartialEq for OutputFormat {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for OutputFormat {}

impl std::str::FromStr for OutputFormat {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = FORMATS.iter().copied().find(|format| format.name().eq_ignore_ascii_case(name));
        let names = || FORMATS.iter().map(|format| format.name()).collect::<Vec<_>>().join(", ");
        known.ok_or_else(|| format!("the formats are {}", names()))
    }
}

impl fmt::Display for OutputFormat {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for OutputFormat {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
