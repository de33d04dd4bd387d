//! Which analyzers run, and where their results go.

use anyhow::{bail, ensure};
use omniprobe_analyzers::heatmap::RowLength;
use omniprobe_analyzers::registry::Registration;
use omniprobe_report::{Options, OutputFormat, PathPattern, default_analyzers};
use omniprobe_transport::Probes;

use crate::cli::output::{OutputArgs, analyzer_names, is_console};
use crate::sources::SourceMap;

#[derive(Clone)]
pub struct OutputConfig {
    pub format: OutputFormat,
    pub analyzers: Vec<AnalyzerChoice>,
    /// Otherwise the output is the duration log, and the analyzers are only checked.
    pub instruments: bool,
    /// Without one, reports go to stdout.
    pub location: Option<PathPattern>,
    pub variants: Option<PathPattern>,
    pub source_map: SourceMap,
    pub row_lengths: Vec<RowLength>,
    /// The other options. Each process's paths are filled in from the patterns.
    pub options: Options,
}

#[derive(Clone)]
pub enum AnalyzerChoice {
    Builtin(&'static Registration),
    /// The path of a user's library.
    Library(String),
}

impl OutputConfig {
    pub fn new(mut args: OutputArgs, instruments: bool) -> anyhow::Result<Self> {
        let path = args.log_location.as_deref().filter(|path| !is_console(path));
        let format = args.log_format.or(path.map(OutputFormat::of_path)).unwrap_or(OutputFormat::TEXT);
        ensure!(instruments || !format.is_document(), "{format} shows what analyzers find, so it needs -i; add that");

        let mut analyzers = choose(&args.analyzers)?;
        if analyzers.is_empty() {
            analyzers.extend(default_analyzers(format, &args.fail_on).into_iter().map(AnalyzerChoice::Builtin));
        }
        if let Some(estimator) = lone_estimator(&analyzers) {
            args.fail_on = args.fail_on.into_iter().map(|limit| limit.for_run_of(estimator)).collect();
        }
        for judged in args.fail_on.iter().map(|limit| limit.analyzer()) {
            ensure!(has_builtin(&analyzers, judged), "--fail-on judges the figures of {judged}; add that to -a");
        }

        let location = path.map(|path| match (args.append, format.makes_datasets()) {
            // Appending takes a lock, so ranks can share the file.
            (true, _) => PathPattern::literal(path),
            (false, true) => PathPattern::for_parquet(path),
            (false, false) => PathPattern::for_this_rank(path),
        });
        let variants = args.variants.as_deref().map(PathPattern::for_this_rank);
        let variants = variants.map(|variants| location.iter().fold(variants, PathPattern::split_like));
        let options = Options {
            append: args.append,
            per_dispatch: args.per_dispatch,
            top: args.top,
            page_bytes: args.page_size,
            limits: args.fail_on,
            ..Options::default()
        };
        let (source_map, row_lengths) = (SourceMap(args.source_map), args.row_bytes);
        Ok(Self { format, analyzers, instruments, location, variants, source_map, row_lengths, options })
    }

    /// Whether its only analyzer is one that estimates time.
    pub fn only_estimates(&self) -> bool {
        self.instruments && lone_estimator(&self.analyzers).is_some()
    }

    /// The probes that the analyzers need. `None` if one is a library, which says so only once it is loaded.
    pub(super) fn probes(&self) -> Option<Probes> {
        self.analyzers.iter().try_fold(Probes::NONE, |probes, analyzer| match analyzer {
            AnalyzerChoice::Builtin(row) => Some(probes | row.needs().probes),
            AnalyzerChoice::Library(_) => None,
        })
    }
}

/// A built-in analyzer that is named twice runs once.
fn choose(names: &[String]) -> anyhow::Result<Vec<AnalyzerChoice>> {
    let mut chosen = Vec::new();
    for name in names.iter().map(|name| name.trim()).filter(|name| !name.is_empty()) {
        match Registration::find(name) {
            Some(row) if has_builtin(&chosen, row.name) => {}
            Some(row) => chosen.push(AnalyzerChoice::Builtin(row)),
            None if name.contains('/') || name.ends_with(".so") => chosen.push(AnalyzerChoice::Library(name.into())),
            None => bail!(
                "there is no analyzer called {name:?}; choose from {}, or give the path of a library",
                analyzer_names()
            ),
        }
    }
    Ok(chosen)
}

fn lone_estimator(analyzers: &[AnalyzerChoice]) -> Option<&'static str> {
    match analyzers {
        [AnalyzerChoice::Builtin(row)] => row.sample().hold.map(|_| row.name),
        _ => None,
    }
}

fn has_builtin(analyzers: &[AnalyzerChoice], name: &str) -> bool {
    analyzers.iter().any(|analyzer| matches!(analyzer, AnalyzerChoice::Builtin(row) if row.name == name))
}
