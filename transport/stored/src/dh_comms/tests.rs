use std::io::{Seek, Write};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use omniprobe_events::{Batch, Dispatch, Needs, Outcome, Record, Sink, Space, Timing, WorkgroupFilter};

use super::*;

const MIXED: &[u8] = include_bytes!("../../../../assets/streams/mixed-gfx90a.bin");

fn message(user_type: u32, user_data: u32, mask: u64, flags: u64, body: &[u32]) -> Vec<u8> {
    let (tag, size) = (u64::from(user_type) | u64::from(user_data) << 32, body.len() as u64 * 4);
    let ids = 2 | 5 << 4 | 3 << 8 | 9 << 11 | 1 << 15;
    let last = u64::from(mask.count_ones()) | 6 << 8;
    let header =
        [mask, size | flags << 62, 77, file_hash(b"a.hip"), 70_000 | 9 << 32, tag, 300 | 4 << 16 | ids << 48, last];
    header.into_iter().flat_map(u64::to_le_bytes).chain(body.iter().flat_map(|dword| dword.to_le_bytes())).collect()
}

/// A read of 4 bytes, with lane headers.
fn access(space_code: u32, mask: u64, addresses: &[u64]) -> Vec<u8> {
    let halves = |shift: u32| addresses.iter().map(move |address| (address >> shift) as u32);
    let body: Vec<u32> = addresses.iter().map(|_| 0).chain(halves(0)).chain(halves(32)).collect();
    message(0, 1 | space_code << 2 | 4 << 6, mask, 3, &body)
}

fn accesses(bytes: &[u8]) -> Vec<(Space, u64, Vec<u64>)> {
    let mut found = Vec::new();
    let take = |batch: Batch| {
        for record in batch.records() {
            let Record::Access(access) = record else { panic!("{record:?}") };
            found.push((access.space, access.wave.mask, access.active().map(|lane| lane.1).collect()));
        }
    };
    Decoder::new(Sites::new([])).decode(bytes, take).unwrap();
    found
}

#[test]
fn file_hashes_are_those_of_libstdcxx() {
    let hashes = ["a.hip", "/src/kernel.cpp", "<unknown source file>", ""].map(|name| file_hash(name.as_bytes()));
    assert_eq!(hashes, [0x64f3927c09ad922a, 0xde61de32f6d84a7d, 0x7b9e6490b63c2201, 0x553e93901e462a6e]);
}

#[test]
fn every_address_comes_back() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let mask = [!0, !0 >> random.u32(..64), random.u64(1..)][random.usize(..3)];
        let base = [0x7f00_0000_0000, 0x7f00_7fff_ff00, 0x7f00_ffff_ff00][random.usize(..3)] + random.u64(..256);
        let (stride, noise) = (random.i64(-9..9) << random.u32(..30), random.u64(..2) << random.u32(..36));
        let lanes = (0..64).filter(|lane| mask >> lane & 1 == 1);
        let addresses: Vec<u64> =
            lanes.map(|lane| (base + random.u64(..=noise)).wrapping_add_signed(lane * stride)).collect();
        assert_eq!(accesses(&access(1, mask, &addresses)), [(Space::Global, mask, addresses)]);
    }
}

#[test]
fn flat_lanes_are_sorted_into_their_spaces() {
    let expected = [
        (Space::Global, 0b0001, vec![0x7f << 40]),
        (Space::Lds, 0b1010, vec![8, 16]),
        (Space::Scratch, 0b0100, vec![4]),
    ];
    assert_eq!(accesses(&access(0, 15, &[0x7f << 40, 1 << 48 | 8, 2 << 48 | 4, 1 << 48 | 16])), expected);
    assert_eq!(accesses(&access(3, 1, &[0xabc << 32 | 8])), [(Space::Lds, 1, vec![8])]);
    assert_eq!(accesses(&access(4, 1, &[4096])), [(Space::Global, 1, vec![4096])]);
}

#[test]
fn blocks_intervals_and_strangers() {
    let stream =
        [message(2, 70_001, 3, 0, &[]), message(9, 0, 1, 0, &[1, 2, 3]), message(1, 4, 1, 0, &[10, 1, 25, 1])].concat();
    let sites = Sites::new(["a.hip".into()]);
    let (mut decoder, mut seen) = (Decoder::new(sites.clone()), Vec::new());
    let describe = |record: Record| match record {
        Record::BlockEntry { wave: it, .. } => {
            format!("{:?} {} {} {} {} {}", it.workgroup, it.index, it.xcc, it.shader_engine, it.compute_unit, it.time)
        }
        Record::Interval(span) => format!("{:#x} {}", span.wave.time, span.ticks),
        other => panic!("{other:?}"),
    };
    decoder.decode(&stream, |batch| seen.extend(batch.records().map(describe))).unwrap();
    assert_eq!(seen, ["[300, 4, 0] 2 5 3 9 77", "0x10000000a 15"]);
    assert_eq!(decoder.ignored(), 1);
    let site = &sites.table().sites[0];
    assert_eq!(
        (site.location.file.as_str(), site.location.line, site.block().unwrap().index),
        ("a.hip", 70_000, 70_001)
    );

    let elsewhere = WorkgroupFilter { end: [300, 9, 9], ..WorkgroupFilter::ALL };
    Decoder::new(sites).filtered(elsewhere, [512, 8, 1]).decode(&stream, |_| panic!("a record was kept")).unwrap();
}

/// Counts records and sums their times.
#[derive(Default)]
struct Tally(Mutex<(u64, u64, Option<String>)>);

impl Sink for Tally {
    type Reader = (u64, u64);

    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn reader(&self, _: &Arc<Dispatch>) -> (u64, u64) {
        (0, 0)
    }

    fn read(&self, reader: &mut (u64, u64), batch: Batch) {
        for record in batch.records() {
            let time = if let Record::Access(access) = record { access.wave.time } else { 0 };
            *reader = (reader.0 + 1, reader.1.wrapping_add(time));
        }
    }

    fn end(&self, _: &Arc<Dispatch>, readers: Vec<(u64, u64)>, outcome: &Outcome) {
        let (records, times) = readers.into_iter().fold((0, 0u64), |a, b| (a.0 + b.0, a.1.wrapping_add(b.1)));
        *self.0.lock().unwrap() = (records, times, outcome.incomplete.clone());
    }

    fn timed(&self, _: &Dispatch, _: Timing) {}
}

fn tally(bytes: &[u8], threads: usize) -> Option<(u64, u64, Option<String>)> {
    let (mut file, sink) = (tempfile::tempfile().unwrap(), Tally::default());
    file.write_all(bytes).and_then(|()| file.rewind()).unwrap();
    let progress = &AtomicU64::new(0);
    read_file(&file, &sink, FileOptions { name: "k".into(), architecture: None, files: Vec::new(), threads, progress })
        .ok()?;
    sink.0.into_inner().ok()
}

#[test]
fn threads_share_a_file_without_losing_a_message() {
    let longest = message(9, 0, 1, 0, &vec![0; MAX_MESSAGE_BYTES / 4 - 16]);
    let (once, ..) = tally(MIXED, 1).unwrap();
    for stream in [MIXED.repeat(5), [&longest, MIXED, &longest, &longest, &MIXED.repeat(4)].concat()] {
        let alone = tally(&stream, 1).unwrap();
        assert_eq!((alone.0, &alone.2), (5 * once, &None));
        assert_eq!(tally(&stream, 4).unwrap(), alone);
    }
    assert_eq!(tally(&longest.repeat(2), 3), Some((0, 0, None)));
}

#[test]
fn a_cut_is_read_up_to_and_named() {
    let stream = [MIXED, &MIXED[..100]].concat();
    let reason = format!("the file could not be read past byte {}: a message is cut short", MIXED.len() + 64);
    assert_eq!(tally(&stream, 2).map(|it| (it.0, it.2)), Some((tally(MIXED, 1).unwrap().0 + 1, Some(reason))));
    assert_eq!(tally(&[0; 4096], 2), None);
}

#[test]
fn too_many_sites_are_refused() {
    let stream: Vec<u8> = (0..=MAX_SITES as u32).flat_map(|index| message(2, index, 1, 0, &[])).collect();
    assert_eq!(Decoder::new(Sites::new([])).decode(&stream, |_| {}), Err(Damage::TooManySites));
}

#[test]
fn mutated_streams_never_panic_and_threads_agree() {
    let mut random = fastrand::Rng::with_seed(2);
    for round in 0..3000 {
        let mut bytes = if round % 30 == 0 { MIXED.repeat(2) } else { MIXED[..3000].into() };
        for _ in 0..bytes.len() / 10_000 + random.usize(1..30) {
            let at = random.usize(..bytes.len());
            bytes[at] = [0, 255, bytes[at] ^ 1 << random.u32(..8)][random.usize(..3)];
        }
        bytes.truncate(random.usize(bytes.len() / 2..=bytes.len()));
        let _ = Decoder::new(Sites::new([])).decode(&bytes, |batch| assert!(batch.records().count() > 0));
        if round % 30 == 0 {
            assert_eq!(tally(&bytes, 1), tally(&bytes, 3));
        }
    }
}
