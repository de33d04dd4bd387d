//! Merges adjacent shared accesses as ptxas does, so that sites describe the instructions that really run.
//!
//! Loads of one base register with no store between them, and stores with no other access between them, become one
//! 16- or 8-byte access where the base is surely aligned. Three loads out of four words are enough.

use omniprobe_transport::{AccessKind, Site, Space};
use rustc_hash::FxHashMap;

use super::access::Access;
use super::addresses::Facts;
use super::sharing::Operands;
use super::token::Name;

/// A register and how often it has been written so far, which together name a value within straight-line code.
type Version<'a> = (Name<'a>, u32);

/// An access, before it has a site.
pub struct Found<'a> {
    pub access: Access<'a>,
    /// The base of the address, and the guard with its sense.
    pub inputs: (Option<Version<'a>>, Option<(Version<'a>, bool)>),
    /// What those registers hold, traced through sums. Merging goes by the registers alone.
    pub operands: Operands<'a>,
    /// The width in the PTX, if neighbours were merged into this access.
    pub merged_from: Option<u32>,
    pub statement: usize,
    pub site: Site,
}

/// `accesses` are those of one stretch of straight-line code.
pub fn merge<'a>(accesses: &mut Vec<Found<'a>>, facts: &Facts<'a>) {
    let mut groups: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    let (mut run, mut last) = (0, None);
    for (index, found) in
        accesses.iter().enumerate().filter(|(_, found)| matches!(found.access.space, None | Some(Space::Lds)))
    {
        let access = &found.access;
        let mergeable = access.plain && access.space.is_some() && matches!(access.bytes, 4 | 8);
        let family = (access.kind, (access.kind != AccessKind::Read).then_some(found.inputs));
        if last != Some(family) {
            run += 1;
        }
        last = Some(family);
        if mergeable {
            groups.entry((run, found.inputs)).or_default().push(index);
        }
    }

    let mut absorbed = vec![false; accesses.len()];
    for group in groups.values() {
        for width in [16, 8] {
            let mut windows: FxHashMap<i64, Vec<usize>> = FxHashMap::default();
            for &index in group.iter().filter(|&&index| !absorbed[index] && accesses[index].access.bytes < width) {
                let address = accesses[index].access.address;
                if facts.of(address.base).is_aligned(width) {
                    windows.entry(address.offset & -i64::from(width)).or_default().push(index);
                }
            }
            for (start, members) in windows {
                let words = members.iter().fold(0u32, |words, &index| {
                    let access = &accesses[index].access;
                    words | (access.bytes / 2 - 1) << (access.address.offset.wrapping_sub(start) / 4)
                });
                let first = &mut accesses[members[0]];
                let spare = u32::from(width == 16 && first.access.kind == AccessKind::Read);
                if words.count_ones() + spare >= width / 4 {
                    first.merged_from = Some(first.access.bytes);
                    (first.access.bytes, first.access.address.offset) = (width, start);
                    members[1..].iter().for_each(|&index| absorbed[index] = true);
                }
            }
        }
    }
    let mut absorbed = absorbed.into_iter();
    accesses.retain(|_| absorbed.next() == Some(false));
}
