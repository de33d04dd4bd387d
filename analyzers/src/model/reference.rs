//! The definitions, written plainly, and random accesses to hold the tuned code against them.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use omniprobe_arch::ConflictRule;
use omniprobe_events::record::Access;
use omniprobe_events::{AccessKind, Space};

use super::{Figures, Model, Operation};

pub fn cost(model: &Model, operation: Operation, access: &Access) -> Figures {
    let lanes: BTreeMap<usize, u64> = access.active().collect();
    let bytes = u64::from(operation.bytes);
    let mut figures = Figures { executions: 1, ..Figures::default() };
    if access.space == Space::Global {
        let line = u64::from(model.line_bytes(operation.kind));
        let touched = lanes.values().flat_map(|&address| address / line..=address.saturating_add(bytes - 1) / line);
        figures.lines_used = touched.collect::<BTreeSet<_>>().len() as u64;
        figures.lines_needed = figures.lines_used.min((lanes.len() as u64 * bytes).div_ceil(line));
        return figures;
    }
    for offset in (0..bytes).step_by(operation.piece_bytes as usize) {
        let piece = (bytes - offset).min(operation.piece_bytes.into());
        let moved = lanes.iter().map(|(&lane, &address)| (lane, u64::from(address as u32) + offset)).collect();
        figures.bank_conflicts += conflicts(model, operation.kind, piece, &moved);
    }
    figures
}

fn conflicts(model: &Model, kind: AccessKind, bytes: u64, lanes: &BTreeMap<usize, u64>) -> u64 {
    let misaligned = lanes.values().any(|address| address % bytes.next_power_of_two() != 0);
    if model.memory.conflict_rule == ConflictRule::PerGroupUnlessMisaligned && bytes > 4 && misaligned {
        return 0;
    }
    let passes = passes_per_group(model, kind, bytes, lanes);
    let total: u64 = passes.iter().sum();
    match model.memory.conflict_rule {
        ConflictRule::BeyondIdeal => total - total.min((lanes.len() as u64 * bytes).div_ceil(128)),
        _ => total - passes.len() as u64,
    }
}

/// The passes of each group that has an active lane.
pub fn passes_per_group(model: &Model, kind: AccessKind, bytes: u64, lanes: &BTreeMap<usize, u64>) -> Vec<u64> {
    let (groups, banks) = model.lane_groups(kind, bytes as u32);
    let agree = |step| lanes.iter().all(|(lane, address)| lanes.get(&(lane ^ step)).is_none_or(|it| it == address));
    let merged = model.memory.conflict_rule == ConflictRule::BeyondIdeal
        && kind == AccessKind::Read
        && bytes > 4
        && (agree(1) || agree(2));
    let groups = groups.chunks(if merged { 2 } else { 1 }).map(|masks| masks.iter().sum::<u64>());
    let passes = |group: u64| {
        let mut by_bank: BTreeMap<u64, BTreeSet<_>> = BTreeMap::new();
        for (&lane, &address) in lanes.iter().filter(|&(lane, _)| group >> lane & 1 == 1) {
            for dword in address / 4..=(address + bytes - 1) / 4 {
                let own_pass = (kind == AccessKind::ReadWrite).then_some(lane);
                by_bank.entry(dword % u64::from(banks)).or_default().insert((dword, own_pass));
            }
        }
        by_bank.values().map(|dwords| dwords.len() as u64).max()
    };
    groups.filter_map(passes).collect()
}

pub fn random_operation(random: &mut Rng) -> Operation {
    let kind = random.choice([AccessKind::Read, AccessKind::Write, AccessKind::ReadWrite]).unwrap();
    Operation::new(kind, random.choice([1, 2, 3, 4, 4, 4, 6, 8, 8, 12, 16, 16, 24, 32, 300]).unwrap())
}

pub fn random_mask(random: &mut Rng) -> u64 {
    match random.u8(..6) {
        0 | 1 => u64::MAX,
        2 => u32::MAX.into(),
        3 => u64::MAX >> random.u32(..64) << random.u32(..32),
        4 => random.u64(..) & random.u64(..) | 1 << random.u32(..64),
        _ => random.u64(1..),
    }
}

/// Regular, tiled, paired and scattered lanes around `origin`, mostly aligned.
pub fn random_addresses(random: &mut Rng, origin: u64, bytes: u32) -> [u64; 64] {
    let unit = if random.u8(..5) == 0 { 1 } else { u64::from(bytes.next_power_of_two()) };
    let base = origin.wrapping_add(random.u64(..64) * unit);
    let stride = random.choice([0, 1, 1, 2, 3, 8, 31, 32, 33, 64, 1000, -1, -32]).unwrap() as u64;
    let (row, pitch) = (1 << random.u32(1..6), random.u64(1..70));
    let (shape, range) = (random.u8(..7), 1u64 << random.u32(2..16));
    let far = if origin >> 32 == 0 { 1 << 12 } else { 1 << 42 };
    std::array::from_fn(|lane| {
        let lane = lane as u64;
        let element = match shape {
            0..=2 => lane.wrapping_mul(stride),
            3 => lane % row + lane / row * pitch,
            4 => lane / 2 * pitch,
            5 => random.u64(..range),
            _ => random.u64(..4) * far + random.u64(..range),
        };
        base.wrapping_add(element.wrapping_mul(unit))
    })
}
