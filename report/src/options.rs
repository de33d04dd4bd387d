//! What the user asked to have written, and where each analyzer's part goes.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use omniprobe_analyzers::Analyzer;
use omniprobe_transport::text::printable;

use crate::destination::{self, Destination, Framing};
use crate::job::{self, Job};
use crate::partition::analyzer_path;
use crate::rows::Layout;
use crate::{Builtin, Format, Limit};

#[derive(Clone, Debug)]
pub struct Options {
    /// Without one, the ending of `location` decides.
    pub format: Option<Format>,
    /// Without one, reports go to stdout.
    pub location: Option<PathBuf>,
    /// Add to the end of the file instead of replacing it.
    pub append: bool,
    /// Text for each dispatch, instead of sums for each kernel.
    pub per_dispatch: bool,
    /// How many entries each ranked list shows; without it, ten on the console and all in a file.
    pub top: Option<usize>,
    /// Where to write the ranking of variants: JSON if the name ends so, and otherwise text.
    pub variants: Option<PathBuf>,
    /// The heatmap's page, a power of two.
    pub page_bytes: u64,
    /// What MemoryAnalysis's figures must stay within.
    pub limits: Vec<Limit>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            format: None,
            location: None,
            append: false,
            per_dispatch: false,
            top: None,
            variants: None,
            page_bytes: 1 << 20,
            limits: Vec::new(),
        }
    }
}

impl Options {
    pub fn format(&self) -> Format {
        self.format.or(self.location.as_deref().map(Format::of_path)).unwrap_or(Format::Text)
    }
}

/// Why a session could not be opened.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("{analyzer} cannot be written as {format}; choose text, csv, json or parquet{hint}")]
    NoSuchFormat { analyzer: String, format: Format, hint: &'static str },
    #[error("this command does not write {format}; choose from {choices}")]
    NotThisCommand { format: Format, choices: String },
    #[error("{0} is not for the console; name a file with -l")]
    BinaryOnConsole(Format),
    #[error("one stream cannot hold several {0} files; name a file with -l, or choose one analyzer")]
    SharedStream(Format),
    #[error("--append needs a line-based format, and {0} is not one; leave it out, or choose csv or text")]
    NotLineBased(String),
    #[error("two analyzers are called {0}; choose one of them")]
    SameName(String),
    #[error("{analyzer}'s table would have two columns called {column}; rename the analyzer's own")]
    SameColumn { analyzer: String, column: String },
    #[error("the page size must be a power of two, such as 4096 or 2M, and {0} is not")]
    PageSize(u64),
    #[error("cannot write {}: {cause}; choose another place for the output", printable(&path.to_string_lossy()))]
    Unwritable { path: PathBuf, cause: io::Error },
}

type OpenJob = Box<dyn FnOnce(&Place) -> Result<Box<dyn Job>, OpenError>>;

/// An analyzer that a session is to run.
pub struct Selected {
    pub(crate) name: String,
    pub(crate) draws: bool,
    pub(crate) open: OpenJob,
}

impl Selected {
    /// Any analyzer. Its table can be written as text, CSV, JSON lines and Parquet.
    pub fn custom(analyzer: impl Analyzer) -> Self {
        let name = analyzer.name().into();
        let open = |place: &Place| {
            let fields = Layout::plain(analyzer.columns()).fields;
            let is_repeat = |at: &usize| fields[..*at].iter().any(|earlier| earlier.name == fields[*at].name);
            match (0..fields.len()).find(is_repeat) {
                Some(at) => {
                    Err(OpenError::SameColumn { analyzer: analyzer.name().into(), column: fields[at].name.clone() })
                }
                None => job::with_plain_rows(analyzer, place),
            }
        };
        Self { name, draws: false, open: Box::new(open) }
    }
}

impl From<Builtin> for Selected {
    fn from(builtin: Builtin) -> Self {
        Self { name: builtin.name().into(), draws: builtin.draws(), open: Box::new(move |place| builtin.open(place)) }
    }
}

/// Where one analyzer's output goes, and as what.
pub(crate) struct Place<'a> {
    pub options: &'a Options,
    pub format: Format,
    pub path: Option<PathBuf>,
    /// Another analyzer writes to the same stream, so this one's output waits for the end of the run.
    pub waits: bool,
}

impl<'a> Place<'a> {
    /// A place for each analyzer, given by its name and whether it can draw.
    pub fn plan(options: &'a Options, analyzers: &[(&str, bool)]) -> Result<Vec<Self>, OpenError> {
        let format = options.format();
        let has_format = |draws: bool| draws || format != Format::Png;
        let sharing = analyzers.iter().filter(|&&(_, draws)| has_format(draws)).count();
        if let (0, Some(&(analyzer, _))) = (sharing, analyzers.first()) {
            let hint = " (Heatmap and BasicBlockAnalysis draw pictures)";
            return Err(OpenError::NoSuchFormat { analyzer: analyzer.into(), format, hint });
        }
        let is_stream = options.location.as_deref().is_none_or(destination::is_stream);
        match format.is_binary() {
            true if options.location.is_none() => return Err(OpenError::BinaryOnConsole(format)),
            true if is_stream && sharing > 1 => return Err(OpenError::SharedStream(format)),
            true if options.append => return Err(OpenError::NotLineBased(format.to_string())),
            _ => {}
        }
        if options.append && format.is_document() {
            return Err(OpenError::NotLineBased(format.to_string()));
        }
        if let Some(path) = options.location.as_ref().filter(|path| destination::is_folder(path)) {
            return Err(OpenError::Unwritable { path: path.clone(), cause: io::Error::other("it names a folder") });
        }

        let mut places: Vec<Self> = Vec::new();
        for (number, &(name, draws)) in analyzers.iter().enumerate() {
            if analyzers[..number].iter().any(|&(earlier, _)| earlier == name) {
                return Err(OpenError::SameName(name.into()));
            }
            // Beside analyzers that draw, the others report on the console.
            let (format, path) = match &options.location {
                _ if !has_format(draws) => (Format::Text, None),
                Some(path) if sharing > 1 && !is_stream && format != Format::Html => {
                    (format, Some(analyzer_path(path, name)))
                }
                path => (format, path.clone()),
            };
            places.push(Self { options, format, waits: places.iter().any(|earlier| earlier.path == path), path });
        }
        Ok(places)
    }

    pub fn open(&self, framing: Framing) -> Result<Destination, OpenError> {
        Destination::open(self.path.as_deref(), framing, self.options.append, self.waits).map_err(|cause| {
            OpenError::Unwritable { path: self.path.clone().unwrap_or_else(|| "stdout".into()), cause }
        })
    }
}

/// `out.csv` and `Heatmap` give `out.Heatmap.csv`.
pub(crate) fn derived_path(path: &Path, part: &str) -> PathBuf {
    let mut name = OsString::from(path.file_stem().unwrap_or_default());
    name.push(".");
    name.push(part.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_"));
    if let Some(ending) = path.extension() {
        name.push(".");
        name.push(ending);
    }
    path.with_file_name(name)
}
