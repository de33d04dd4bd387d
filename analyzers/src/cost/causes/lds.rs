//! Bank conflicts, and the layout that mends them at the lowest price.

use std::collections::BTreeMap;

use omniprobe_events::{AccessKind, Kernel, SharedArray, Space};

use super::{Author, Finder};
use crate::cost::load::Load;
use crate::cost::load::Resource::{Issue, Lds};
use crate::cost::profile::{Place, Profile};
use crate::memory::{LanePattern, Layout, Remedies, Remedy, WastefulRow, fixes_layout, layout_change};
use crate::section::Subject;

/// A search for a layout takes milliseconds, so it is made only if all conflicts together cost this share of the time.
const WORTH_A_SEARCH: f64 = 0.02;

pub(super) fn find(finder: &mut Finder) {
    let (profile, terms) = (finder.profile, finder.profile.hardware.terms());
    let conflicting = || profile.places_in(Space::Lds).filter(|place| place.excess[Lds] > 0.0);
    let without = conflicting().fold(profile.load, |load, place| load.minus(place.excess));
    let searches = profile.nanoseconds(without) < (1.0 - WORTH_A_SEARCH) * profile.nanoseconds(profile.load);
    let (subject, remedies) = (Subject::of_dispatch(profile.dispatch, profile.kernel), Remedies::preferring_pitch());
    for place in conflicting().filter(|_| finder.author != Author::Library).collect::<Vec<_>>() {
        let (Some(row), Some(pattern)) = (place.row, place.pattern) else { continue };
        let ways = place.load[Lds] / (place.load[Lds] - place.excess[Lds]).max(1.0);
        if place.kind == AccessKind::ReadWrite && pattern == LanePattern::OneAddress {
            let reason = format!("the lanes of a {} take turns on one address in {}", terms.wave, terms.lds);
            let change = format!("reduce within the {} first, and let one lane do the atomic", terms.wave);
            finder.add("contended-atomics", Some(place.site), reason, change, place.excess);
            continue;
        }
        let wasteful = WastefulRow { kernel: &subject, table: profile.patterns, row, remedies: &remedies };
        let remedy = (searches && finder.author == Author::User)
            .then(|| wasteful.remedy_with(declared(profile.kernel, place).as_ref()))
            .flatten();
        let (change, relief) = match remedy.and_then(|remedy| cheapest(profile, place, &remedy)) {
            Some(found) => found,
            // No layout helps addresses that depend on the data.
            None if pattern == LanePattern::Scattered => continue,
            None if finder.author == Author::Triton => (
                "Triton chooses this layout: try other block sizes or num_warps, or do without the transpose".into(),
                place.excess,
            ),
            None if fixes_layout(&profile.kernel.sites) => (
                "keep the layout, which tensor instructions rely on, and let adjacent lanes take adjacent words".into(),
                place.excess,
            ),
            None => ("let adjacent lanes take adjacent words".into(), place.excess),
        };
        let reason = format!("{ways:.0}-way bank conflicts in {}: {pattern}", terms.lds);
        finder.add("bank-conflicts", Some(place.site), reason, change, relief);
    }
}

/// The change that leaves the least time once its index arithmetic is paid for, and this place's part of its relief.
fn cheapest(profile: &Profile, place: &Place, remedy: &Remedy) -> Option<(String, Load)> {
    let conflicts = remedy.before as f64 * remedy.executions as f64 / remedy.checked.max(1) as f64 * profile.scale;
    let share = (place.excess[Lds] / conflicts).min(1.0);
    let priced = [remedy.padding, remedy.swizzle].into_iter().flatten().map(|proposal| {
        let instructions = match proposal.layout {
            Layout::Padded { row, .. } if remedy.row_bytes == Some(row) => 0.0,
            Layout::Padded { .. } => 2.0,
            Layout::Swizzled { .. } => 3.0,
        };
        let price = instructions * remedy.executions as f64 * profile.scale / profile.hardware.card.issue_rate;
        let mended = 1.0 - proposal.after as f64 / remedy.before.max(1) as f64;
        let whole = Load::of(&[(Lds, conflicts * mended), (Issue, -price)]);
        let own = Load::of(&[(Lds, place.excess[Lds] * mended), (Issue, -price * share)]);
        (profile.nanoseconds(profile.load.minus(whole)), layout_change(remedy, proposal.layout), own)
    });
    priced.min_by(|first, second| first.0.total_cmp(&second.0)).map(|(_, change, relief)| (change, relief))
}

/// Machine code does not name its arrays. This takes the name from a `__shared__` declaration near the access, if its
/// line uses only one such array. Lanes that walk a column of an array of arrays are one row apart.
fn declared(kernel: &Kernel, place: &Place) -> Option<SharedArray> {
    let at = &place.site.location;
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let indexed = |text: &'_ str| {
        Vec::from_iter(
            text.split('[').rev().skip(1).filter_map(|it| it.rsplit(|c| !is_name(c)).next()).map(String::from),
        )
    };
    let used = indexed(kernel.sources.line(&at.file, at.line)?);
    let lines = kernel.sources.0.get(&at.file)?.range(..=at.line).rev().map(|(_, line)| line);
    let mut found = BTreeMap::new();
    for declarator in
        lines.filter_map(|line| line.split_once("__shared__")).flat_map(|(_, rest)| rest.split([',', ';']))
    {
        if let Some(name) = indexed(declarator).pop().filter(|name| !name.is_empty() && used.contains(name)) {
            found.entry(name).or_insert(declarator.matches('[').count() > 1);
        }
    }
    let (name, has_rows) = found.pop_first().filter(|_| found.is_empty())?;
    let row_bytes = match place.pattern? {
        LanePattern::Strided { stride } if has_rows => stride,
        LanePattern::Runs { stride, pitch, .. } if has_rows => stride.max(pitch),
        _ => 0,
    };
    Some(SharedArray { name, row_bytes: row_bytes as u32, ..SharedArray::default() })
}
