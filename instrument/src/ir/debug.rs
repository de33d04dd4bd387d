//! Places in the source, from debug metadata.

use std::cell::RefCell;

use omniprobe_transport::Location;
use rustc_hash::FxHashMap;

use super::Instruction;
use super::syntax::{Items, inside, list, name};

/// Bounds inline chains and nested scopes, which damaged metadata could make circular.
const MAX_DEPTH: usize = 256;

#[derive(Default)]
pub struct DebugInfo<'a> {
    pub(super) nodes: FxHashMap<&'a str, &'a str>,
    /// The file and function of each scope.
    scopes: RefCell<FxHashMap<&'a str, Location>>,
}

/// The fields of a specialised node.
struct Node<'a> {
    kind: &'a str,
    fields: Vec<&'a str>,
}

impl<'a> Node<'a> {
    fn field(&self, key: &str) -> Option<&'a str> {
        self.fields.iter().find_map(|field| field.strip_prefix(key)?.trim_start().strip_prefix(':')).map(str::trim)
    }

    fn number(&self, key: &str) -> u32 {
        self.field(key).and_then(|digits| digits.parse().ok()).unwrap_or(0)
    }
}

impl<'a> DebugInfo<'a> {
    /// An instruction's place, then the calls through which it was inlined. Those with no line are left out.
    pub fn frames(&self, instruction: &Instruction<'a>) -> Vec<Location> {
        let first = instruction.attachment("!dbg").and_then(|id| self.node(id));
        let chain = std::iter::successors(first, |node| self.node(node.field("inlinedAt")?)).take(MAX_DEPTH);
        let frames = chain.map(|node| Location {
            line: node.number("line"),
            column: node.number("column"),
            ..node.field("scope").map(|scope| self.scope(scope)).unwrap_or_default()
        });
        frames.filter(|frame| frame.line > 0).collect()
    }

    fn node(&self, id: &str) -> Option<Node<'a>> {
        let mut items = Items(self.nodes.get(id)?);
        Some(Node { kind: items.find(|item| item.starts_with('!'))?, fields: list(inside(items.next()?)) })
    }

    fn scope(&self, id: &'a str) -> Location {
        let read = || {
            let scopes =
                || std::iter::successors(self.node(id), |node| self.node(node.field("scope")?)).take(MAX_DEPTH);
            let file = scopes().find_map(|node| self.path(node.field("file")?));
            let function = scopes().find(|node| node.kind == "!DISubprogram").and_then(|node| node.field("name"));
            Location {
                file: file.unwrap_or_default(),
                function: function.map(name).unwrap_or_default(),
                ..Location::default()
            }
        };
        self.scopes.borrow_mut().entry(id).or_insert_with(read).clone()
    }

    fn path(&self, id: &str) -> Option<String> {
        let node = self.node(id)?;
        let (file, directory) = (name(node.field("filename")?), node.field("directory").map(name).unwrap_or_default());
        Some(if file.starts_with('/') || directory.is_empty() {
            file
        } else {
            format!("{}/{file}", directory.trim_end_matches('/'))
        })
    }
}
