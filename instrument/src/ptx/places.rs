//! Follows `.loc` directives, to know the place in the source of each instruction.

use std::path::Path;

use omniprobe_transport::{Location, Site, SiteKind};
use rustc_hash::FxHashMap;

use super::token::Token;
use super::unit::Unit;

const MAX_INLINE_DEPTH: usize = 64;

pub struct Places<'a> {
    unit: &'a Unit,
    function: &'a str,
    /// The latest inline chain at each file, line and column.
    chains: FxHashMap<[i64; 3], Vec<Location>>,
    /// From the innermost out.
    pub now: Vec<Location>,
}

impl<'a> Places<'a> {
    pub fn new(unit: &'a Unit, function: &'a str) -> Self {
        Self { unit, function, chains: FxHashMap::default(), now: Vec::new() }
    }

    /// `.loc file line column {, function_name label, inlined_at file line column}`
    pub fn read(&mut self, tokens: &[Token], comment: &str) {
        let after = |word: &str| tokens.iter().position(|token| token.text == word).map(|at| &tokens[at + 1..]);
        let triple =
            |tokens: &[Token]| Some([tokens.first()?.integer()?, tokens.get(1)?.integer()?, tokens.get(2)?.integer()?]);
        // Line 0 marks code that the compiler moved; the place before it is the best guess.
        let Some(here) = triple(tokens).filter(|[_, line, _]| *line != 0) else { return };
        let inlined = after("function_name").and_then(|rest| self.unit.strings.get(rest.first()?.text));
        self.now = vec![self.location(here, inlined.map_or(self.function, String::as_str))];
        if let Some(caller) = after("inlined_at").and_then(triple) {
            let chain = self.chains.get(&caller).cloned().unwrap_or_else(|| vec![self.location(caller, self.function)]);
            self.now.extend(chain.into_iter().take(MAX_INLINE_DEPTH));
        } else {
            let callers: Vec<_> = comment.split("@[").skip(1).map_while(|call| self.commented(call)).collect();
            self.now.extend(callers.into_iter().take(MAX_INLINE_DEPTH));
        }
        self.chains.insert(here, self.now.clone());
    }

    /// Some versions of Triton name the calls only in LLVM's comment: `a.py:1:2 @[ b.py:3:4 @[ c.py:5 ] ]`.
    fn commented(&self, call: &str) -> Option<Location> {
        let (rest, last) = call.trim_start().trim_end_matches([' ', ']']).rsplit_once(':')?;
        let (name, line, column) = match rest.rsplit_once(':').and_then(|(name, it)| Some((name, it.parse().ok()?))) {
            Some((name, line)) => (name, line, last.parse().ok()?),
            None => (rest, last.parse().ok()?, 0),
        };
        // The comment has no folder, so it is of use only if one file has that name.
        let mut files = self.unit.files.values().filter(|file| Path::new(file).ends_with(name));
        let file = files.next().filter(|first| files.all(|other| other == *first)).map_or(name, String::as_str);
        Some(Location { file: file.into(), line, column, function: self.function.into() })
    }

    fn location(&self, [file, line, column]: [i64; 3], function: &str) -> Location {
        let file = self.unit.files.get(&file).cloned().unwrap_or_default();
        Location { file, line: line as u32, column: column as u32, function: function.into() }
    }

    pub fn site(&self, kind: SiteKind) -> Site {
        let unknown = || Location { function: self.function.into(), ..Location::default() };
        let inlined_at = self.now.iter().skip(1).cloned().collect();
        Site { location: self.now.first().cloned().unwrap_or_else(unknown), inlined_at, kind }
    }
}
