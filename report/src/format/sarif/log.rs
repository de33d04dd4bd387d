//! Builds a SARIF file from remarks on sites.

use std::collections::HashMap;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use omniprobe_analyzers::section::Rule;
use omniprobe_analyzers::words::{place, short_name};
use omniprobe_transport::text::{printable, to_bytes};
use omniprobe_transport::{Location, Sources};
use serde::Serialize;
use serde_json::{Value, json};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ROOT: &str = "SRCROOT";
/// GitHub refuses a whole file that has a result outside any file, so a site without a source line is put in this one.
const NO_SOURCE: &str = "no-source-line";
// GitHub's limits. It refuses a run with more results, and shows no more locations of one.
pub(super) const MAX_RESULTS: usize = 25_000;
const MAX_RELATED: usize = 99;
/// A file may have 10 MB once it is compressed, which kernels' names of several kilobytes could pass.
const MAX_NAME_CHARS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Level {
    Error,
    Warning,
    Note,
}

/// What there is to say of one site.
pub(crate) struct Remark<'a> {
    pub rule: &'static Rule,
    pub level: Level,
    pub text: String,
    pub kernel: &'a str,
    pub location: &'a Location,
    pub inlined_at: &'a [Location],
    pub sources: Option<&'a Sources>,
    /// The host's line that launched the kernel, where a site without a line of its own is shown.
    pub caller: Option<&'a Location>,
    pub figures: &'a [(&'static str, u64)],
    /// SARIF's word for how it compares with an earlier run.
    pub baseline: Option<&'static str>,
}

pub(crate) struct Log {
    rules: Vec<&'static Rule>,
    /// Files under this folder get relative names, by which a review tool finds them in its own checkout.
    root: PathBuf,
    results: Vec<Value>,
    notifications: Vec<Value>,
    failed: bool,
    omitted: usize,
    /// How many results each fingerprint's start has been given to.
    fingerprints: HashMap<String, u32>,
}

impl Log {
    /// The root is the repository that the working folder is in, or else that folder.
    pub fn new(rules: Vec<&'static Rule>) -> Self {
        let here = std::env::current_dir().unwrap_or_else(|_| "/".into());
        let root = here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here).into();
        Self {
            rules,
            root,
            results: Vec::new(),
            notifications: Vec::new(),
            failed: false,
            omitted: 0,
            fingerprints: HashMap::new(),
        }
    }

    /// Adds a result, unless the file is full. So the most important ones must come first.
    pub fn add<'a>(&mut self, remark: impl FnOnce() -> Remark<'a>) {
        if self.results.len() == MAX_RESULTS {
            self.omitted += 1;
            return;
        }
        let remark = remark();
        let rule_index = self.rules.iter().position(|rule| rule.id == remark.rule.id);
        let calls = remark.inlined_at.iter().map(|call| (call, "inlined here"));
        let mut chain: Vec<_> = [(remark.location, "the access")].into_iter().chain(calls).collect();
        chain.retain(|(place, _)| has_line(place));
        if chain.iter().all(|(place, _)| self.relative(place).is_none()) {
            chain.extend(remark.caller.filter(|caller| has_line(caller)).map(|caller| (caller, "launched here")));
        }
        // A site in a library's header is shown where the user's own code calls it.
        let shown = chain.iter().position(|(place, _)| self.relative(place).is_some()).unwrap_or(0);
        let nowhere = Location { file: NO_SOURCE.into(), line: 1, ..Location::default() };
        let mut location = self.location(chain.get(shown).map_or(&nowhere, |(place, _)| place), remark.sources);
        let kernel = if remark.kernel.chars().count() > MAX_NAME_CHARS {
            short_name(remark.kernel)
        } else {
            remark.kernel.into()
        };
        location["logicalLocations"] = json!([{ "fullyQualifiedName": kernel, "kind": "function" }]);
        let others = chain.iter().enumerate().filter(|&(index, _)| index != shown).take(MAX_RELATED);
        let related = others.map(|(index, &(place, role))| {
            let mut related = self.location(place, remark.sources);
            related["id"] = index.into();
            related["message"] = message(role);
            related
        });
        let text = match has_line(remark.location) {
            true => remark.text,
            false if remark.location.file.is_empty() => format!("{} The access has no source line.", remark.text),
            false => format!("{} The access has no source line; it is at {}.", remark.text, place(remark.location)),
        };
        let figures: Value = remark.figures.iter().copied().collect();
        let mut result = json!({
            "ruleId": remark.rule.id, "ruleIndex": rule_index, "level": remark.level, "message": message(&text),
            "locations": [location], "relatedLocations": related.collect::<Vec<_>>(),
            "properties": figures,
        });
        // It has no line in it, so that a tool knows the result again when lines have moved.
        let fingerprint = format!("{}|{}|{}", kernel, remark.rule.id, remark.location.column);
        let earlier = self.fingerprints.entry(fingerprint.clone()).or_default();
        result["partialFingerprints"] = json!({ "omniprobeSite/v1": format!("{fingerprint}|{earlier}") });
        *earlier += 1;
        if let Some(state) = remark.baseline {
            result["baselineState"] = state.into();
        }
        self.results.push(result);
    }

    /// Says something of the run as a whole. An error marks the results as not to be relied on.
    pub fn notify(&mut self, level: Level, text: &str) {
        self.failed |= level == Level::Error;
        self.notifications.push(json!({ "level": level, "message": message(text) }));
    }

    pub fn finish(mut self) -> String {
        if self.omitted > 0 {
            let text =
                format!("{} lesser results are left out, since GitHub takes no more than {MAX_RESULTS}", self.omitted);
            self.notify(Level::Warning, &text);
        }
        let describe = |rule: &&Rule| {
            json!({
                "id": rule.id, "name": pascal_case(rule.id), "shortDescription": message(rule.meaning),
                "fullDescription": message(rule.meaning), "help": message(if rule.cure.is_empty() { rule.meaning } else { rule.cure }),
                "properties": { "tags": ["performance", "gpu"] },
            })
        };
        let rules: Value = self.rules.iter().map(describe).collect();
        let root = format!("file://{}/", uri(self.root.as_os_str().as_bytes()).trim_end_matches('/'));
        let run = json!({
            "tool": { "driver": { "name": "omniprobe", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "invocations": [{ "executionSuccessful": !self.failed, "toolExecutionNotifications": self.notifications }],
            "originalUriBaseIds": { ROOT: { "uri": root } },
            "columnKind": "unicodeCodePoints",
            "results": self.results,
        });
        format!("{:#}\n", json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] }))
    }

    fn relative(&self, place: &Location) -> Option<PathBuf> {
        let path = normal_path(&place.file);
        let inside = if path.is_absolute() { path.strip_prefix(&self.root).ok()?.into() } else { path };
        Some(inside).filter(|inside: &PathBuf| inside.file_name().is_some())
    }

    fn location(&self, place: &Location, sources: Option<&Sources>) -> Value {
        let artifact = match self.relative(place) {
            Some(path) => json!({ "uri": uri(path.as_os_str().as_bytes()), "uriBaseId": ROOT }),
            None => json!({ "uri": format!("file://{}", uri(normal_path(&place.file).as_os_str().as_bytes())) }),
        };
        let mut location = json!({ "artifactLocation": artifact, "region": { "startLine": place.line } });
        let line = sources.and_then(|sources| sources.line(&place.file, place.line));
        if let Some(bytes) = (place.column as usize).checked_sub(1) {
            let before = line.map_or(bytes, |line| line[..line.floor_char_boundary(bytes)].chars().count());
            location["region"]["startColumn"] = (before + 1).into();
        }
        if let Some(line) = line {
            location["contextRegion"] = json!({ "startLine": place.line, "snippet": { "text": line } });
        }
        json!({ "physicalLocation": location })
    }
}

fn has_line(place: &Location) -> bool {
    place.line > 0 && !place.file.is_empty()
}

/// A rule's name in SARIF is its id in this form: `BankConflicts` for `bank-conflicts`.
fn pascal_case(id: &str) -> String {
    let capitalised = |word: &str| {
        let mut letters = word.chars();
        letters.next().map(|initial| initial.to_ascii_uppercase()).into_iter().chain(letters).collect::<String>()
    };
    id.split('-').map(capitalised).collect()
}

/// Without `.` and `..`, which SARIF forbids.
fn normal_path(file: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for part in Path::new(std::ffi::OsStr::from_bytes(&to_bytes(file))).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(path.pop()),
            part => path.push(part),
        }
    }
    path
}

fn uri(path: &[u8]) -> String {
    path.iter().fold(String::new(), |mut uri, &byte| {
        match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            true => uri.push(byte.into()),
            false => drop(write!(uri, "%{byte:02X}")),
        }
        uri
    })
}

/// In a message, `{0}` is a placeholder and `[text](target)` is a link.
fn message(text: &str) -> Value {
    let mut text = printable(text).replace('{', "{{").replace('}', "}}");
    if text.contains("](") {
        text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    }
    json!({ "text": text })
}
