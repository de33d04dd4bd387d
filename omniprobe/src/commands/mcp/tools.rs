//! Each tool is a command, and each of its parameters is a flag. Both are read from the grammar, so they never differ.

use anyhow::{Context, bail, ensure};
use clap::{Arg, ArgAction, Command};
use serde_json::{Map, Value, json};

pub const COMMANDS: [&str; 4] = ["advise", "capture", "replay", "tune"];
/// The parameter that is no flag.
pub const DIRECTORY: &str = "directory";

/// The flags and the other words that a caller may set, by their names as parameters.
fn parameters(command: &Command) -> impl Iterator<Item = (String, &Arg)> {
    // The server chooses where the answer goes.
    let withheld: &[_] = if command.get_name() == "advise" { &["log-format", "log-location"] } else { &["json"] };
    let is_offered = move |arg: &&Arg| {
        !arg.is_hide_set() && !arg.get_long().is_some_and(|it| it == "help" || withheld.contains(&it))
    };
    let name = |arg: &Arg| arg.get_long().unwrap_or(arg.get_id().as_str()).replace('-', "_");
    command.get_arguments().filter(is_offered).map(move |arg| (name(arg), arg))
}

fn is_list(arg: &Arg) -> bool {
    matches!(arg.get_action(), ArgAction::Append)
}

pub fn description(command: &Command) -> String {
    let parts = [command.get_about(), command.get_after_help()];
    Vec::from_iter(parts.into_iter().flatten().map(ToString::to_string)).join(".\n\n")
}

/// A JSON schema of the command's parameters.
pub fn schema(command: &Command) -> Map<String, Value> {
    let mut properties = Map::new();
    for (name, arg) in parameters(command) {
        let choices = Vec::from_iter(arg.get_possible_values().iter().map(|value| value.get_name().to_owned()));
        let word =
            if choices.is_empty() { json!({"type": "string"}) } else { json!({"type": "string", "enum": choices}) };
        let mut property = match arg.get_action().takes_values() {
            false => json!({"type": "boolean"}),
            true if is_list(arg) => json!({"type": "array", "items": word}),
            true => word,
        };
        property["description"] = json!(arg.get_help().map(ToString::to_string).unwrap_or_default());
        properties.insert(name, property);
    }
    properties.insert(DIRECTORY.into(), json!({"type": "string", "description": "The folder to work in"}));
    let required = Vec::from_iter(parameters(command).filter(|(_, arg)| arg.is_required_set()).map(|(name, _)| name));
    let entries = [("type", json!("object")), ("properties", properties.into()), ("required", json!(required))];
    entries.into_iter().map(|(key, value)| (key.into(), value)).collect()
}

/// The flags, and the words that follow them, that say what a caller's `arguments` say.
pub fn words(command: &Command, arguments: &Map<String, Value>) -> anyhow::Result<[Vec<String>; 2]> {
    let (mut flags, mut others) = (Vec::new(), Vec::new());
    for (name, value) in arguments.iter().filter(|(name, value)| *name != DIRECTORY && !value.is_null()) {
        let (_, arg) = parameters(command)
            .find(|(known, _)| known == name)
            .with_context(|| format!("there is no parameter {name}"))?;
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        ensure!(is_list(arg) || values.len() == 1, "{name} takes one value");
        for value in values {
            let word = match (value, arg.get_action().takes_values()) {
                (Value::Bool(is_set), false) => {
                    flags.extend(arg.get_long().filter(|_| *is_set).map(|long| format!("--{long}")));
                    continue;
                }
                (Value::String(text), true) => text.clone(),
                (Value::Number(number), true) => number.to_string(),
                (_, takes_values) => bail!("{name} takes {}", if takes_values { "text" } else { "true or false" }),
            };
            match arg.get_long() {
                Some(long) => flags.push(format!("--{long}={word}")),
                None => others.push(word),
            }
        }
    }
    Ok([flags, others])
}
