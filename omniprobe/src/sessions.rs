//! Opens and ends the sessions that write a run's reports.

use anyhow::Context;
use omniprobe_analyzers::plugin::Plugin;
use omniprobe_report::{Ending, Options, Partitioned, PathPattern, Selected, Session};
use omniprobe_transport::Coverage;

use crate::config::{AnalyzerChoice, OutputConfig};
use crate::message::say;

/// One session, or one for each rank, host or process that the output's path tells apart.
pub type Sessions = Partitioned<Session, anyhow::Error>;

/// Loads users' analyzers, and checks that the outputs can be written. None may be one of the `reserved` files, each
/// of which comes with the name of its use.
pub fn open(config: &OutputConfig, reserved: Vec<(PathPattern, &'static str)>) -> anyhow::Result<Sessions> {
    let config = config.clone();
    Partitioned::open(config.location.clone(), move |process| {
        let [location, variants] = [&config.location, &config.variants].map(|it| Some(it.as_ref()?.expand(process)));
        let options = Options { location, variants, ..config.options.clone() };
        let analyzers = config.analyzers.iter().map(|it| select(it, &config)).collect::<anyhow::Result<_>>()?;
        let session =
            Session::open_as(config.format, &options, if config.instruments { analyzers } else { Vec::new() })?;
        reserved.iter().try_for_each(|(path, user)| session.reserve(&path.expand(process), user))?;
        Ok(session)
    })
}

fn select(analyzer: &AnalyzerChoice, config: &OutputConfig) -> anyhow::Result<Selected> {
    match analyzer {
        AnalyzerChoice::Builtin(row) if row.name == "Heatmap" => Ok(Selected::heatmap(config.row_lengths.clone())),
        AnalyzerChoice::Builtin(row) => Ok((*row).into()),
        AnalyzerChoice::Library(path) => {
            // SAFETY: the user asked for this library's code to be run.
            let plugin = unsafe { Plugin::load(path.as_ref()) };
            Ok(Selected::custom(plugin.with_context(|| format!("cannot use {path} as an analyzer"))?))
        }
    }
}

/// Ends every session, and tells the user what was written and what is missing.
pub fn finish(sessions: Sessions, coverage: &Coverage) -> Ending {
    let finish = |part: anyhow::Result<(Session, Coverage)>| match part {
        Ok((session, coverage)) => {
            let conclusion = session.conclude(&coverage);
            conclusion.messages.iter().for_each(say);
            conclusion.ending
        }
        Err(error) => {
            say(format_args!("{error:#}"));
            Ending::Failed
        }
    };
    sessions.into_parts(coverage).into_iter().map(finish).fold(Ending::Complete, Ending::and)
}
