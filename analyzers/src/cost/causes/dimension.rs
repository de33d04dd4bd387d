//! Finds a dimension whose size keeps an array's rows from being aligned.
//!
//! The size is nearly always one of the kernel's arguments, so each is tried as the distance between addresses.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::cost::profile::{Place, Profile};
use crate::memory::LanePattern;

/// Shorter rows are taken for structs, and larger numbers for parts of pointers.
const SIZES: std::ops::Range<u64> = 33..1 << 24;
/// The upper halves of pointers into the host's stack, which lie about in a struct's unused fields. They are just under
/// a power of two, and so fit many addresses by chance.
const STACK: std::ops::Range<u64> = 0x7ff0..0x8000;
const MOST_PLACES: usize = 256;
const MOST_ADDRESSES: usize = 96;
/// A pitch must fit this many times the pairs of addresses that would fit by chance.
const FEWEST_PAIRS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Dimension {
    pub elements: u64,
    pub element_bytes: u32,
}

impl Dimension {
    fn pitch(self) -> u64 {
        self.elements * u64::from(self.element_bytes)
    }

    fn is_misaligned(&self) -> bool {
        SIZES.contains(&self.elements) && !self.pitch().is_multiple_of(16)
    }

    pub fn padding(self, multiple: u32) -> String {
        let padded = self.elements.next_multiple_of(multiple.max(1).into());
        format!("pad the dimension of {} to a multiple of {multiple}, such as {padded}", self.elements)
    }
}

pub(super) fn find(profile: &Profile, places: &[&Place]) -> Option<Dimension> {
    let fields = profile.dispatch.arguments.iter().map(|field| field.value);
    let halves =
        fields.flat_map(|field| [field & 0xffff_ffff, Some(field >> 32).filter(|it| !STACK.contains(it)).unwrap_or(0)]);
    let sizes: BTreeSet<u64> = halves.filter(|size| SIZES.contains(size)).collect();
    // A place that seldom runs, such as the loop over a row's last elements, says nothing of the kernel.
    let all: f64 = profile.places.iter().filter(|it| it.tally.passes > 0.0).map(|it| it.tally.executions).sum();
    if places.iter().map(|place| place.tally.executions).sum::<f64>() < all / 2.0 {
        return None;
    }
    let mut best = None;
    for place in places.iter().step_by(places.len().div_ceil(MOST_PLACES).max(1)) {
        let addresses = addresses(profile, place);
        // A size that is fixed at compile time shows only where it lies between the lanes of one wave.
        let seen = match place.pattern {
            Some(LanePattern::Runs { pitch, .. }) if pitch.is_multiple_of(place.bytes.into()) => {
                Some(pitch / u64::from(place.bytes))
            }
            _ => None,
        };
        let candidates =
            sizes.iter().copied().chain(seen).map(|elements| Dimension { elements, element_bytes: place.bytes });
        for candidate in candidates.filter(Dimension::is_misaligned) {
            let pairs = pairs_in_one_column(&addresses, candidate.pitch());
            let by_chance = addresses.len().pow(2) / 2 / candidate.elements as usize;
            // Of a size and its multiples, which all fit as well, the size itself counts.
            let score = (pairs / (by_chance + 1), Reverse(candidate.elements));
            // A count of tiles divides an aligned size, and so fits every pair that the size does.
            let is_the_size = |&size: &u64| {
                let multiple = Dimension { elements: size, ..candidate };
                size.is_multiple_of(candidate.elements)
                    && !multiple.is_misaligned()
                    && pairs_in_one_column(&addresses, multiple.pitch()) + 3 * by_chance >= pairs
            };
            if score.0 >= FEWEST_PAIRS && !sizes.iter().any(is_the_size) && best.is_none_or(|(known, _)| score > known)
            {
                best = Some((score, candidate));
            }
        }
    }
    best.map(|(_, dimension)| dimension)
}

/// Where the waves of one site started, and the lanes of one execution.
fn addresses(profile: &Profile, place: &Place) -> Vec<u64> {
    let mut workgroups: Vec<_> = profile.reading.workgroups.iter().collect();
    workgroups.sort_unstable_by_key(|(index, _)| *index);
    let starts = workgroups.iter().flat_map(|(_, workgroup)| {
        (0..4).filter_map(|wave| workgroup.first_addresses.get(&(*place.ids.first()?, wave)).copied())
    });
    let example = place.row.and_then(|row| row.examples.first()).map(|example| example.access());
    let lanes = example.iter().flat_map(|access| access.active()).map(|(_, address)| address);
    Vec::from_iter(starts.take(MOST_ADDRESSES).chain(lanes).collect::<BTreeSet<_>>())
}

fn pairs_in_one_column(addresses: &[u64], pitch: u64) -> usize {
    let mut columns: Vec<_> = addresses.iter().map(|address| address % pitch).collect();
    columns.sort_unstable();
    columns.chunk_by(u64::eq).map(|same| same.len() * (same.len() - 1) / 2).sum()
}
