use omniprobe_events::AccessKind::Read;
use omniprobe_events::Space;
use omniprobe_events::record::{RecordBuffer, Wave};

use super::density::Density;
use super::*;
use crate::model::reference;
use crate::section::Content;
use crate::testing::{access_site, analyse, dispatch, wave};

const POOL: u64 = 0x7f << 40;
/// The floats in a row. It is no power of two, so that no default length can pass for it.
const N: u64 = 192;

/// A dispatch with a site for each of its arguments, which point to these offsets in a pool of 1 GiB.
fn pooled(offsets: &[u64]) -> Dispatch {
    let argument =
        |(index, offset)| Argument { index, name: Some(format!("p{index}")), bytes: 8, value: POOL + offset };
    Dispatch {
        allocations: Arc::new(vec![Allocation { start: POOL, bytes: 1 << 30, number: 1, label: None }]),
        arguments: (0..).zip(offsets.iter().copied()).map(argument).collect(),
        ..dispatch("gfx942", offsets.iter().map(|_| access_site(1, Read, 4)).collect())
    }
}

/// Each workgroup is one wave, which makes `steps` accesses. `element` takes the workgroup, the step and the lane.
fn records(
    site: u32,
    start: u64,
    grid: [u64; 2],
    steps: u64,
    element: impl Fn([u64; 2], u64, u64) -> u64,
) -> [RecordBuffer; 2] {
    let mut threads = [RecordBuffer::default(), RecordBuffer::default()];
    // The last workgroups come first, and each is shared between the threads.
    for (y, x, step) in
        (0..grid[1]).rev().flat_map(|y| (0..grid[0]).flat_map(move |x| (0..steps).map(move |it| (y, x, it))))
    {
        let wave = Wave { workgroup: [x as u32, y as u32, 0], time: step, ..wave(!0) };
        let addresses: [u64; 64] = std::array::from_fn(|lane| POOL + start + 4 * element([x, y], step, lane as u64));
        threads[step as usize % 2].push_lanes(site, Space::Global, wave, &addresses);
    }
    threads
}

fn surveyed(dispatch: &Dispatch, row_lengths: Vec<RowLength>, threads: &[RecordBuffer]) -> Vec<(String, Vec<Plot>)> {
    let survey = analyse(&Surveyor::new(4096, row_lengths), dispatch, threads).survey.unwrap();
    let plots = |drawing: &Drawing| match drawing {
        Drawing::Plots(heading, plots) => (heading.clone(), plots.clone()),
        other => panic!("{other:?}"),
    };
    survey.drawings.iter().map(plots).collect()
}

/// The rows and the floats of the box around a set, in the plot of workgroups.
fn extent(plots: &[Plot], set: u8) -> (u64, u64) {
    let Plot { across, upright, content: Content::Sets(grid, _), .. } = plots.last().unwrap() else { panic!() };
    let length = |place: fn((usize, usize, u8)) -> usize| {
        let places = || grid.filled().filter(|cell| cell.2 >> set & 1 == 1).map(place);
        (places().max().unwrap() - places().min().unwrap() + 1) as f64
    };
    let rows = length(|cell| cell.1) * (upright.to - upright.from) / grid.size().1 as f64;
    (rows as u64, (length(|cell| cell.0) * (across.to - across.from) / grid.size().0 as f64) as u64 / 4)
}

#[test]
fn each_way_through_a_matrix_has_its_own_shape() {
    let tile = |[x, y]: [u64; 2], lane: u64| (y * 8 + lane / 8) * N + x * 8 + lane % 8;
    let neighbour = |step: u64| [0, N, N + 1, N + 2, 2 * N + 1][step as usize] + u64::from(step == 0);
    let cases = [
        ("rows", records(0, 4096, [3, 1], N, |[x, _], step, lane| (x * 64 + lane) * N + step), (64, N), (64, 1)),
        ("columns", records(0, 4096, [3, 1], N, |[x, _], step, lane| step * N + x * 64 + lane), (N, 64), (1, 64)),
        ("band", records(0, 4096, [24, 24], 24, |[_, y], step, lane| tile([step, y], lane)), (8, N), (8, 8)),
        ("stencil", records(0, 4096, [23, 23], 5, |at, step, lane| tile(at, lane) + neighbour(step)), (10, 10), (8, 8)),
    ];
    for (name, records, workgroup, access) in cases {
        let [(heading, plots)] = &surveyed(&pooled(&[4096]), Vec::new(), &records)[..] else { panic!("{name}") };
        assert!(heading.ends_with("; rows of 768 bytes (inferred)"), "{name}: {heading}");
        let last = if name == "rows" || name == "columns" { 3 } else { 4 };
        assert_eq!((extent(plots, 0), extent(plots, last)), (workgroup, access), "{name}");
        assert_eq!(heading.contains("each byte 24 times"), name == "band", "{heading}");
    }
}

#[test]
fn a_gather_suggests_no_rows_and_takes_those_that_are_given() {
    let scattered =
        |[x, _]: [u64; 2], step: u64, lane: u64| fastrand::Rng::with_seed(x << 32 | step << 8 | lane).u64(..N * N);
    let (dispatch, records) = (pooled(&[0]), records(0, 0, [64, 1], 4, scattered));
    let heading = |lengths| surveyed(&dispatch, lengths, &records).remove(0).0;
    assert!(heading(Vec::new()).contains("(arbitrary"));
    let length = |name: Option<&str>, bytes| RowLength::new(name.map(Into::into), bytes);
    assert!(heading(vec![length(Some("other"), 100)]).contains("(arbitrary"));
    for name in ["p0", "0"] {
        assert!(heading(vec![length(Some(name), 768), length(None, 100)]).ends_with("rows of 768 bytes (as given)"));
    }
    assert!(heading(vec![length(None, u64::MAX)]).contains("(as given)"));
}

#[test]
fn a_pool_is_split_by_the_tensors_passed_and_fitted_to_what_they_touch() {
    let (first, second) = (512 << 20, (512 << 20) + (64 << 10));
    let sweep = |site, start| records(site, start, [16, 1], 16, |[x, _], step, lane| x * 1024 + step * 64 + lane);
    let tensors = surveyed(&pooled(&[second, first]), Vec::new(), &[sweep(0, second), sweep(1, first)].concat());
    assert!(tensors[0].0.starts_with("p0 (argument 0), 64 KiB at offset 512.06 MiB of allocation 1: 16.38k reads"));
    assert!(tensors[1].0.starts_with("p1 (argument 1), 64 KiB at offset 512 MiB of allocation 1: 16.38k reads"));
    for (_, plots) in &tensors {
        let Plot { upright, content: Content::Amounts(grid, _), .. } = &plots[0] else { panic!() };
        assert_eq!((upright.from, upright.to), (0.0, 65536.0));
        assert!(grid.size().1 >= 64);
        assert_eq!(grid.filled().map(|cell| cell.2).sum::<f32>(), 16384.0);
    }
}

#[test]
fn pointers_to_the_columns_of_one_matrix_make_one_tensor() {
    let columns = |site| records(site, u64::from(site) * 256, [1, 1], N, |_, step, lane| step * N + lane);
    let tensors = surveyed(&pooled(&[0, 256, 512]), Vec::new(), &[0, 1, 2].map(columns).concat());
    assert_eq!(tensors.len(), 1, "{:?}", Vec::from_iter(tensors.iter().map(|it| &it.0)));
    assert!(tensors[0].0.starts_with("p0 (argument 0), p1 (argument 1), p2 (argument 2)"));
}

#[test]
fn only_a_first_dispatch_and_a_much_larger_one_are_surveyed() {
    let surveyor = Surveyor::new(4096, Vec::new());
    let chooses = |(id, workgroups)| surveyor.chooses(&Dispatch { id, grid: [workgroups, 1, 1], ..pooled(&[0]) });
    let dispatches = [(1, 4), (2, 4), (3, 8), (4, 400), (1, 4), (3, 8)];
    assert_eq!(dispatches.map(chooses), [true, false, false, true, true, false]);
}

#[test]
fn a_density_keeps_every_byte_as_it_grows() {
    let mut random = fastrand::Rng::with_seed(2);
    for origin in [0, POOL, u64::MAX - (1 << 41)] {
        let (mut halves, mut runs) = ([Density::default(), Density::default()], Vec::new());
        for round in 0..200 {
            let first = origin + random.u64(..1 << (round / 5));
            let last = first + random.u64(..300);
            halves[round % 2].cover(first, last, 4);
            halves[round % 2].add_run(first, last);
            runs.push(first..last + 1);
        }
        let [mut all, other] = halves;
        all.absorb(&other);
        let bytes_below = all.bytes_below();
        for edge in runs.iter().map(|run| run.end.next_multiple_of(all.cell_bytes())) {
            let expected: u64 = runs.iter().map(|run| run.end.min(edge).saturating_sub(run.start)).sum();
            assert_eq!(bytes_below(edge), expected as f64);
        }
    }
}

#[test]
fn damaged_records_and_extreme_buffers_are_surveyed_without_a_panic() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..40 {
        let (start, bytes) = random.choice([(0, u64::MAX), (POOL, 1), (POOL, 5000), (u64::MAX - 4000, 9000)]).unwrap();
        let width = random.choice([0, 1, 4, 12, u32::MAX]).unwrap();
        let dispatch = Dispatch {
            allocations: Arc::new(vec![Allocation { start, bytes, number: 1, label: None }]),
            arguments: pooled(&[0, 7, 4000]).arguments,
            ..dispatch("gfx942", vec![access_site(1, Read, width)])
        };
        let mut records = RecordBuffer::default();
        for _ in 0..20 {
            let origin = random.choice([0, POOL, u64::MAX - 999]).unwrap();
            let (time, workgroup) = (random.u64(..) >> random.u32(..64), [random.u32(..) >> random.u32(..32); 3]);
            let wave = Wave { time, workgroup, ..wave(reference::random_mask(&mut random)) };
            records.push_lanes(0, Space::Global, wave, &reference::random_addresses(&mut random, origin, 4));
        }
        let given = random.choice([None, Some(1), Some(1 << 63), Some(u64::MAX)]).unwrap();
        let lengths = Vec::from_iter(given.map(|bytes| RowLength::new(None, bytes)));
        assert!(surveyed(&dispatch, lengths, &[records]).iter().all(|(_, plots)| !plots.is_empty()));
    }
}
