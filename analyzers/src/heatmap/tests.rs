use std::collections::BTreeSet;
use std::sync::Arc;

use omniprobe_events::AccessKind::{Read, Write};
use omniprobe_events::record::{Access, Lanes, RecordBuffer, Span, Wave};
use omniprobe_events::{Allocation, Argument, Record, Space};

use super::*;
use crate::model::reference;
use crate::testing::{access_site, analyse, dispatch, wave};

const HEAP: u64 = 0x7f << 40;

fn allocation(number: u64, offset: u64, bytes: u64) -> Allocation {
    Allocation { start: HEAP + offset, bytes, number, label: None }
}

#[test]
fn every_count_agrees_with_a_walk_over_the_lanes() {
    let mut random = fastrand::Rng::with_seed(4);
    for round in 0..24 {
        let operations: Vec<_> = (0..4).map(|_| reference::random_operation(&mut random)).collect();
        let mut dispatch = dispatch("gfx942", operations.iter().map(|it| access_site(1, it.kind, it.bytes)).collect());
        let allocations =
            vec![allocation(1, 100, 3001), allocation(2, 4096, 60_000), allocation(3, 1 << 16, 9_000_001)];
        dispatch.allocations = Arc::new(if round % 4 == 0 { Vec::new() } else { allocations });
        let heatmap = Heatmap { page_bytes: 1 << random.u32(..22), pictures: true };

        let mut threads = [RecordBuffer::default(), RecordBuffer::default()];
        let (mut pages, mut blocks) = (BTreeMap::<u64, u64>::new(), [(); 3].map(|()| BTreeSet::new()));
        let (mut in_buffers, mut strays, mut writes) = ([0; 3], 0, 0);
        for _ in 0..150 {
            let site = random.usize(..4);
            let origin = random.choice([HEAP, HEAP + 5000, HEAP + 70_000, HEAP + 9_060_000, u64::MAX - 999]).unwrap();
            let wave = Wave { time: random.u64(..) >> random.u32(30..64), ..wave(reference::random_mask(&mut random)) };
            let addresses = reference::random_addresses(&mut random, origin, operations[site].bytes);
            threads[random.usize(..2)].push_lanes(site as u32, Space::Global, wave, &addresses);
            threads[0].push_lanes(site as u32, random.choice([Space::Lds, Space::Scratch]).unwrap(), wave, &addresses);
            for first in (0..64).filter(|lane| wave.mask >> lane & 1 == 1).map(|lane| addresses[lane]) {
                *pages.entry(first / heatmap.page_bytes * heatmap.page_bytes).or_default() += 1;
                writes += u64::from(operations[site].kind != Read);
                let last = first.saturating_add(u64::from(operations[site].bytes) - 1);
                match dispatch.allocations.iter().position(|it| it.start <= first && last < it.start + it.bytes) {
                    Some(index) => {
                        let (start, block) = (dispatch.allocations[index].start, [1, 1, 16][index]);
                        blocks[index].extend((first - start) / block..=(last - start) / block);
                        in_buffers[index] += 1;
                    }
                    None => strays += u64::from(!dispatch.allocations.is_empty()),
                }
            }
        }

        let table = analyse(&heatmap, &dispatch, &threads);
        assert_eq!(table.pages.iter().map(|(&page, it)| (page, it.total())).collect::<BTreeMap<_, _>>(), pages);
        assert_eq!(table.strays.iter().map(|stray| stray.accesses).sum::<u64>(), strays);
        assert_eq!(table.buffers.len(), dispatch.allocations.len());
        for (index, buffer) in table.buffers.iter().enumerate() {
            let (bytes, block) = (buffer.allocation.bytes, buffer.touched.block_bytes());
            let touched: u64 = blocks[index].iter().map(|number| block.min(bytes - number * block)).sum();
            assert_eq!(
                (buffer.accesses.total(), buffer.touched.untouched_bytes()),
                (in_buffers[index], bytes - touched)
            );
        }
        let rasters = table.buffers.iter().map(|buffer| &buffer.raster).chain([&table.elsewhere]);
        assert_eq!(rasters.flat_map(Raster::cells).map(|cell| u64::from(cell.accesses[1])).sum::<u64>(), writes);

        let mut portable = heatmap.begin(&dispatch);
        threads.iter().for_each(|records| portable.read(records.batch(&dispatch.kernel.sites)));
        assert_eq!(heatmap.end(&dispatch, &dispatch.kernel, vec![portable]).pages, table.pages);
    }
}

#[test]
fn an_access_like_the_last_counts_as_if_it_were_spelt_out() {
    let mut random = fastrand::Rng::with_seed(6);
    // Sites 0 and 64 share a slot among the recent ones.
    let mut dispatch = dispatch("gfx942", (0..65).map(|site| access_site(1, [Read, Write][site / 64], 4)).collect());
    dispatch.allocations = Arc::new(vec![allocation(1, 1000, 9000), allocation(2, 10_000, 1 << 22)]);
    for pictures in [false, true] {
        let (mut strided, mut spelt_out) = (RecordBuffer::default(), RecordBuffer::default());
        for _ in 0..200 {
            let (mut site, stride) = (0, random.choice([0, 4, -4, 7, 64]).unwrap());
            let wave = wave(random.choice([u64::MAX, 0xff00, 1, 0b101]).unwrap());
            let origin = HEAP + random.choice([800, 5000, 9600, 10_000 + (1 << 22) - 300]).unwrap();
            for _ in 0..30 {
                site ^= 64 * u32::from(random.u8(..8) == 0);
                let access = |lanes| Access { site, space: Space::Global, wave, lanes };
                let regular = access(Lanes::Strided { base: origin + random.u64(..500), stride });
                let addresses: Vec<_> = (0..64).map(|lane| regular.address(lane)).collect();
                strided.push(&Record::Access(regular));
                spelt_out.push(&Record::Access(Access { lanes: Lanes::Addresses(&addresses), ..regular }));
            }
        }
        let [fast, slow] = [strided, spelt_out].map(|records| {
            let table = analyse(&Heatmap { page_bytes: 1024, pictures }, &dispatch, &[records]);
            let cells = |raster: &Raster| BTreeSet::from_iter(raster.cells().map(|it| (it.address, it.accesses)));
            let buffers = table.buffers.iter().map(|it| (it.accesses, it.touched.untouched_bytes(), cells(&it.raster)));
            let strays = table.strays.iter().map(|stray| (stray.accesses, stray.lowest_address));
            (table.pages.clone(), Vec::from_iter(buffers), Vec::from_iter(strays))
        });
        assert_eq!(fast, slow);
    }
}

#[test]
fn buffers_are_named_and_an_overrun_is_traced_to_its_buffer() {
    let mut dispatch = dispatch("gfx942", vec![access_site(9, Write, 4)]);
    dispatch.probes = Probes::ACCESSES;
    dispatch.allocations = Arc::new(vec![allocation(1, 0, 240), allocation(2, 4096, 64), allocation(3, 8192, 64)]);
    let pointer =
        |index, name: &str, offset| Argument { index, name: Some(name.into()), bytes: 8, value: HEAP + offset };
    dispatch.arguments = vec![pointer(0, "out", 0), pointer(1, "unused", 4100)];
    let mut records = RecordBuffer::default();
    records.push_lanes(
        0,
        Space::Global,
        wave(u64::MAX << 2),
        &std::array::from_fn::<_, 64, _>(|at| HEAP + at as u64 * 4),
    );

    let table = analyse(&Heatmap { page_bytes: 4096, pictures: false }, &dispatch, &[records]);
    let buffers: Vec<_> = table.buffers.iter().map(|it| (it.name.as_str(), it.touched.untouched_bytes())).collect();
    assert_eq!(buffers, [("out (argument 0)", 8), ("unused (argument 1)", 64)]);
    assert_eq!(table.strays[0].accesses, 4);
    assert_eq!(table.strays[0].after, Some(("out (argument 0)".into(), 240, 240)));
}

#[test]
fn a_raster_stays_small_whatever_it_is_given() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut raster = Raster::default();
    for time in 0..100_000 {
        raster.add(time * time, [random.u64(..) >> random.u32(..40)].into_iter(), [1, 0]);
    }
    assert_eq!(raster.cells().map(|cell| cell.accesses[0]).sum::<u32>(), 100_000);
    assert!(raster.cells().map(|cell| cell.time).collect::<BTreeSet<_>>().len() <= 257);
    assert!(raster.cells().map(|cell| cell.address).collect::<BTreeSet<_>>().len() <= 1024);
}

#[test]
fn intervals_are_summed() {
    let threads = [(100, 30), (90, 15)].map(|(time, ticks)| {
        let mut records = RecordBuffer::default();
        records.push(&Record::Interval(Span { site: 0, wave: Wave { time, ..wave(1) }, ticks }));
        records
    });
    let dispatch = dispatch("gfx942", vec![access_site(1, Read, 4)]);
    let table = analyse(&Heatmap { page_bytes: 4096, pictures: false }, &dispatch, &threads);
    assert_eq!(table.intervals, Some(Intervals { count: 2, total: 45, first_start: 90, last_stop: 130 }));
}

#[test]
fn intervals_stay_in_cycles_when_times_are_nanoseconds() {
    let mut records = RecordBuffer::default();
    records.push(&Record::Interval(Span { site: 0, wave: Wave { time: 100, ..wave(1) }, ticks: 30 }));
    let mut dispatch = dispatch("gfx942", vec![access_site(1, Read, 4)]);
    let clock = omniprobe_events::Clock::Nanoseconds { cycles_per_nanosecond: 2.5 };
    std::sync::Arc::make_mut(&mut dispatch.kernel).gpu.clock = clock;
    let table = analyse(&Heatmap { page_bytes: 4096, pictures: false }, &dispatch, &[records]);
    assert_eq!(table.intervals, Some(Intervals { count: 1, total: 30, first_start: 250, last_stop: 280 }));
}

/// A dispatch that writes to each of `targets`, which the fields of its only argument point to.
fn carrying(allocations: &[Allocation], targets: &[usize]) -> HeatTable {
    let mut dispatch = dispatch("gfx942", vec![access_site(1, Write, 4)]);
    dispatch.allocations = Arc::new(allocations.into());
    let mut records = RecordBuffer::default();
    for &target in targets {
        let Allocation { start, ref label, .. } = allocations[target];
        let field = Argument { index: 0, name: None, bytes: 8 * targets.len() as u32, value: start };
        dispatch.arguments.extend(label.is_none().then_some(field));
        let lanes = Lanes::Strided { base: start + 256 * target as u64, stride: 4 };
        records.push(&Record::Access(Access { site: 0, space: Space::Global, wave: wave(!0), lanes }));
    }
    analyse(&Heatmap { page_bytes: 4096, pictures: true }, &dispatch, &[records])
}

fn summed(tables: &[HeatTable]) -> Vec<(String, u64, u64)> {
    let mut sum = HeatTable::default();
    tables.iter().for_each(|table| sum.absorb(table));
    sum.buffers.into_iter().map(|it| (it.name, it.accesses.writes(), it.touched.untouched_bytes())).collect()
}

#[test]
fn buffers_that_one_argument_carries_stay_apart() {
    let both = carrying(&[allocation(1, 0, 1024), allocation(2, 4096, 1024)], &[1, 0]);
    let expected = [("argument 0 at byte 8".into(), 128, 768), ("argument 0 at byte 0".into(), 128, 768)];
    assert_eq!(summed(&[both.clone(), both]), expected);
}

#[test]
fn buffers_that_take_turns_as_one_argument_stay_apart() {
    let allocations = [allocation(1, 0, 1024), allocation(2, 4096, 1024), allocation(3, 8192, 1024)];
    let expected =
        [(1, 128), (2, 64), (3, 64)].map(|(it, writes)| (format!("argument 0 (allocation {it})"), writes, 768));
    assert_eq!(summed(&[0, 1, 0, 2].map(|target| carrying(&allocations, &[target]))), expected);
}

#[test]
fn variables_of_one_name_get_different_names() {
    let variable = |number| Allocation { label: Some("table".into()), ..allocation(number, number << 12, 1024) };
    let table = carrying(&[variable(1), variable(2)], &[0, 1]);
    assert_eq!(
        Vec::from_iter(table.buffers.iter().map(|it| &it.name)),
        ["table (allocation 1)", "table (allocation 2)"]
    );
}
