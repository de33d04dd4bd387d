//! Pairs the kernels and the sites of two runs, though lines have moved and the checkout is elsewhere.
//!
//! Both are paired in passes, from the surest likeness to the weakest. Each pass sees only what is still unpaired.

use std::collections::BTreeMap;

use omniprobe_analyzers::memory::rate;
use omniprobe_transport::{AccessKind, Location, Space};

use crate::compare::sums::{KernelKey, KernelSums, SiteKey, SiteSums, Sums};

pub(super) type Kernel<'a> = (&'a KernelKey, &'a KernelSums);
pub(super) type Site<'a> = (&'a SiteKey, &'a SiteSums);

/// The old one and the new one. At most one is missing.
pub(super) type Pair<T> = (Option<T>, Option<T>);

/// The items of one side that share a key, with their indices.
type Group<T> = (Vec<usize>, Vec<T>);

struct Pairing<T> {
    old: Vec<T>,
    new: Vec<T>,
    pairs: Vec<Pair<T>>,
}

impl<T: Copy> Pairing<T> {
    /// Groups both sides by `key`, and pairs the n-th old with the n-th new of a group where `accept` agrees.
    fn pass<K: Ord>(&mut self, key: impl Fn(T) -> Option<K>, accept: impl Fn(&[T], &[T]) -> bool) {
        self.pass_each(key, accept, |_, _| true);
    }

    fn pass_each<K: Ord>(
        &mut self,
        key: impl Fn(T) -> Option<K>,
        accept: impl Fn(&[T], &[T]) -> bool,
        accept_pair: impl Fn(T, T) -> bool,
    ) {
        let mut groups: BTreeMap<K, [Group<T>; 2]> = BTreeMap::new();
        for (side, items) in [&self.old, &self.new].into_iter().enumerate() {
            for (index, &item) in items.iter().enumerate() {
                let Some(key) = key(item) else { continue };
                let group = &mut groups.entry(key).or_default()[side];
                group.0.push(index);
                group.1.push(item);
            }
        }
        let mut paired = [vec![false; self.old.len()], vec![false; self.new.len()]];
        for [old, new] in groups.into_values().filter(|[old, new]| accept(&old.1, &new.1)) {
            for (old, new) in old.0.into_iter().zip(new.0) {
                if accept_pair(self.old[old], self.new[new]) {
                    (paired[0][old], paired[1][new]) = (true, true);
                    self.pairs.push((Some(self.old[old]), Some(self.new[new])));
                }
            }
        }
        for (items, paired) in [&mut self.old, &mut self.new].into_iter().zip(paired) {
            let mut paired = paired.into_iter();
            items.retain(|_| paired.next() == Some(false));
        }
    }

    fn finish(mut self) -> Vec<Pair<T>> {
        self.pairs.extend(self.old.into_iter().map(|old| (Some(old), None)));
        self.pairs.extend(self.new.into_iter().map(|new| (None, Some(new))));
        self.pairs
    }
}

fn always<T>(_: &[T], _: &[T]) -> bool {
    true
}

fn one_each<T>(old: &[T], new: &[T]) -> bool {
    old.len() == 1 && new.len() == 1
}

fn as_many<T>(old: &[T], new: &[T]) -> bool {
    old.len() == new.len()
}

pub(super) fn kernels<'a>(old: &'a Sums, new: &'a Sums) -> Vec<Pair<Kernel<'a>>> {
    let old_has_closed = old.analysed().any(|(_, kernel)| kernel.is_closed());
    let (old, new) = (old.analysed().collect(), new.analysed().collect());
    let mut pairing: Pairing<Kernel> = Pairing { old, new, pairs: Vec::new() };
    pairing.pass(|(key, _)| Some(key), always);
    // Kernels that the old run could not see must not be taken for others, nor spoil those others' pairing.
    if !old_has_closed {
        let closed = pairing.new.extract_if(.., |(_, kernel)| kernel.is_closed());
        pairing.pairs.extend(closed.map(|new| (None, Some(new))));
    }
    pairing.pass(|(key, _)| Some(&key.name), one_each);
    // The parameters have changed, or else the template arguments.
    pairing.pass(|(key, _)| Some((without(&key.name, '(', ')'), &key.variant)), one_each);
    pairing.pass(|(key, _)| Some((without(&without(&key.name, '(', ')'), '<', '>'), &key.variant)), one_each);
    // It has been renamed, and nothing else.
    let accesses = |(_, kernel): Kernel<'a>| {
        let access = |site: Site<'a>| (file_name(&site.0.location), shape(site), cost(site));
        Some(in_source_order(kernel).into_iter().map(access).collect::<Vec<_>>()).filter(|all| !all.is_empty())
    };
    pairing.pass(accesses, one_each);
    pairing.finish()
}

/// `name` without brackets and what they hold.
fn without(name: &str, open: char, close: char) -> String {
    let mut depth = 0usize;
    let outside = |&c: &char| {
        let before = depth;
        depth = (depth + usize::from(c == open)).saturating_sub(usize::from(c == close));
        before == 0 && depth == 0
    };
    name.chars().filter(outside).collect()
}

pub(super) fn sites<'a>(
    old: Option<&'a KernelSums>,
    new: Option<&'a KernelSums>,
    is_same_code: bool,
) -> Vec<Pair<Site<'a>>> {
    let [old, new] = [old, new].map(|kernel| kernel.map(in_source_order).unwrap_or_default());
    let mut pairing = Pairing { old, new, pairs: Vec::new() };
    if is_same_code {
        pairing.pass(|site| Some((shape(site), places(site.0))), always);
        return pairing.finish();
    }
    let spot = |site: Site<'a>| (shape(site), file_name(&site.0.location), site.0.location.column);
    let text = |site: Site<'a>| Some(site.1.source.split_whitespace().collect::<String>()).filter(|it| !it.is_empty());

    pairing.pass(|site| Some((shape(site), text(site)?)), as_many);
    // Lines have moved up or down, and nothing else.
    pairing.pass(|site| Some(shape(site)), |old, new| old.iter().copied().map(spot).eq(new.iter().copied().map(spot)));
    // Accesses have come, gone or been edited. Those that cost what they did are taken out first.
    pairing.pass_each(|site| Some(shape(site)), as_many, |old, new| cost(old) == cost(new));
    pairing.pass(|site| Some((spot(site), cost(site))), always);
    pairing.pass(|site| Some((shape(site), cost(site))), always);
    pairing.pass(|site| Some(spot(site)), always);
    pairing.pass(|site| Some(shape(site)), always);
    pairing.pass(|(key, _)| Some((key.space, key.kind)), always);
    pairing.finish()
}

fn shape((key, _): Site) -> (Space, AccessKind, u32) {
    (key.space, key.kind, key.bytes)
}

/// The cost, in a form that can be a key.
fn cost((key, sums): Site) -> u32 {
    (rate(key.space, sums.figures) as f32).to_bits()
}

fn file_name(location: &Location) -> &str {
    location.file.rsplit(['/', '\\']).next().unwrap_or_default()
}

/// In the order of the kernel's own lines, whatever folders the files are in.
fn in_source_order(kernel: &KernelSums) -> Vec<Site<'_>> {
    let mut sites: Vec<_> = kernel.sites.iter().collect();
    sites.sort_by_cached_key(|&(key, _)| places(key));
    sites
}

/// The calls that lead to a site, from the outside in, and then the site.
fn places(key: &SiteKey) -> Vec<(&str, u32, u32)> {
    let chain = key.inlined_at.iter().rev().chain([&key.location]);
    chain.map(|place| (file_name(place), place.line, place.column)).collect()
}
