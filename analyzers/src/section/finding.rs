//! A site that breaks a rule: what that costs, why it happens, and what would mend it.

use omniprobe_events::Site;

use super::{Hint, Tone};
use crate::words::spelled_apart;

/// One kind of finding, and the words that reports use for it.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub struct Rule {
    /// What programs know it by, such as `excess-cache-lines`.
    pub id: &'static str,
    /// One sentence on what is wrong.
    pub meaning: &'static str,
    /// One sentence on what usually mends it.
    pub cure: &'static str,
    /// What [`Finding::amount`] counts, such as `excess cache lines`.
    pub noun: &'static str,
    /// The same where room is short, such as `excess lines`.
    pub short_noun: &'static str,
    /// The unit of [`Finding::rate`], such as `lines used per line needed`.
    pub rate_unit: &'static str,
    /// The rate of a site that wastes nothing.
    pub clean_rate: f64,
    /// The name of the limit on the amount in a kernel's mean dispatch, such as `excess-lines`.
    pub amount_limit: Option<&'static str>,
    /// The name of the limit on any one site's rate, such as `line-ratio`.
    pub rate_limit: Option<&'static str>,
    /// Whether [`Evidence::advise`] searches for a fix. A search takes milliseconds, so reports make only a few.
    pub has_advice: bool,
    /// The colour of its findings.
    pub tone: Tone,
}

impl Rule {
    /// A rule with no limits and no advice. The other fields can be set afterwards.
    pub const fn new(id: &'static str, meaning: &'static str, noun: &'static str, rate_unit: &'static str) -> Self {
        Self {
            id,
            meaning,
            cure: "",
            noun,
            short_noun: noun,
            rate_unit,
            clean_rate: 0.0,
            amount_limit: None,
            rate_limit: None,
            has_advice: false,
            tone: Tone::Global,
        }
    }

    /// A rate and its unit, with enough decimals to tell it from a clean site's.
    pub fn spell_rate(&self, rate: f64) -> String {
        format!("{} {}", spelled_apart(rate, self.clean_rate).0, self.rate_unit)
    }
}

/// One site that breaks a [`Rule`].
#[non_exhaustive]
pub struct Finding<'a> {
    /// The rule that it breaks.
    pub rule: &'static Rule,
    /// Where it stands in the source.
    pub site: &'a Site,
    /// What the site does, such as `LDS read of 4 bytes`.
    pub operation: String,
    /// Its waste in the whole run, by which findings are ranked.
    pub amount: u64,
    /// Its cost in a form that does not depend on the size of the run.
    pub rate: f64,
    /// Its figures by name, for programs.
    pub figures: Vec<(&'static str, u64)>,
    /// The parts that take time to work out, which a report asks for only if it shows the finding.
    pub evidence: Box<dyn Evidence + 'a>,
}

impl<'a> Finding<'a> {
    /// A finding with no figures and no evidence. They can be set afterwards.
    pub fn new(rule: &'static Rule, site: &'a Site, operation: String, amount: u64, rate: f64) -> Self {
        Self { rule, site, operation, amount, rate, figures: Vec::new(), evidence: Box::new(Explanation::default()) }
    }
}

/// Works out the cause of a [`Finding`] and a fix for it.
pub trait Evidence {
    /// Why it happens.
    fn explain(&self) -> Explanation;

    /// What would mend it, if a fix can be found.
    fn advise(&self) -> Option<Advice> {
        None
    }
}

/// Why a [`Finding`] happens.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Explanation {
    /// Short facts about the site, such as `executed 256 times`.
    pub facts: Vec<String>,
    /// The memory that it reaches, such as `buffer in (argument 0)`.
    pub target: Option<String>,
    /// A clause such as `lanes are 128 bytes apart`.
    pub cause: Option<String>,
    /// How to learn the cause, if it is not known.
    pub hint: Option<Hint>,
    /// One execution that shows the cause.
    pub lanes: Option<LaneDiagram>,
}

/// An explanation that is already worked out is its own evidence.
impl Evidence for Explanation {
    fn explain(&self) -> Explanation {
        self.clone()
    }
}

/// What would mend a [`Finding`]. Findings of one kernel with equal advice are mended by one change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Advice {
    /// Changes of which any one will do, the best first, each with what it would save.
    pub changes: Vec<String>,
    /// What limits the trust in them.
    pub caveat: Option<String>,
}

/// Where the lanes of one execution went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LaneDiagram {
    /// For each lane of the wave, the offset that it accessed, or `None` if it was inactive.
    pub offsets: Vec<Option<u64>>,
    /// The bytes that each lane accessed.
    pub bytes: u32,
    /// A mask of the lanes whose way to the memory is drawn.
    pub shown: u64,
    /// The memory that they reach.
    pub target: LaneTarget,
    /// The words under the diagram.
    pub caption: String,
    /// For banks: every group of lanes, in the order in which they are served. Their conflicts add up to the execution's.
    pub groups: Vec<LaneGroup>,
}

/// Lanes that LDS serves together.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LaneGroup {
    /// A mask of them.
    pub lanes: u64,
    /// For each bank, the number of passes in which it serves them.
    pub passes: Vec<u32>,
    /// How many of the group's passes are conflicts.
    pub conflicts: u64,
    /// How often that happens, for an access that is split into several instructions.
    pub times: u32,
}

/// The memory in a [`LaneDiagram`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum LaneTarget {
    /// Cache lines of this many bytes.
    Lines(u32),
    /// The banks of LDS.
    Banks {
        /// For each bank, the number of passes in which it serves the lanes that are shown.
        passes: Vec<u32>,
        /// For each lane, the bank of its first byte, or `None` if it was inactive.
        of_lanes: Vec<Option<u32>>,
    },
}
