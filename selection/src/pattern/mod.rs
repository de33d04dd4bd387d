//! ECMAScript patterns whose search takes a bounded time.
//!
//! `regress` says what a pattern is, but nothing can stop its search. So the pattern is translated for `fancy-regex`,
//! which takes linear time unless there are look-arounds, word boundaries or back-references, and then counts its steps.

mod translate;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fancy_regex::{Regex, RegexBuilder};
use rustix::time::{ClockId, clock_gettime};

/// One step can read the whole text, so the number of steps alone does not bound the time. A search therefore starts
/// with few, and is repeated with more for as long as it has been quick.
const STEP_LIMITS: [usize; 3] = [20_000, 200_000, 2_000_000];
const QUICK: Duration = Duration::from_millis(30);

/// A pattern that is searched for anywhere in a text.
pub struct Pattern {
    source: String,
    translated: String,
    is_negative: bool,
    first_search: Regex,
    longer_searches: [OnceLock<Option<Regex>>; STEP_LIMITS.len() - 1],
    /// A program can have thousands of kernels, so longer searches are not tried again once they have failed.
    has_given_up: AtomicBool,
}

/// Why a text is not a pattern.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PatternError {
    /// It breaks ECMAScript's rules.
    #[error(
        "is not a regular expression: {cause}, at character {column}; \
         put \\ before any of ()[]{{}}*+? that is part of the name"
    )]
    Syntax {
        /// The rule that it breaks.
        cause: String,
        /// Where it first goes wrong for good, from 1.
        column: usize,
    },
    /// It is sound, but no search with a bound can be made of it.
    #[error("is too complex to be searched for in a bounded time ({0}); write a simpler pattern")]
    TooComplex(String),
}

/// A search was stopped before it had an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Undecided;

impl Pattern {
    /// Checks and compiles `source`.
    pub fn new(source: &str) -> Result<Self, PatternError> {
        regress::Regex::new(source).map_err(|error| syntax_error(source, &error))?;
        let translate::Translation { text, is_negative } = translate::translate(source);
        Ok(Self {
            source: source.into(),
            first_search: compile(&text, STEP_LIMITS[0])?,
            translated: text,
            is_negative,
            longer_searches: Default::default(),
            has_given_up: AtomicBool::new(false),
        })
    }

    /// The pattern as it was written.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Whether it has a negative look-around, and so may match a part of a text in which it rejects the whole.
    pub fn is_negative(&self) -> bool {
        self.is_negative
    }

    /// Whether the pattern matches somewhere in `text`.
    pub fn is_in(&self, text: &str) -> Result<bool, Undecided> {
        let began = cpu_time();
        if let Ok(found) = self.first_search.is_match(text) {
            return Ok(found);
        }
        for (search, &steps) in self.longer_searches.iter().zip(&STEP_LIMITS[1..]) {
            if self.has_given_up.load(Ordering::Relaxed) || cpu_time().saturating_sub(began) > QUICK {
                break;
            }
            let search = search.get_or_init(|| compile(&self.translated, steps).ok());
            if let Some(Ok(found)) = search.as_ref().map(|search| search.is_match(text)) {
                return Ok(found);
            }
        }
        self.has_given_up.store(true, Ordering::Relaxed);
        Err(Undecided)
    }
}

fn compile(translated: &str, steps: usize) -> Result<Regex, PatternError> {
    let regex = RegexBuilder::new(translated).backtrack_limit(steps).build();
    regex.map_err(|error| PatternError::TooComplex(error.to_string()))
}

/// This thread's own time, so that a busy machine gives the same answers.
fn cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// The engine gives no position, so the place is where the pattern first goes wrong for good.
fn syntax_error(source: &str, error: &regress::Error) -> PatternError {
    let starts = source.char_indices().map(|(at, _)| at).take(4096);
    let good = starts.filter(|&at| regress::Regex::new(&source[..at]).is_ok()).last().unwrap_or(0);
    PatternError::Syntax { cause: error.to_string(), column: source[..good].chars().count() + 1 }
}

#[cfg(test)]
mod tests;
