//! Checks that the outputs can be written as they are asked for, and gives each analyzer its own.

use std::io;
use std::path::Path;
use std::sync::LazyLock;

use omniprobe_analyzers::instance::{Instance, Settings};
use omniprobe_analyzers::registry::{REGISTRY, Registration};

use super::job::Job;
use super::options::{Options, Selected};
use crate::destination::{Claims, analyzer_path, is_folder, is_stream};
use crate::error::SetupError;
use crate::format::table::Layout;
use crate::format::{OutputFormat, Place, Shape};

/// Such as ` (Heatmap, BasicBlockAnalysis and CostAnalysis draw pictures)`.
static WHO_DRAWS: LazyLock<String> = LazyLock::new(|| {
    let names: Vec<_> = REGISTRY.iter().filter(|row| row.sample().draws()).map(|row| row.name).collect();
    let (last, others) = names.split_last().unwrap_or((&"", &[]));
    format!(" ({} and {last} draw pictures)", others.join(", "))
});

/// An analyzer that has been made for a format.
struct Prepared {
    /// The name that the user chose it by, which its file gets.
    name: String,
    builtin: Option<&'static Registration>,
    instance: Instance,
}

/// The place of a run's only output.
pub(super) fn place(options: &Options) -> Place {
    let Options { append, per_dispatch, top, .. } = *options;
    Place { path: options.location.clone(), waits: false, append, per_dispatch, top }
}

/// A job for each analyzer, with its output open.
pub(super) fn jobs(
    format: OutputFormat,
    options: &Options,
    analyzers: Vec<Selected>,
    claims: &mut Claims,
) -> Result<Vec<Job>, SetupError> {
    let analyzers: Vec<_> = analyzers.into_iter().map(|analyzer| prepare(analyzer, format, options)).collect();
    let shown = analyzers.iter().filter(|analyzer| format.can_show(&analyzer.instance)).count();
    if let Some(unshown) = analyzers.iter().find(|analyzer| !format.can_show(&analyzer.instance))
        && (shown == 0 || format.shape() != Shape::FileOrConsole)
    {
        let choices = OutputFormat::all().iter().copied().filter(|other| other.can_show(&unshown.instance));
        return Err(no_such_format(&unshown.name, format, choices));
    }
    check_location(format, options, shown)?;
    check_names(&analyzers)?;

    let one_file = shown == 1 || format.shape() == Shape::OneFile || options.location.as_deref().is_none_or(is_stream);
    let (mut jobs, mut paths) = (Vec::new(), Vec::new());
    for Prepared { name, builtin, mut instance } in analyzers {
        let (mut format, mut place) = (format, place(options));
        if !format.can_show(&instance) {
            (format, place.path) = (OutputFormat::TEXT, None);
            instance = builtin.map_or(instance, |row| (row.make)(&settings(format, options)));
        } else if !one_file {
            place.path = place.path.map(|path| analyzer_path(&path, &name));
        }
        // Two names can give one file's name, and that is no stream to share.
        place.waits = (one_file || place.path.is_none()) && paths.contains(&place.path);
        if !place.waits {
            claim(claims, place.path.as_deref(), &format!("{name}'s report"))?;
        }
        let output = format.open(&place, &instance, builtin)?;
        paths.push(place.path);
        // The page shows analyzers in the order of the registry, and users' own last.
        let rank = REGISTRY.iter().take_while(|row| builtin.is_none_or(|own| own.name != row.name)).count();
        jobs.push(Job::new(instance, output, rank));
    }
    Ok(jobs)
}

/// Fails if another output has the file at `path`, or else stdout.
pub(super) fn claim(claims: &mut Claims, path: Option<&Path>, user: &str) -> Result<(), SetupError> {
    let path_or_stdout = path.unwrap_or("stdout".as_ref());
    claims.add_report(path, user).map_err(|cause| SetupError::Unwritable { path: path_or_stdout.into(), cause })
}

fn settings(format: OutputFormat, options: &Options) -> Settings {
    let mut settings = Settings::default();
    settings.page_bytes = options.page_bytes;
    format.configure(&mut settings, &place(options));
    settings
}

fn prepare(Selected { name, builtin, make }: Selected, format: OutputFormat, options: &Options) -> Prepared {
    let settings = settings(format, options);
    let instance = make(&settings);
    if !format.can_show(&instance)
        && let Some(logger) = builtin.and_then(|row| Registration::find(row.logger?))
        && format.can_show(&logger.sample())
    {
        return Prepared { name, builtin: Some(logger), instance: (logger.make)(&settings) };
    }
    Prepared { name, builtin, instance }
}

pub(super) fn no_such_format(
    analyzer: &str,
    format: OutputFormat,
    choices: impl Iterator<Item = OutputFormat>,
) -> SetupError {
    let hint = if format.shape() == Shape::FileOrConsole { WHO_DRAWS.as_str() } else { "" };
    let choices = OutputFormat::list(choices);
    SetupError::NoSuchFormat { analyzer: analyzer.into(), format: format.name(), choices, hint }
}

/// `outputs` is the number of outputs in this format.
pub(super) fn check_location(format: OutputFormat, options: &Options, outputs: usize) -> Result<(), SetupError> {
    match &options.location {
        None if format.is_binary() => Err(SetupError::BinaryOnConsole(format.name())),
        Some(path) if format.is_binary() && outputs > 1 && is_stream(path) => {
            Err(SetupError::SharedStream(format.name()))
        }
        _ if options.append && (format.is_binary() || format.is_document()) => {
            Err(SetupError::NotLineBased(format.to_string()))
        }
        Some(path) if is_folder(path) => {
            Err(SetupError::Unwritable { path: path.clone(), cause: io::Error::other("it names a folder") })
        }
        _ => Ok(()),
    }
}

fn check_names(analyzers: &[Prepared]) -> Result<(), SetupError> {
    if let Some(name) = repeated(analyzers.iter().map(|analyzer| analyzer.name.clone())) {
        return Err(SetupError::SameName(name));
    }
    for analyzer in analyzers {
        let fields = Layout::plain(&analyzer.instance).fields;
        if let Some(column) = repeated(fields.into_iter().map(|field| field.name)) {
            return Err(SetupError::SameColumn { analyzer: analyzer.name.clone(), column });
        }
    }
    Ok(())
}

/// The first name that comes twice.
fn repeated(mut names: impl Iterator<Item = String>) -> Option<String> {
    let mut seen = std::collections::HashSet::new();
    names.find(|name| !seen.insert(name.clone()))
}
