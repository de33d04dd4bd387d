//! Lists the passes in which LDS serves one access, for reports that draw them.
//!
//! `banks` only counts passes, because it runs for every access. Both modules take the GPU's rules from [`Piece`].

use std::collections::BTreeMap;

use omniprobe_arch::BANK_BYTES;
use omniprobe_events::AccessKind;
use omniprobe_events::record::Access;

use super::banks::{Piece, lds_addresses, piece_widths};
use super::lanes::lanes_of;
use super::operation::Operation;
use super::targets::Model;

/// How LDS serves one instruction of at most 16 bytes for each lane.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Passes {
    /// The bytes that each lane accesses.
    pub bytes: u32,
    /// How many such instructions make up the access. The later ones take the same passes on other banks.
    pub times: u32,
    /// The number of banks.
    pub banks: u32,
    /// The groups that have an active lane.
    pub groups: Vec<Group>,
    /// The passes of one instruction that the GPU counts as conflicts.
    pub conflicts: u64,
}

/// Lanes that LDS serves together.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Group {
    /// A mask of the group's active lanes.
    pub lanes: u64,
    /// The words that each pass serves. A pass serves at most one word of each bank.
    pub passes: Vec<Vec<Word>>,
}

/// Four bytes of LDS that one pass serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Word {
    /// The word's address divided by 4.
    pub index: u32,
    /// The bank that holds it.
    pub bank: u32,
    /// A mask of the lanes that the pass serves with this word. An atomic serves only one lane at a time.
    pub lanes: u64,
}

impl Model {
    /// The passes of one execution of an LDS access.
    ///
    /// The list has one entry, or two if the access is split into instructions of two widths. The sum of
    /// `times * conflicts` over its entries is the number of conflicts that [`Model::cost`] gives.
    pub fn passes(&self, operation: Operation, access: &Access) -> Vec<Passes> {
        let addresses = lds_addresses(access);
        let passes = |(bytes, times)| {
            let piece = Piece::new(self, operation.kind, bytes, access.wave.mask, &addresses);
            let masks: Vec<u64> = match piece.is_served_lane_by_lane() {
                true => lanes_of(access.wave.mask).map(|lane| 1 << lane).collect(),
                false => piece.busy_groups().collect(),
            };
            let groups: Vec<Group> = masks.into_iter().map(|lanes| serve(&piece, lanes)).collect();
            let count = groups.iter().map(|group| group.passes.len() as u64).sum();
            let conflicts = piece.conflicts(count, groups.len() as u64);
            Passes { bytes, times, banks: piece.banks, groups, conflicts }
        };
        piece_widths(operation).map(passes).collect()
    }
}

/// Each bank serves the words that are asked of it one in each pass, in the order of the lanes.
fn serve(piece: &Piece, lanes: u64) -> Group {
    let mut queues: BTreeMap<u32, Vec<Word>> = BTreeMap::new();
    for lane in lanes_of(lanes) {
        let address = u64::from(piece.addresses[lane]);
        let last = address + u64::from(piece.bytes) - 1;
        for index in address / u64::from(BANK_BYTES)..=last / u64::from(BANK_BYTES) {
            let (index, bank) = (index as u32, index as u32 % piece.banks);
            let queue = queues.entry(bank).or_default();
            match queue.iter_mut().find(|word| word.index == index) {
                Some(word) if piece.kind != AccessKind::ReadWrite => word.lanes |= 1 << lane,
                _ => queue.push(Word { index, bank, lanes: 1 << lane }),
            }
        }
    }
    let longest = queues.values().map(Vec::len).max().unwrap_or(0);
    let pass = |number: usize| queues.values().filter_map(|queue| queue.get(number).copied()).collect();
    Group { lanes, passes: (0..longest).map(pass).collect() }
}
