use std::sync::Arc;

use omniprobe_events::AccessKind::{self, Read, ReadWrite, Write};
use omniprobe_events::record::{RecordBuffer, Totals};
use omniprobe_events::{AccessSite, IsaAccess, Record, SharedArray, SiteKind, Space};

use super::findings::*;
use crate::MemoryAnalysis;
use crate::memory::WastefulRow;
use crate::section::Evidence;
use crate::summary::Summary;
use crate::testing::{access_site, analyse, dispatch, site, wave};

fn summarize(dispatch: &omniprobe_events::Dispatch, records: RecordBuffer) -> Summary {
    let mut summary = Summary::default();
    let index = summary.count(dispatch, &dispatch.kernel, &[]);
    summary.kernels[index].memory = Some(analyse(&MemoryAnalysis { examples: true }, dispatch, &[records]));
    summary
}

fn described(space: Space, kind: AccessKind, mask: u64, offset: impl Fn(u64) -> u64) -> String {
    let mut records = RecordBuffer::default();
    records.push_lanes(0, space, wave(mask), &(0..64).map(|lane| 4096 + offset(lane)).collect::<Vec<_>>());
    let summary = summarize(&dispatch("gfx942", vec![access_site(1, kind, 4)]), records);
    ranked(&summary, space)[0].pattern().unwrap().0.to_string()
}

#[test]
fn lane_patterns_are_put_into_words() {
    let global = |mask, offset: fn(u64) -> u64| described(Space::Global, Read, mask, offset);
    assert_eq!(global(!0, |lane| lane * 128), "lanes are 128 bytes apart");
    assert_eq!(global(!0, |lane| (lane ^ 32) * 8), "lanes are 8 bytes apart");
    assert_eq!(global(!0, |lane| lane * 4 + 4), "lanes start 4 bytes past a line");
    assert_eq!(global(!0, |lane| lane * lane * 7919 % 4001 * 4), "lanes are scattered");
    assert_eq!(global(0x9249_2492_4924_9249, |lane| lane * 4), "idle lanes leave gaps between the active ones");
    assert_eq!(global(!0, |lane| lane % 16 * 4 + lane / 16 * 4096), "runs of 16 adjacent lanes start 4096 bytes apart");
    assert_eq!(global(!0, |lane| lane % 32 * 512 + lane / 32 * 4), "lanes are 512 bytes apart, in runs of 32");
    assert_eq!(described(Space::Lds, ReadWrite, !0, |_| 0), "all lanes update one address");
}

/// A tile of `side` x `side` elements that lies after 1000 other bytes, written by rows and read by columns.
fn transpose(architecture: &str, side: u64, bytes: u32, named: bool, place: impl Fn(u64) -> u64) -> Summary {
    let (name, row_bytes) = ("_ZZ9transposePfE4tile".into(), side as u32 * bytes);
    let array = named.then_some(SharedArray { name, bytes: side as u32 * row_bytes, element_bytes: bytes, row_bytes });
    let access = |kind| SiteKind::Access(AccessSite { kind, bytes, array: array.clone(), ..AccessSite::default() });
    let sites = vec![site(1, access(Write)), site(2, access(Read)), access_site(3, Read, 4)];
    let lanes = if architecture == "sm_90" { 32 } else { 64 };
    let mut records = RecordBuffer::default();
    for first in (0..side * side).step_by(lanes) {
        let threads = || (first..).take(lanes).map(|thread| (thread % side, thread / side));
        let address = |row, column| 1008 + place((row * side + column) * u64::from(bytes));
        let wave = wave(u64::MAX >> (64 - lanes));
        records.push_lanes(0, Space::Lds, wave, &threads().map(|(x, y)| address(y, x)).collect::<Vec<_>>());
        records.push_lanes(1, Space::Lds, wave, &threads().map(|(x, y)| address(x, y)).collect::<Vec<_>>());
        records.push_lanes(2, Space::Lds, wave, &(0..64).map(|lane| lane * 4).collect::<Vec<_>>());
    }
    summarize(&dispatch(architecture, sites), records)
}

#[test]
fn a_transpose_is_padded_by_one_element_and_every_proposal_holds() {
    for architecture in ["gfx90a", "gfx942", "sm_90"] {
        for (bytes, named) in [4, 8, 16].into_iter().flat_map(|bytes| [(bytes, true), (bytes, false)]) {
            let summary = transpose(architecture, 32, bytes, named, |offset| offset);
            let remedy = ranked(&summary, Space::Lds)[0].remedy().unwrap();
            let (row, padding) = (32 * u64::from(bytes), u64::from(bytes));
            assert_eq!(remedy.padding.unwrap().layout, Layout::Padded { row, padding });
            assert_eq!(remedy.array.as_deref(), named.then_some("tile"));
            assert_eq!(remedy.before, summary.kernels[0].memory.as_ref().unwrap().total().bank_conflicts);
            assert_eq!(remedy.checked, remedy.executions);
            for proposal in [remedy.padding.unwrap(), remedy.swizzle.unwrap()] {
                let mended =
                    transpose(architecture, 32, bytes, named, |at| proposal.layout.moved(at, padding).unwrap());
                assert_eq!((proposal.after, ranked(&mended, Space::Lds).len()), (0, 0), "{proposal:?}");
            }
        }
    }
}

#[test]
fn no_layout_is_proposed_for_a_kernel_with_tensor_copies() {
    for (operation, has_remedy) in [("cp.async.bulk.tensor", false), ("wgmma.mma_async", false), ("tex", true)] {
        let mut summary = transpose("sm_90", 32, 4, true, |offset| offset);
        let kernel = Arc::make_mut(&mut summary.kernels[0].kernel);
        Arc::make_mut(&mut kernel.sites).uncovered.insert(operation.into(), 1);
        assert_eq!(ranked(&summary, Space::Lds)[0].remedy().is_some(), has_remedy, "{operation}");
    }
}

#[test]
fn two_accesses_at_one_column_are_both_described() {
    let cause = |strides: [u64; 2]| {
        let mut records = RecordBuffer::default();
        for (site, stride) in (0..).zip(strides) {
            records.push_lanes(site, Space::Global, wave(!0), &Vec::from_iter((0..64).map(|lane| lane * stride)));
        }
        let summary = summarize(&dispatch("gfx942", vec![access_site(1, Read, 4); 2]), records);
        let (kernel, table) = (summary.kernels[0].subject(0, Vec::new()), summary.kernels[0].memory.as_ref().unwrap());
        WastefulRow { kernel: &kernel, table, row: &table.rows[0], remedies: &Default::default() }.explain().cause
    };
    assert_eq!(cause([12, 32]).unwrap(), "lanes are 32 bytes apart; in another access here, lanes are 12 bytes apart");
    assert_eq!([cause([32, 32]).unwrap(), cause([4, 32]).unwrap()], ["lanes are 32 bytes apart"; 2]);
}

#[test]
fn a_padding_that_moves_the_conflict_to_the_write_is_passed_over() {
    let summary = transpose("gfx942", 16, 4, true, |offset| offset);
    let padding = ranked(&summary, Space::Lds)[0].remedy().unwrap().padding.unwrap();
    assert_eq!((padding.layout, padding.after), (Layout::Padded { row: 128, padding: 8 }, 0));
}

/// A long unrolled loop reads columns of a tile of 32 x 32 floats, each time with other lanes idle.
#[test]
fn a_padding_found_on_a_sample_of_the_examples_is_checked_on_all() {
    let (mut random, mut records) = (fastrand::Rng::with_seed(7), RecordBuffer::default());
    for site in (0..100).flat_map(|site| [site; 40]) {
        let addresses: Vec<_> = (0..64).map(|lane| lane % 32 * 128 + u64::from(site) % 32 * 4).collect();
        records.push_lanes(site, Space::Lds, wave(random.u64(..) | 1), &addresses);
    }
    let sites = (1..=100).map(|line| access_site(line, Read, 4)).collect();
    let summary = summarize(&dispatch("gfx942", sites), records);
    let remedy = ranked(&summary, Space::Lds)[0].remedy().unwrap();
    let padding = remedy.padding.unwrap();
    assert_eq!((padding.layout, padding.after), (Layout::Padded { row: 128, padding: 4 }, 0));
    assert_eq!(remedy.before, summary.kernels[0].memory.as_ref().unwrap().total().bank_conflicts);
    assert_eq!(remedy.checked, 4000);
}

#[test]
fn a_copy_s_conflicts_in_l1_are_explained_and_do_not_keep_its_write_from_a_padding() {
    let isa = Some(IsaAccess { mnemonic: IsaAccess::CACHED_COPY.into(), bytes: 4 });
    let in_l1 = site(1, SiteKind::Access(AccessSite { kind: Read, bytes: 4, isa, ..AccessSite::default() }));
    let mut records = RecordBuffer::default();
    records.push(&Record::Totals(Totals { space: Space::Lds, executions: 1, bank_conflicts: 3, ..Totals::default() }));
    let addresses = Vec::from_iter((0..32).map(|lane| lane % 8 * 512 + lane / 8 * 4));
    records.push_lanes(1, Space::Lds, wave(u32::MAX.into()), &addresses);
    let summary = summarize(&dispatch("sm_90", vec![in_l1, access_site(1, Write, 4)]), records);
    assert_eq!(ranked(&summary, Space::Lds)[0].remedy().unwrap().padding.unwrap().after, 0);
    let (kernel, table) = (summary.kernels[0].subject(0, Vec::new()), summary.kernels[0].memory.as_ref().unwrap());
    let said = WastefulRow { kernel: &kernel, table, row: &table.rows[0], remedies: &Default::default() }.explain();
    assert!(said.cause.unwrap().contains("L1's banks") && said.hint.is_none());
}

#[test]
fn nothing_is_proposed_for_scattered_lanes() {
    let (mut random, mut records) = (fastrand::Rng::with_seed(7), RecordBuffer::default());
    for _ in 0..50 {
        records.push_lanes(0, Space::Lds, wave(!0), &[(); 64].map(|()| random.u64(..1024) * 4));
    }
    let summary = summarize(&dispatch("gfx942", vec![access_site(1, Read, 4)]), records);
    assert_eq!(ranked(&summary, Space::Lds)[0].remedy(), None);
}
