//! Holds the probes' constants against the analyzers' model, for every row, including those that no test can run.
//!
//! The functions here count as the device code does, from nothing but the numbers that it is given.

use std::collections::{BTreeMap, BTreeSet};

use omniprobe_analyzers::model::{Figures, Model, Operation};
use omniprobe_arch::{ARCHITECTURES, Architecture, Feature, NVIDIA, Vendor};
use omniprobe_transport::record::{Access, Lanes, Wave};
use omniprobe_transport::{AccessKind, Space};

use super::shape::WAVE_LANES;
use super::{Shape, fill};

/// The lanes that make an access, each with its address.
type Active = [(u32, u64)];

fn constant(name: &str) -> u64 {
    fill(&format!("{{{{{name}}}}}"), &[], &[]).parse().unwrap()
}

fn in_lines(active: &Active, bytes: u64, shift: u64) -> Figures {
    let lines = active.iter().flat_map(|&(_, address)| [address >> shift, (address + bytes - 1) >> shift]);
    let lines_used = BTreeSet::from_iter(lines).len() as u64;
    let lines_needed = lines_used.min((active.len() as u64 * bytes).div_ceil(1 << shift));
    Figures { executions: 1, lines_needed, lines_used, bank_conflicts: 0 }
}

/// The passes of each group of lanes that has any. `place` gives a lane's group, its bank, and what it wants from that.
fn passes(active: &Active, place: impl Fn(u32, u64) -> (u64, u64, u64)) -> Vec<u64> {
    let mut groups: BTreeMap<u64, BTreeMap<u64, BTreeSet<u64>>> = BTreeMap::new();
    for &(lane, address) in active {
        let (group, bank, wanted) = place(lane, address);
        groups.entry(group).or_default().entry(bank).or_default().insert(wanted);
    }
    groups.values().map(|banks| banks.values().map(|wanted| wanted.len() as u64).max().unwrap()).collect()
}

fn as_amd_counts(Shape { word, group }: Shape, active: &Active) -> Figures {
    let word = u64::from(word);
    let (bytes, shift) = (word & 255, word >> constant("shape_unit_shift") & 15);
    if word & constant("lds_bit") == 0 {
        return in_lines(active, bytes, shift);
    }
    let (bank_mask, misalignment) =
        (word >> constant("shape_banks_shift") & 31, word >> constant("shape_alignment_shift"));
    assert_eq!(misalignment, bytes.next_power_of_two() - 1);
    let is_atomic = word & constant("shape_atomic_bit") != 0;
    let passes = passes(active, |lane, address| {
        // The probe mirrors runs of 4, 8 and 16 lanes, within the lane's half of the wave.
        let members = (0..32).filter(|member| group >> member & 1 != 0).map(|member| member ^ (lane & !3));
        let unit = address >> shift;
        (members.min().unwrap().into(), unit & bank_mask, if is_atomic { lane.into() } else { unit })
    });
    Figures { executions: 1, bank_conflicts: passes.iter().map(|passes| passes - 1).sum(), ..Figures::default() }
}

fn as_nvidia_counts(space: Space, kind: AccessKind, bytes: u64, active: &Active) -> Figures {
    if space == Space::Global {
        assert_eq!(constant("sector_mask") + 1, 1 << constant("sector_shift"));
        return in_lines(active, bytes, constant("sector_shift"));
    }
    let (bank_mask, pass_mask) = (constant("bank_mask"), constant("pass_mask"));
    let mut group_lanes = constant("pass_bytes") / bytes.max(constant("bank_bytes"));
    let agree = |distance: u32| {
        let partner = |lane: u32| active.iter().find(|&&(other, _)| other == lane ^ distance);
        active.iter().all(|&(lane, address)| partner(lane).is_none_or(|&(_, theirs)| theirs == address))
    };
    if kind as u64 == constant("read_kind") && group_lanes < constant("warp_lanes") && (agree(1) || agree(2)) {
        group_lanes *= 2;
    }
    let is_atomic = kind as u64 == constant("atomic_kind");
    let passes = passes(active, |lane, address| {
        let word = address | bank_mask;
        (u64::from(lane) / group_lanes, word & pass_mask, if is_atomic { lane.into() } else { word })
    });
    let ideal = (active.len() as u64 * bytes + pass_mask) >> constant("pass_shift");
    Figures { executions: 1, bank_conflicts: passes.iter().sum::<u64>().saturating_sub(ideal), ..Figures::default() }
}

/// Compares `probe` with the model on aligned accesses of each space, kind and width. Misaligned ones are not counted.
fn check(gpu: &Architecture, widths: &[u32], probe: impl Fn(Space, AccessKind, u32, &Active) -> Figures) {
    let (model, mut random) = (Model::find(gpu.prefixes[0]).unwrap(), fastrand::Rng::with_seed(1));
    let kinds = [AccessKind::Read, AccessKind::Write, AccessKind::ReadWrite];
    let mut waste = 0;
    for (space, kind) in [Space::Global, Space::Lds].into_iter().flat_map(|space| kinds.map(|kind| (space, kind))) {
        for (&bytes, round) in widths.iter().flat_map(|bytes| (0..20).map(move |round| (bytes, round))) {
            let (slots, alignment) = (1 << random.u32(1..10), u64::from(bytes.next_power_of_two()));
            let addresses: Vec<u64> = (0..64).map(|_| random.u64(..slots) * alignment).collect();
            let lanes = if gpu.has(Feature::TwoWaveSizes) && round >= 10 { WAVE_LANES } else { gpu.lanes };
            let all = u64::MAX >> (64 - lanes);
            let mask = if round % 2 == 0 { all } else { all & random.u64(..) | 1 };
            let access =
                Access { site: 0, space, wave: Wave { mask, ..Wave::default() }, lanes: Lanes::Addresses(&addresses) };
            let active: Vec<_> = access.active().map(|(lane, address)| (lane as u32, address)).collect();
            let expected = model.cost(Operation::new(kind, bytes), &access);
            assert_eq!(probe(space, kind, bytes, &active), expected, "{} {space:?} {kind:?} {bytes}", gpu.name);
            waste += expected.waste();
        }
    }
    assert!(waste > 1000, "{}", gpu.name);
}

#[test]
fn every_amd_rows_shapes_count_as_the_model_does() {
    for gpu in ARCHITECTURES.iter().filter(|gpu| gpu.vendor == Vendor::Amd) {
        if gpu.memory.is_none() {
            let shape = Shape::of(gpu, Space::Lds, AccessKind::Read, 4);
            assert_eq!(shape.word >> Shape::UNIT_SHIFT & 15, 0, "{} must send every access", gpu.name);
            continue;
        }
        check(gpu, &[1, 2, 4, 8, 12, 16], |space, kind, bytes, active| {
            as_amd_counts(Shape::of(gpu, space, kind, bytes), active)
        });
    }
}

#[test]
fn nvidias_constants_count_as_the_model_does() {
    // The PTX has one set of constants, and takes a lane's bytes for the sectors that a full warp needs.
    assert!(ARCHITECTURES.iter().filter(|gpu| gpu.vendor == Vendor::Nvidia).eq([&NVIDIA]));
    assert_eq!(constant("warp_lanes"), 1 << constant("sector_shift"));
    check(&NVIDIA, &[1, 2, 4, 8, 16], |space, kind, bytes, active| as_nvidia_counts(space, kind, bytes.into(), active));
}

#[test]
fn names_are_filled_in_and_other_braces_stay() {
    let filled = fill("{%a, {{n}}} {{lds_bit:hex}} {{t}} {", &[("n", 7)], &[("t", "#3")]);
    assert_eq!(filled, "{%a, 7} 0x1000 #3 {");
}

#[test]
#[should_panic = "`misspelt`, which nothing defines"]
fn a_name_that_is_left_over_fails() {
    fill("add {{misspelt}}", &[], &[]);
}
