//! Flags as environment variables, in both directions.
//!
//! Every flag has one: `OMNIPROBE_` and its name, or AMD's word for it. AMD's own spellings are read and set too.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use omniprobe_analyzers::registry::REGISTRY;
use omniprobe_transport::text;

use super::output::is_console;
use crate::message::say;
use crate::sources::Move;

/// Each variable's name and value.
pub type Variables = Vec<(String, OsString)>;

/// A flag, the word after `OMNIPROBE_`, and AMD's variable.
const AMD_NAMES: [(&str, &str, &str); 13] = [
    ("instrumented", "INSTRUMENTED", "LOGDUR_INSTRUMENTED"),
    ("analyzers", "HANDLERS", "LOGDUR_HANDLERS"),
    ("kernels", "FILTER", "LOGDUR_FILTER"),
    ("dispatches", "DISPATCHES", "LOGDUR_DISPATCHES"),
    ("log-format", "LOG_FORMAT", "LOGDUR_LOG_FORMAT"),
    ("log-location", "LOG_LOCATION", "LOGDUR_LOG_LOCATION"),
    ("cache-location", "KERNEL_CACHE", "LOGDUR_KERNEL_CACHE"),
    ("library-filter", "LIBRARY_FILTER", "LOGDUR_LIBRARY_FILTER"),
    ("filter-x", "FILTER_X", "DH_COMMS_GROUP_FILTER_X"),
    ("filter-y", "FILTER_Y", "DH_COMMS_GROUP_FILTER_Y"),
    ("filter-z", "FILTER_Z", "DH_COMMS_GROUP_FILTER_Z"),
    ("instrumentation-scope", "INSTRUMENTATION_SCOPE", "INSTRUMENTATION_SCOPE"),
    ("instrumentation-scope-file", "INSTRUMENTATION_SCOPE_FILE", "INSTRUMENTATION_SCOPE_FILE"),
];

const NO_VARIABLE: [&str; 8] =
    ["help", "version", "env-dump", "no-env-dump", "no-instrumented", "socket", "lifeline", "detach"];
const PATHS: [&str; 6] =
    ["library-filter", "instrumentation-scope-file", "cache-location", "log-location", "record", "variants"];
const YES: [&str; 5] = ["true", "1", "yes", "y", "on"];
const NO: [&str; 5] = ["false", "0", "no", "n", "off"];

/// Each flag with its variable and AMD's, if it has one.
fn flags(command: &Command) -> impl Iterator<Item = (&Arg, &str, String, Option<&'static str>)> {
    command.get_arguments().filter_map(|arg| {
        let long = arg.get_long().filter(|long| !NO_VARIABLE.contains(long))?;
        let amd = AMD_NAMES.iter().find(|(flag, ..)| *flag == long);
        let word = amd.map_or_else(|| long.to_uppercase().replace('-', "_"), |(_, word, _)| word.to_string());
        Some((arg, long, format!("OMNIPROBE_{word}"), amd.map(|&(.., variable)| variable)))
    })
}

/// Every variable that [`read`] looks at.
pub fn names(command: &Command) -> Vec<String> {
    flags(command).flat_map(|(_, _, ours, amd)| [Some(ours), amd.map(Into::into)]).flatten().collect()
}

fn is_given(matches: &ArgMatches, id: &str) -> bool {
    matches.value_source(id) == Some(ValueSource::CommandLine)
}

/// The flags that variables supply where the command line is silent, each with the variable's name.
pub fn read(command: &Command, matches: &ArgMatches) -> Vec<(String, OsString)> {
    let supply = |(arg, long, ours, amd): (&Arg, &str, String, Option<&str>)| {
        if is_given(matches, arg.get_id().as_str()) {
            return None;
        }
        let set = |name: &str| Some((name.to_owned(), std::env::var_os(name).filter(|value| !value.is_empty())?));
        let (name, value) = set(&ours).or_else(|| set(amd?))?;
        let value = OsStr::from_bytes(&text::unquoted(value.as_bytes())).to_owned();
        let is_among = |words: [&str; 5]| {
            words.iter().any(|word| value.as_bytes().trim_ascii().eq_ignore_ascii_case(word.as_bytes()))
        };
        let mut flag = OsString::from(format!("--{long}"));
        if arg.get_action().takes_values() {
            flag.extend(["=".as_ref(), &*value]);
        } else if !is_among(YES) {
            if !is_among(NO) {
                say(format_args!("{name}={} is neither true nor false, and is taken as false", value.display()));
            }
            return None;
        }
        Some((name, flag))
    };
    flags(command).filter_map(supply).collect()
}

/// The variables that say what `matches` says.
pub fn write(command: &Command, matches: &ArgMatches) -> Variables {
    let mut variables = Variables::new();
    for (arg, long, ours, amd) in flags(command) {
        let id = arg.get_id().as_str();
        let Some(values) = matches.get_raw(id).filter(|_| is_given(matches, id) || amd.is_some()) else { continue };
        let values: Vec<OsString> = values.map(|value| anchored(long, value)).collect();
        let value = values.join(",".as_ref());
        if long == "instrumented" && value != "true" {
            continue;
        }
        if long == "analyzers" {
            // AMD's two loggers share a library, so only our variable can tell them apart.
            let library = |name: &OsString| {
                let row = REGISTRY.iter().find(|row| name == row.name);
                row.and_then(|row| row.amd_library).map_or(name.clone(), Into::into)
            };
            variables.push((ours, value));
            variables
                .extend(amd.map(|amd| (amd.into(), values.iter().map(library).collect::<Vec<_>>().join(",".as_ref()))));
        } else {
            variables.push((amd.map_or(ours, Into::into), value));
        }
    }
    variables
}

/// A flag's value with its path made absolute, since the program may change its folder before the variable is read.
fn anchored(flag: &str, value: &OsStr) -> OsString {
    let path = Path::new(value);
    let is_path = match flag {
        "source-map" => {
            return value.to_string_lossy().parse::<Move>().map_or(value.into(), |it| it.to_string().into());
        }
        "analyzers" => value.as_bytes().contains(&b'/') || path.extension().is_some() && path.is_file(),
        _ => PATHS.contains(&flag) && !is_console(path),
    };
    std::path::absolute(path).ok().filter(|_| is_path).map_or(value.into(), Into::into)
}
