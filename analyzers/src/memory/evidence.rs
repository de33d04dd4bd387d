//! Explains one wasteful row: what its lanes did, and which change of layout would end its conflicts.

use std::cmp::Reverse;

use omniprobe_events::record::Access;
use omniprobe_events::{SharedArray, SiteTable, Space};

use super::lane_pattern::LanePattern;
use super::remedy::{Layout, Proposal, Remedies, Remedy};
use super::table::{Example, MemoryRow, MemoryTable};
use crate::buffers;
use crate::model::{Model, Operation, Passes};
use crate::section::{Advice, Evidence, Explanation, Hint, LaneDiagram, LaneGroup, LaneTarget, Subject};
use crate::words::{Terms, count, grouped};

/// Operations that lay an array out by rules of their own, which no probe sees. In a kernel that has one, another
/// index could change the result.
const FIXED_LAYOUTS: [&str; 8] =
    ["cp.async.bulk", "cp.reduce.async.bulk", "wgmma", "wmma", "tcgen05", "mapa", "st.async", "red.async"];

const CACHED_COPY_CAUSE: &str = "lanes copy from the same place in different 128-byte lines, which share L1's banks; \
                                 let neighbouring lanes copy whole lines, or use the 16-byte cp.async.cg";

/// Whether a kernel with these sites has such an operation.
pub(crate) fn fixes_layout(sites: &SiteTable) -> bool {
    let is_fixed = |operation: &str| FIXED_LAYOUTS.iter().any(|start| operation.starts_with(start));
    sites.unprobed().any(|(operation, _)| is_fixed(operation) || operation.ends_with("shared::cluster"))
}

pub(crate) struct WastefulRow<'a> {
    pub kernel: &'a Subject<'a>,
    /// The sums of the kernel, whose other rows may touch the same array.
    pub table: &'a MemoryTable,
    pub row: &'a MemoryRow,
    pub remedies: &'a Remedies,
}

impl WastefulRow<'_> {
    fn model(&self) -> &'static Model {
        Model::of(&self.kernel.kernel.gpu.architecture)
    }

    fn terms(&self) -> Terms {
        Terms::of(self.kernel.kernel)
    }

    pub fn remedy(&self) -> Option<Remedy> {
        self.remedy_with(None)
    }

    /// `guess` describes the array, if the compiler has not.
    pub fn remedy_with(&self, guess: Option<&SharedArray>) -> Option<Remedy> {
        if self.row.space != Space::Lds || fixes_layout(&self.kernel.kernel.sites) {
            return None;
        }
        let (_, example) = LanePattern::of_row(self.model(), self.row)?;
        self.remedies.find(self.model(), self.kernel, self.table, example, guess)
    }

    /// A compiler can give two accesses of a statement the same column, and they then share a row.
    fn cause(&self, pattern: LanePattern, example: &Example) -> String {
        let is_of_same_site = |other: &&Example| std::ptr::eq(&*other.site, &*example.site);
        let (own, others): (Vec<_>, Vec<_>) = self.row.examples.iter().partition(is_of_same_site);
        let shown_by_own = |other| own.iter().any(|own| LanePattern::of(self.model(), own) == other);
        match LanePattern::of_examples(self.model(), others) {
            Some((other, _)) if !shown_by_own(other) => format!("{pattern}; in another access here, {other}"),
            _ => pattern.to_string(),
        }
    }

    /// One execution's addresses.
    fn diagram(&self, example: &Example) -> LaneDiagram {
        match example.access().space {
            Space::Lds => self.bank_diagram(example),
            _ => self.line_diagram(example),
        }
    }

    /// Each lane's distance from `base`.
    fn offsets(&self, access: &Access, base: u64) -> Vec<Option<u64>> {
        // A damaged record can have lanes beyond the wave's.
        let is_narrow = self.kernel.kernel.gpu.wave_size == 32 && access.wave.mask >> 32 == 0;
        let mut offsets = vec![None; if is_narrow { 32 } else { 64 }];
        access.active().for_each(|(lane, address)| offsets[lane] = Some(address - base));
        offsets
    }

    fn line_diagram(&self, example: &Example) -> LaneDiagram {
        let (access, operation, cost) = (example.access(), Operation::of(example.operation()), example.cost());
        let line = self.model().line_bytes(operation.kind);
        let lowest = access.active().map(|(_, address)| address).min().unwrap_or(0);
        LaneDiagram {
            offsets: self.offsets(&access, lowest - lowest % u64::from(line)),
            bytes: operation.bytes,
            shown: u64::MAX,
            target: LaneTarget::Lines(line),
            caption: format!(
                "One execution, which needs {} of {line} bytes and uses {}. The bytes that lanes access are coloured.",
                count(cost.lines_needed, self.terms().line),
                cost.lines_used,
            ),
            groups: Vec::new(),
        }
    }

    fn bank_diagram(&self, example: &Example) -> LaneDiagram {
        let access = example.access();
        let instructions = self.model().passes(Operation::of(example.operation()), &access);
        let worst = instructions.iter().min_by_key(|it| Reverse(it.conflicts)).expect("an access has an instruction");
        let group = worst.groups.iter().min_by_key(|group| Reverse(group.passes.len()));
        let mut passes = vec![0; worst.banks as usize];
        for word in group.iter().flat_map(|group| group.passes.iter().flatten()) {
            passes[word.bank as usize] += 1;
        }
        let first_bank = |lane: usize| {
            let words = worst.groups.iter().flat_map(|group| group.passes.iter().flatten());
            words.filter(|word| word.lanes >> lane & 1 == 1).min_by_key(|word| word.index).map(|word| word.bank)
        };
        let offsets = self.offsets(&access, 0);
        LaneDiagram {
            target: LaneTarget::Banks { passes, of_lanes: (0..offsets.len()).map(first_bank).collect() },
            offsets,
            bytes: worst.bytes,
            shown: group.map_or(0, |group| group.lanes),
            caption: format!(
                "One execution, with {}. Each row under the banks is one pass, in which a bank serves one word. \
                 The coloured passes are the conflicts.",
                count(example.cost().bank_conflicts, "conflict"),
            ),
            groups: instructions.iter().flat_map(lane_groups).collect(),
        }
    }
}

/// The passes that are no conflicts go to the groups in turn: one for each, and then the rest.
fn lane_groups(instruction: &Passes) -> Vec<LaneGroup> {
    let all: u64 = instruction.groups.iter().map(|group| group.passes.len() as u64).sum();
    let mut free = all - instruction.conflicts;
    let mut groups = Vec::from_iter(instruction.groups.iter().map(|group| {
        let mut passes = vec![0; instruction.banks as usize];
        group.passes.iter().flatten().for_each(|word| passes[word.bank as usize] += 1);
        LaneGroup { lanes: group.lanes, passes, conflicts: group.passes.len() as u64, times: instruction.times }
    }));
    for most in [1, u64::MAX] {
        for group in &mut groups {
            let given = group.conflicts.min(free).min(most);
            (group.conflicts, free) = (group.conflicts - given, free - given);
        }
    }
    groups
}

impl Evidence for WastefulRow<'_> {
    fn explain(&self) -> Explanation {
        let (row, figures) = (self.row, self.row.figures);
        let mut facts = Vec::from_iter(row.operation().isa.as_ref().map(|isa| isa.mnemonic.clone()));
        facts.push(format!("executed {} times", grouped(figures.executions)));
        if row.space != Space::Lds {
            let (needed, used) = (grouped(figures.lines_needed), grouped(figures.lines_used));
            facts.push(format!("{needed} {}s needed, {used} used", self.terms().line));
        }
        let pattern = LanePattern::of_row(self.model(), row);
        let cause = pattern.map(|(pattern, example)| self.terms().say(&self.cause(pattern, example)));
        let cause = cause.or(row.is_cached_copy().then(|| CACHED_COPY_CAUSE.into()));
        Explanation {
            facts,
            target: (!row.buffers.is_empty()).then(|| format!("buffer {}", buffers::list(&row.buffers))),
            hint: cause.is_none().then_some(Hint::StreamAccesses),
            cause,
            lanes: pattern.map(|(_, example)| self.diagram(example)),
        }
    }

    fn advise(&self) -> Option<Advice> {
        let remedy = self.remedy()?;
        // A padding is the simpler change, so it comes first unless the swizzle does better.
        let mut proposals: Vec<Proposal> = remedy.padding.into_iter().chain(remedy.swizzle).collect();
        proposals.sort_by_key(|proposal| proposal.after);
        let describe = |proposal: Proposal| {
            let (change, before, after) = (layout_change(&remedy, proposal.layout), remedy.before, proposal.after);
            let price = if proposal.extra_bytes == 0 { "no".into() } else { format!("{} bytes", proposal.extra_bytes) };
            // The finding's own figure counts all executions.
            let sample = if remedy.checked < remedy.executions { "in a sample, " } else { "" };
            format!("{change}: {sample}{before} conflicts become {after}, for {price} more {}", self.terms().lds)
        };
        let (checked, all) = (remedy.checked, remedy.executions);
        let caveat =
            (checked < all).then(|| format!("checked on the addresses of {checked} of the array's {all} executions"));
        Some(Advice { changes: proposals.into_iter().map(describe).collect(), caveat })
    }
}

/// Says how to change the source so that the array has this layout.
pub(crate) fn layout_change(remedy: &Remedy, layout: Layout) -> String {
    let element = remedy.element_bytes;
    let array = match &remedy.array {
        Some(name) => format!("`{name}`"),
        None => format!("the array of {element}-byte elements"),
    };
    let scaled = |text: String, sign: &str, by: u64| if by == 1 { text } else { format!("{text} {sign} {by}") };
    match layout {
        Layout::Padded { row, padding } if remedy.row_bytes == Some(row) => {
            format!("pad each row of {array} from {} to {} elements", row / element, (row + padding) / element)
        }
        Layout::Padded { row, padding } => {
            let (row, padding) = (row / element, padding / element);
            let index = scaled(format!("i + i / {row}"), "*", padding);
            format!("pad {array} by {} after every {row}, at index {index}", count(padding, "element"))
        }
        Layout::Swizzled { row, chunk, rows_per_step, modulus } => {
            let own_rows = remedy.row_bytes == Some(row);
            let step = if own_rows {
                scaled("row".into(), "/", rows_per_step)
            } else {
                format!("i / {}", row / element * rows_per_step)
            };
            let bits = scaled(format!("{step} % {modulus}"), "*", chunk / element);
            format!(
                "index {array} as {}",
                if own_rows { format!("[row][column ^ ({bits})]") } else { format!("[i ^ ({bits})]") }
            )
        }
    }
}
