//! The models against hardware counters, and the tuned code against the reference.

use std::collections::BTreeMap;

use omniprobe_events::AccessKind::{self, Read, ReadWrite, Write};
use omniprobe_events::record::{Access, Lanes, RecordBuffer, Wave};
use omniprobe_events::{AccessSite, IsaAccess, Record, Site, SiteTable, Space};

use super::lanes::lanes_of;
use super::targets::MODELS;
use super::{Figures, Model, Operation, Word, reference};

/// The figures of one access, which the tuned code and the reference must agree on.
fn cost(architecture: &str, space: Space, operation: Operation, mask: u64, address: impl Fn(u64) -> u64) -> Figures {
    let addresses: Vec<u64> = (0..64).map(address).collect();
    let wave = Wave { mask, ..Wave::default() };
    let access = Access { site: 0, space, wave, lanes: Lanes::Addresses(&addresses) };
    let model = Model::find(architecture).unwrap();
    assert_eq!(model.cost(operation, &access), reference::cost(model, operation, &access));
    model.cost(operation, &access)
}

fn conflicts(architecture: &str, kind: AccessKind, bytes: u32, lanes: u32, address: impl Fn(u64) -> u64) -> u64 {
    cost(architecture, Space::Lds, Operation::new(kind, bytes), u64::MAX >> (64 - lanes), address).bank_conflicts
}

/// Conflicts at each stride from `bytes` to 128.
fn sweep(architecture: &str, kind: AccessKind, bytes: u32, lanes: u32) -> Vec<u64> {
    let strides = [4, 8, 16, 32, 64, 128].into_iter().filter(|&stride| stride >= bytes.into());
    strides.map(|stride| conflicts(architecture, kind, bytes, lanes, |lane| lane * stride)).collect()
}

#[test]
fn mi300x_counters() {
    assert_eq!(sweep("gfx942", Read, 4, 64), [0, 2, 6, 14, 30, 62]);
    assert_eq!(sweep("gfx942", Read, 8, 64), [0, 4, 12, 28, 60]);
    assert_eq!(sweep("gfx942", Read, 16, 64), [0, 8, 24, 56]);
}

#[test]
fn mi250_counters() {
    for lanes in 1..=20 {
        assert_eq!(conflicts("gfx90a:sramecc+", Read, 4, lanes, |lane| lane * 128), u64::from(lanes) - 1);
    }
}

#[test]
fn rx6800_counters() {
    for kind in [Read, Write] {
        assert_eq!(sweep("gfx1030", kind, 4, 32), [0, 1, 3, 7, 15, 31]);
        assert_eq!(sweep("gfx1030", kind, 8, 32), [0, 2, 6, 14, 30]);
        assert_eq!(conflicts("gfx1030", kind, 4, 32, |_| 64), 0);
        assert_eq!(conflicts("gfx1030", kind, 8, 32, |lane| lane * 128 + 4), 0);
    }
    let partial = |kind| [8, 16, 20].map(|lanes| sweep("gfx1030", kind, 16, lanes));
    assert_eq!(partial(Read), [[0, 0, 2, 6], [0, 0, 4, 12], [0, 1, 6, 16]]);
    assert_eq!(partial(Write), [[0, 1, 3, 7], [0, 2, 6, 14], [0, 2, 7, 17]]);
    assert_eq!(conflicts("gfx1030", ReadWrite, 4, 32, |_| 64), 31);
    assert_eq!(conflicts("gfx1030", ReadWrite, 8, 32, |_| 64), 30);

    let isa = Some(IsaAccess { mnemonic: "ds_read2_b32".into(), bytes: 8 });
    let paired = Operation::of(&AccessSite { kind: Read, bytes: 8, isa, ..AccessSite::default() });
    let at = |stride| cost("gfx1030", Space::Lds, paired, u32::MAX.into(), |lane| lane * stride).bank_conflicts;
    assert_eq!([4, 8, 16, 32, 64, 128].map(at), [0, 2, 6, 14, 30, 62]);
}

#[test]
fn h200_counters() {
    let rows: Vec<_> = include_str!("../../../assets/nvidia-sm90-shared-passes.csv").lines().skip(1).collect();
    assert_eq!(rows.len(), 880);
    let mut with_conflict_figure = 0;
    for row in rows {
        let fields: Vec<_> = row.split(',').collect();
        let kind = BTreeMap::from([("read", Read), ("write", Write), ("atomic", ReadWrite)])[fields[0]];
        let (bytes, mask) = (fields[1].parse().unwrap(), u64::from_str_radix(&fields[2][2..], 16).unwrap());
        let offsets: Vec<u64> = fields[3].split(' ').map(|offset| offset.parse().unwrap()).collect();
        let [counter, wavefronts, ideal] = [4, 5, 6].map(|column| fields[column].parse::<u64>().unwrap());

        let lanes = offsets.iter().copied().enumerate().filter(|(lane, _)| mask >> lane & 1 == 1).collect();
        let passes = reference::passes_per_group(Model::of("sm_90"), kind, u64::from(bytes), &lanes);
        assert_eq!(passes.iter().sum::<u64>(), counter, "{row}");
        let figures = cost("sm_90", Space::Lds, Operation::new(kind, bytes), mask, |lane| offsets[lane as usize % 32]);
        // Nsight's figure for the line is comparable only where it agrees with its own hardware counter.
        if wavefronts == counter {
            assert_eq!(figures.bank_conflicts, wavefronts - ideal, "{row}");
            with_conflict_figure += 1;
        }
    }
    assert_eq!(with_conflict_figure, 877);
}

#[test]
fn wide_writes_use_consecutive_lanes_and_wide_reads_do_not() {
    let address = |lane| lane / 8 * 144 + lane % 8 * 16;
    for architecture in ["gfx906", "gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1100"] {
        for bytes in [12, 16] {
            assert_eq!(conflicts(architecture, Write, bytes, 64, address), 0);
            assert_eq!(conflicts(architecture, Read, bytes, 64, address), 8);
        }
    }
    assert_eq!(conflicts("gfx1201", Read, 16, 64, address), 0);
}

#[test]
fn gfx950_reads_8_and_16_bytes_from_64_banks() {
    assert_eq!(sweep("gfx950", Read, 4, 64), [0, 2, 6, 14, 30, 62]);
    assert_eq!(sweep("gfx950", Read, 8, 64), [0, 2, 6, 14, 30]);
    assert_eq!(sweep("gfx950", Read, 16, 64), [0, 4, 12, 28]);
    assert_eq!(sweep("gfx950", Write, 8, 64), [0, 4, 12, 28, 60]);
    let with_lane_0 = |other: u64| {
        cost("gfx950", Space::Lds, Operation::new(Read, 16), 1 | 1 << other, |lane| lane * 256).bank_conflicts == 1
    };
    let group: Vec<u64> = (1..64).filter(|&other| with_lane_0(other)).collect();
    assert_eq!(group, [1, 2, 3, 12, 13, 14, 15, 20, 21, 22, 23, 24, 25, 26, 27]);
}

#[test]
fn a_misaligned_lds_access_counts_every_dword() {
    assert_eq!(conflicts("gfx942", Read, 4, 32, |lane| lane * 4 + 2), 1);
}

#[test]
fn nvidias_increment_serves_the_lanes_on_one_word_together() {
    let conflicts = |mnemonic: &str| {
        let isa = Some(IsaAccess { mnemonic: mnemonic.into(), bytes: 4 });
        let site = AccessSite { kind: AccessKind::ReadWrite, bytes: 4, isa, ..AccessSite::default() };
        cost("sm_90", Space::Lds, Operation::of(&site), u32::MAX.into(), |lane| lane % 2 * 128).bank_conflicts
    };
    assert_eq!([conflicts("ATOMS.ADD"), conflicts("ATOMS.POPC.INC")], [31, 1]);
}

#[test]
fn line_sizes() {
    let lines = |architecture, kind| {
        cost(architecture, Space::Global, Operation::new(kind, 16), u32::MAX.into(), |lane| lane * 16).lines_used
    };
    let architectures = ["gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1200", "sm_70"];
    assert_eq!(architectures.map(|name| 512 / lines(name, Read)), [64, 64, 128, 128, 128, 128, 128, 256, 32]);
    assert_eq!(architectures.map(|name| 512 / lines(name, Write)), [64, 64, 128, 128, 64, 128, 128, 256, 32]);
    assert!(Model::find("gfx803").is_none());
}

#[test]
fn a_broadcast_needs_no_more_than_it_uses() {
    let figures = cost("gfx942", Space::Global, Operation::new(Read, 16), u64::MAX, |_| 4096);
    assert_eq!((figures.lines_needed, figures.lines_used), (1, 1));
}

#[test]
fn the_tuned_code_agrees_with_the_reference() {
    let mut random = fastrand::Rng::with_seed(2);
    let sites = SiteTable { sites: vec![Site::default()], ..SiteTable::default() };
    for _ in 0..20_000 {
        let model = random.choice(&*MODELS).unwrap();
        let operation = reference::random_operation(&mut random);
        let places = [(Space::Lds, 1 << 20), (Space::Global, 0x7f << 40), (Space::Global, u64::MAX - 4095)];
        let (space, origin) = random.choice(places).unwrap();
        let wave = Wave { mask: reference::random_mask(&mut random), ..Wave::default() };
        let mut records = RecordBuffer::default();
        records.push_lanes(0, space, wave, &reference::random_addresses(&mut random, origin, operation.bytes));
        let Some(Record::Access(access)) = records.batch(&sites).records().next() else { panic!("no record") };
        let expected = reference::cost(model, operation, &access);
        assert_eq!(model.cost(operation, &access), expected, "{} {operation:?} {access:?}", model.name);
    }
}

#[test]
fn an_atomic_on_one_word_takes_a_pass_for_each_lane_and_a_read_takes_one() {
    let wave = Wave { mask: u64::MAX, ..Wave::default() };
    let access = Access { site: 0, space: Space::Lds, wave, lanes: Lanes::Strided { base: 132, stride: 0 } };
    let word = |lanes| vec![Word { index: 33, bank: 1, lanes }];

    let [atomic] = &Model::of("gfx942").passes(Operation::new(ReadWrite, 4), &access)[..] else { panic!("two widths") };
    assert_eq!((atomic.conflicts, atomic.groups.len()), (62, 2));
    assert_eq!(atomic.groups[1].passes, Vec::from_iter((32..64).map(|lane| word(1 << lane))));

    let [read] = &Model::of("gfx942").passes(Operation::new(Read, 4), &access)[..] else { panic!("two widths") };
    assert_eq!(read.conflicts, 0);
    assert_eq!(read.groups[0].passes, [word(u32::MAX.into())]);
}

#[test]
fn the_listed_passes_serve_every_word_once_and_give_the_conflict_count() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..5000 {
        let model = random.choice(&*MODELS).unwrap();
        let operation = reference::random_operation(&mut random);
        let addresses = reference::random_addresses(&mut random, 1 << 20, operation.bytes);
        let wave = Wave { mask: reference::random_mask(&mut random), ..Wave::default() };
        let access = Access { site: 0, space: Space::Lds, wave, lanes: Lanes::Addresses(&addresses) };
        let case = format!("{} {operation:?} {access:?}", model.name);

        let pieces = model.passes(operation, &access);
        let conflicts: u64 = pieces.iter().map(|piece| u64::from(piece.times) * piece.conflicts).sum();
        assert_eq!(conflicts, model.cost(operation, &access).bank_conflicts, "{case}");
        assert_eq!(pieces.iter().map(|piece| piece.times * piece.bytes).sum::<u32>(), operation.bytes, "{case}");
        for piece in pieces {
            let mut served = Vec::new();
            for pass in piece.groups.iter().flat_map(|group| &group.passes) {
                assert!(pass.iter().map(|word| word.index % piece.banks).is_sorted_by(|a, b| a < b), "{case}");
                served.extend(pass.iter().flat_map(|word| lanes_of(word.lanes).map(|lane| (lane, word.index))));
            }
            served.sort_unstable();
            let words = |address: u32| address / 4..=(address + piece.bytes - 1) / 4;
            let asked = access.active().flat_map(|(lane, at)| words(at as u32).map(move |word| (lane, word)));
            assert_eq!(served, Vec::from_iter(asked), "{case}");
        }
    }
}
