//! Builds a SARIF file from remarks on sites.

use std::collections::HashMap;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use omniprobe_analyzers::section::Rule;
use omniprobe_transport::text::{printable, to_bytes};
use omniprobe_transport::{Location, Sources};
use serde::Serialize;
use serde_json::{Value, json};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ROOT: &str = "SRCROOT";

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
            fingerprints: HashMap::new(),
        }
    }

    pub fn add(&mut self, remark: Remark) {
        let rule_index = self.rules.iter().position(|rule| rule.id == remark.rule.id);
        let chain: Vec<_> = [remark.location].into_iter().chain(remark.inlined_at).collect();
        // A site in a library's header is shown where the user's own code calls it.
        let shown = chain.iter().position(|place| self.relative(place).is_some()).unwrap_or(0);
        let mut location = self.location(chain[shown], remark.sources);
        location["logicalLocations"] = json!([{ "fullyQualifiedName": remark.kernel, "kind": "function" }]);
        let related = chain.iter().enumerate().filter(|&(index, _)| index != shown).map(|(index, place)| {
            let mut related = self.location(place, remark.sources);
            related["id"] = index.into();
            related["message"] = message(if index == 0 { "the access" } else { "inlined here" });
            related
        });
        let figures: Value = remark.figures.iter().copied().collect();
        let mut result = json!({
            "ruleId": remark.rule.id, "ruleIndex": rule_index, "level": remark.level, "message": message(&remark.text),
            "locations": [location], "relatedLocations": related.collect::<Vec<_>>(),
            "properties": figures,
        });
        // It has no line in it, so that a tool knows the result again when lines have moved.
        let fingerprint = format!("{}|{}|{}", remark.kernel, remark.rule.id, remark.location.column);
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

    pub fn finish(self) -> String {
        let describe = |rule: &&Rule| {
            json!({
                "id": rule.id, "name": pascal_case(rule.id), "shortDescription": message(rule.meaning),
                "fullDescription": message(rule.meaning), "help": message(rule.cure),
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
        (place.line > 0).then_some(inside)
    }

    fn location(&self, place: &Location, sources: Option<&Sources>) -> Value {
        if place.line == 0 || place.file.is_empty() {
            return json!({});
        }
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
